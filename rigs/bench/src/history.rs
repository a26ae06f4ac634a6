//! A month of history, made by copying the rows of workflows that really ran.

use anyhow::Result;
use serde_json::json;

use crate::{load::start_many, progress, site::Site};

const BATCH: i64 = 100_000;
const CAUSES: usize = 8;
pub const ORDERS_PER_CUSTOMER: i64 = 5;
pub const FIRST_KEY: i64 = 100_000_000;
/// One workflow in this many had a case that is now closed.
const HAD_A_CASE: i64 = 200;

/// One workflow in this many was refused and compensated.
const REFUSED: i64 = 50;
/// An id of version 7 for the time `at`.
const ID: &str = "(lpad(to_hex((extract(epoch from at) * 1000)::int8), 12, '0') || '7' || substr(replace(gen_random_uuid()::text, '-', ''), 14))::uuid";

/// Runs the originals, and copies the stuck ones until that many cases are open.
pub async fn begin(site: &Site, open_cases: i64) -> Result<()> {
    start_many(site, "order", 1).await?;
    for cause in 0..CAUSES {
        site.load_flow(&format!("stuck-{cause}"), "other/down", json!({ "fix_within": "1ms" })).await?;
        start_many(site, &format!("stuck-{cause}"), 1).await?;
    }
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    let _bar = progress(format!("Opening {open_cases} cases"), 1);
    site.execute(&format!(
        "create table done as select * from workflows where flow = 'order';
         create temporary table copies as
         select {ID} as id, at, n, w.id as original
         from (select n, now() - random() * interval '29 days' as at from generate_series(1, {open_cases}) as n order by at) as times
         join workflows w on w.flow = 'stuck-' || n % {CAUSES};
         insert into workflows (id, source, flow, version, key, status, started_at, payload, amount, currency)
         select c.id, source, flow, version, 's' || n, status, at, payload, n * 10, case when n % 7 = 0 then 'USD' else 'KRW' end
         from copies c join workflows w on w.id = original;
         insert into timeline
         select c.id, revision, position, c.at, kind, step, actor, detail, payload_edit from copies c join timeline on workflow_id = original;
         insert into open_workflows (id, fence, step, cause, late_at, state, stuck_at, flow_name, flow_version)
         select c.id, fence, step, cause, 'infinity', state, at, flow_name, flow_version from copies c join open_workflows o on o.id = original;
         analyze;
         insert into cases (workflow_id, cause, opened_at, owner, taken_at, level, team, next_level_at)
         select id, cause, at, case when n % 3 = 0 then 'operator-' || n % 20 end, case when n % 3 = 0 then at + random() * interval '1 hour' end,
                2, 'managers', null
         from copies join open_workflows using (id) order by at;
         update open_workflows o set case_id = c.id, late_at = c.opened_at from cases c where c.workflow_id = o.id and case_id is null;
         drop table copies"
    ))
    .await
}

/// Adds ended workflows, spread over the month, until there are `to` of them.
pub async fn grow(site: &Site, from: i64, to: i64) -> Result<()> {
    let bar = progress(format!("Growing the history to {to} workflows"), (to - from).unsigned_abs());
    site.execute("create unlogged table terms (term text collate \"C\", id uuid)").await?;
    for first in (from..to).step_by(BATCH as usize) {
        let (last, customers) = ((first + BATCH).min(to) - 1, to / ORDERS_PER_CUSTOMER);
        site.execute(&format!(
            "with copies as (
                 select {ID} as id, at, n
                 from (select n, now() - interval '30 days' * ({to} - n) / ({to} - {from}) as at from generate_series({first}::int8, {last}) as n) as times),
             added as (
                 insert into workflows (id, source, flow, version, key, status, started_at, ended_at, payload, state, recent, amount, currency)
                 select c.id, source, flow, version, {FIRST_KEY} + n, case when n % {REFUSED} = 1 then 'compensated' else status end,
                        at, at + random() ^ 4 * interval '20 s', payload, state, recent, 39000, 'KRW'
                 from copies c, done),
             refused as (
                 insert into compensations (workflow_id, at, started_at, flow, cause_id, cause, is_refusal, amount, currency)
                 select id, at, at, 'order', left(md5(cause), 12), cause, true, 39000, 'KRW'
                 from copies, format('{{\"flow\":\"order\",\"step\":\"charge\",\"refused\":true,\"error\":\"Declined%s\"}}', n / {REFUSED} % 5) as cause
                 where n % {REFUSED} = 1),
             noted as (
                 insert into terms
                 select unnest(array[({FIRST_KEY} + n)::text, 'customer' || n * 7919 % {customers} || '@examplecom']), id from copies)
             insert into cases (cause, opened_at, taken_at, closed_at, owner)
             select (select cause from open_workflows limit 1), at, at + random() * interval '10 minutes', at + interval '10 minutes' + random() * interval '3 hours', 'operator-1'
             from copies where n % {HAD_A_CASE} = 0"
        ))
        .await?;
        bar.inc(BATCH.unsigned_abs());
    }
    let _bar = progress("Indexing it", 1);
    // Building an index is many times quicker than filling it in no order.
    site.execute(
        "drop index search_terms_by_workflow, search_terms_by_ending; alter table search_terms drop constraint search_terms_pkey;
         insert into search_terms table terms; drop table terms;
         set local maintenance_work_mem = '1GB';
         alter table search_terms add primary key (term, workflow_id); create index search_terms_by_workflow on search_terms (workflow_id);
         create index search_terms_by_ending on search_terms (reverse(term), workflow_id) include (term) where term >= ' '",
    )
    .await?;
    while site.number("(select count(*) from cause_events)").await? > 0.0 {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    }
    site.execute("vacuum analyze").await?;
    site.execute("checkpoint").await
}
