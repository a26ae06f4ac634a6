//! The queue: open cases, and the failing workflows that will have one if nothing changes.

use std::collections::HashMap;

use model::{
    access::{Caller, Right},
    flow::OnDeadline,
    ids::{OWN_SOURCE, WorkflowId},
    problem::Problem,
    text::storable,
    time::Time,
    view::{CaseFilter, CauseGroup, Page, Queue, QueueRow, WorkflowSummary},
};
use sqlx::{AssertSqlSafe, Postgres, postgres::PgArguments, query::QueryAs};
use store::Result;
use uuid::Uuid;

use super::{
    Cases,
    load::{case_rows, fit},
    subject::Subject,
};
use crate::ReadCache;

const GROUPS: i64 = 50;
const ROWS_PER_GROUP: i64 = 5;
const PAGE: usize = 200;

/// Orders workflows by their start, then messages.
const PLACE: &str = "coalesce(workflow_id::text, 'message-' || lpad(case_id::text, 19, '0')) collate \"C\"";

fn is_place(cursor: &str) -> bool {
    cursor.parse::<Uuid>().is_ok() || cursor.strip_prefix("message-").is_some_and(|id| id.parse::<i64>().is_ok())
}

/// Whether a row of the queue passes a filter, which takes `$1` to `$8`.
const PASSES: &str = "
    ($1::text is null or cause_id = $1)
    and ($2::text is null or case_id is not null and coalesce(owner, '-') = $2)
    and ($3::text is null or coalesce(team, '-') = $3)
    and ($4::text is null or flow = $4)
    and ($5::text is null or source = $5)
    and ($6::bool is null or (case_id is not null) = $6)
    and ($7::bool is null or is_snoozed = $7)
    and ($8::bool is null or coalesce(workflow_id in (select workflow_id from open_approvals), false) = $8)";

/// A [`Row`], from rows `q` of the queue and their open workflows `o`.
const ROW: &str =
    "q.place, q.case_id, q.workflow_id, q.cause_id, o.fix_by, coalesce(o.will_undo, false) as will_undo, o.late_at,
    exists (select from open_approvals where workflow_id = q.workflow_id) as awaits_approval,
    (select min(service) from service_pauses where resumed_at is null and service in (o.service, '*') and o.service is not null) as paused_service";

/// The queue before it is fitted to a person, so that consoles can share it.
#[derive(Clone)]
struct Board {
    queue: Queue,
    /// How many cases each owner has that are not snoozed.
    owned: HashMap<String, i64>,
}

#[derive(sqlx::FromRow)]
struct Row {
    place: String,
    case_id: Option<i64>,
    workflow_id: Option<Uuid>,
    cause_id: String,
    fix_by: Option<Time>,
    will_undo: bool,
    awaits_approval: bool,
    late_at: Option<Time>,
    paused_service: Option<String>,
    #[sqlx(default)]
    in_group: i64,
    #[sqlx(default)]
    matching: i64,
}

fn filtered(sql: String, filter: &CaseFilter) -> QueryAs<'static, Postgres, Row, PgArguments> {
    let texts = [&filter.cause, &filter.owner, &filter.team, &filter.flow, &filter.source];
    let query = texts
        .into_iter()
        .fold(sqlx::query_as(AssertSqlSafe(sql)), |query, text| query.bind(text.as_deref().map(storable)));
    // Planned for its values, so that the parts of the filter that are not set fall away.
    query.persistent(false).bind(filter.late).bind(filter.snoozed).bind(filter.approval)
}

impl Cases {
    /// Groups that only a person can move come first; then the oldest. One cause alone is shown with more of its rows.
    pub async fn queue(&self, caller: &Caller, filter: &CaseFilter) -> Result<Queue> {
        caller.require(Right::Read)?;
        Ok(self.board(filter).await?.for_caller(caller))
    }

    async fn board(&self, filter: &CaseFilter) -> Result<Board> {
        let first_of = |view: &str, order: &str| {
            format!(
                "(select case_id, workflow_id, cause_id, waits_for_person, due_at, {PLACE} as place from {view}
                  where cause_id = g.name and {PASSES} order by {order}, place limit $9)"
            )
        };
        let cases = first_of("queued_cases", "waits_for_person desc, due_at");
        let failures = first_of("queued_failures", "due_at");
        let sql = format!(
            "with groups as (
                 select cause_id as name, count(*) as in_group, min(due_at) as oldest, bool_or(waits_for_person) as any_waits,
                        sum(count(*)) over ()::int8 as matching
                 from queue where {PASSES} group by 1 order by any_waits desc, oldest, 1 limit $10)
             select {ROW}, in_group, matching
             from groups g
             cross join lateral ({cases} union all {failures} order by waits_for_person desc, due_at, place limit $9) q
             left join open_workflows o on o.id = q.workflow_id
             order by any_waits desc, oldest, name, waits_for_person desc, due_at, place limit $10"
        );
        let per_group = if filter.cause.is_some() { PAGE as i64 } else { ROWS_PER_GROUP };
        let rows = filtered(sql, filter).bind(per_group).bind(GROUPS * ROWS_PER_GROUP).fetch_all(&self.pool);
        let held = sqlx::query_as::<_, (Option<String>, bool, i64)>(
            "select owner, is_snoozed, count(*) from queued_cases group by 1, 2",
        );
        let others =
            sqlx::query_as("select (select count(*) from queued_failures), (select count(*) from open_approvals)");
        let (rows, held, (not_yet_late, to_approve)) =
            tokio::try_join!(rows, held.fetch_all(&self.pool), others.fetch_one(&self.pool))?;
        let counts: HashMap<String, i64> = rows.iter().map(|row| (row.cause_id.clone(), row.in_group)).collect();
        let matching = rows.first().map_or(0, |row| row.matching);
        let rows = self.queue_rows(rows).await?;
        let group = |rows: &[QueueRow]| {
            let first = rows[0].workflow.as_ref().filter(|workflow| workflow.cause.is_some());
            CauseGroup {
                id: rows[0].cause_id.clone(),
                cause: first.and_then(|workflow| workflow.cause.clone()),
                step_title: first.and_then(|workflow| workflow.step_title.clone()),
                count: counts[&rows[0].cause_id],
                rows: rows.to_vec(),
            }
        };
        let groups = rows.chunk_by(|a, b| a.cause_id == b.cause_id).map(group).collect();
        let mut queue =
            Queue { open_cases: 0, mine: 0, nobodys: 0, snoozed: 0, not_yet_late, to_approve, matching, groups };
        let mut owned = HashMap::new();
        for (owner, is_snoozed, count) in held {
            queue.open_cases += count;
            match (owner, is_snoozed) {
                (_, true) => queue.snoozed += count,
                (None, _) => queue.nobodys = count,
                (Some(owner), _) => owned.extend([(owner, count)]),
            }
        }
        Ok(Board { queue, owned })
    }

    /// The same, but from a read that other consoles may have made just now.
    pub async fn shared_queue(&self, caller: &Caller, filter: &CaseFilter, cache: &ReadCache) -> Result<Queue> {
        Ok(cache.get(caller, format!("{filter:?}"), self.board(filter)).await?.for_caller(caller))
    }

    /// Every row of the queue: workflows, oldest first, then messages.
    pub async fn list(&self, caller: &Caller, filter: &CaseFilter) -> Result<Page<QueueRow>> {
        caller.require(Right::Read)?;
        if filter.after.as_deref().is_some_and(|after| !is_place(after)) {
            return Err(Problem::invalid("`after` is not a cursor. Pass the `next` of the page before.").into());
        }
        let Page { items, next, is_cut } =
            Page::cut(self.in_order(filter, filter.after.as_deref(), PAGE + 1).await?, PAGE, |row| row.place.clone());
        let mut items = self.queue_rows(items).await?;
        items.iter_mut().flat_map(|row| &mut row.case).for_each(|case| fit(case, caller));
        Ok(Page { items, next, is_cut })
    }

    /// The workflows in the queue that pass the filter, oldest first.
    pub(crate) async fn queued_workflows(&self, filter: &CaseFilter, most: usize) -> Result<Vec<Uuid>> {
        Ok(self.in_order(filter, None, most).await?.into_iter().filter_map(|row| row.workflow_id).collect())
    }

    pub(crate) async fn shared_cause(&self, id: WorkflowId) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "select cause_id from queue q, lateral (select from queue where cause_id = q.cause_id and workflow_id <> $1 limit 1) other
             where workflow_id = $1",
        );
        Ok(query.bind(id.0).fetch_optional(&self.pool).await?)
    }

    async fn in_order(&self, filter: &CaseFilter, after: Option<&str>, most: usize) -> Result<Vec<Row>> {
        let sql = format!(
            "select {ROW}
             from (select case_id, workflow_id, cause_id, {PLACE} as place from queue where {PASSES} and {PLACE} > $9 order by place limit $10) q
             left join open_workflows o on o.id = q.workflow_id order by place"
        );
        Ok(filtered(sql, filter)
            .bind(after.unwrap_or_default().to_owned())
            .bind(most as i64)
            .fetch_all(&self.pool)
            .await?)
    }

    async fn queue_rows(&self, rows: Vec<Row>) -> Result<Vec<QueueRow>> {
        let case_ids: Vec<i64> = rows.iter().filter_map(|row| row.case_id).collect();
        let ids: Vec<Uuid> = rows.iter().filter_map(|row| row.workflow_id).collect();
        let (mut workflows, mut handling) = tokio::try_join!(self.search.summaries_of(&ids), self.handling_of(&ids))?;
        let (mut cases, mut messages, mut transactions) = (HashMap::new(), HashMap::new(), HashMap::new());
        for row in case_rows(&self.pool, "c.id = any($1)", &case_ids).await? {
            match row.subject.clone() {
                Subject::Workflow { .. } => {}
                Subject::Message { parked, .. } => messages.extend(parked.map(|parked| (row.id, parked))),
                Subject::Transaction { prepared, .. } => transactions.extend(prepared.map(|it| (row.id, it))),
            }
            cases.insert(row.id, self.case_view(row).await?);
        }
        let only_watches =
            |it: &WorkflowSummary| it.source != OWN_SOURCE && !self.config.takes_actions(&it.source, &it.flow);
        let rows = rows.into_iter().map(|row| QueueRow {
            transaction: row.case_id.and_then(|id| transactions.remove(&id)),
            only_watched: row.workflow_id.and_then(|id| workflows.get(&id)).is_some_and(only_watches),
            workflow: row.workflow_id.and_then(|id| workflows.remove(&id)),
            message: row.case_id.and_then(|id| messages.remove(&id)),
            case: row.case_id.and_then(|id| cases.remove(&id)),
            cause_id: row.cause_id,
            late_at: row.late_at,
            awaits_approval: row.awaits_approval,
            handling: row.workflow_id.and_then(|id| handling.remove(&id)).unwrap_or_default(),
            fix_by: row.fix_by.filter(|_| row.paused_service.is_none()),
            paused_service: row.paused_service,
            on_deadline: if row.will_undo { OnDeadline::Undo } else { OnDeadline::Stuck },
        });
        // A message that was delivered between the queries is no longer there.
        Ok(rows.filter(|row| row.workflow.is_some() || row.message.is_some() || row.transaction.is_some()).collect())
    }
}

impl Board {
    fn for_caller(mut self, caller: &Caller) -> Queue {
        let rows = self.queue.groups.iter_mut().flat_map(|group| &mut group.rows);
        rows.flat_map(|row| &mut row.case).for_each(|case| fit(case, caller));
        Queue { mine: self.owned.remove(&caller.name).unwrap_or(0), ..self.queue }
    }
}
