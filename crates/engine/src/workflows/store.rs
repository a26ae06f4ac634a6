//! Stores a batch of writes in one transaction, with one statement for each kind of row.

use sqlx::PgConnection;

use super::{Write, write::Start};
use crate::{Engine, Result, cases, database::BEGIN};

/// One value from each write, as an array to bind.
fn column<'a, W: ?Sized, T>(writes: &[&'a W], value: impl Fn(&'a W) -> T) -> Vec<T> {
    writes.iter().map(|write| value(write)).collect()
}

impl Engine {
    /// Returns for each write whether it won: a start that its key was free, any other that its fence and lease held.
    pub(crate) async fn store_writes(&self, writes: &[&Write]) -> Result<Vec<bool>> {
        let mut tx = self.pool.begin_with(BEGIN).await?;
        let mut winners = insert_workflows(&mut tx, writes).await?;
        winners.extend(update_workflows(&mut tx, writes).await?);

        let mut won = vec![false; writes.len()];
        let mut stored = Vec::new();
        for (index, case) in winners {
            won[index as usize] = true;
            stored.push((writes[index as usize], case));
        }
        let stored_writes: Vec<&Write> = stored.iter().map(|(write, _)| *write).collect();
        insert_history(&mut tx, &stored_writes).await?;
        revise_headings(&mut tx, &stored_writes).await?;
        self.announce_writes(&mut tx, &stored_writes).await?;
        cases::follow_writes(&mut tx, &stored).await?;
        for record in stored.iter().flat_map(|(write, _)| &write.audit) {
            record.insert(&mut tx).await?;
        }
        tx.commit().await?;
        Ok(won)
    }
}

/// The place in the batch of a write that won, and its workflow's open case.
type Winner = (i32, Option<i64>);

fn pick<'a>(batch: &[&'a Write], wanted: fn(&Write) -> bool) -> (Vec<i32>, Vec<&'a Write>) {
    batch.iter().enumerate().filter(|(_, write)| wanted(write)).map(|(index, write)| (index as i32, *write)).unzip()
}

async fn insert_workflows(connection: &mut PgConnection, batch: &[&Write]) -> Result<Vec<Winner>> {
    let (indexes, writes) = pick(batch, |write| write.start.is_some());
    if writes.is_empty() {
        return Ok(Vec::new());
    }
    let starts: Vec<&Start> = writes.iter().filter_map(|write| write.start.as_ref()).collect();
    let query = sqlx::query_as(
        "with u as (
             select * from unnest($1::int4[], $2::uuid[], $3::text[], $4::text[], $5::int4[], $6::text[], $7::text[],
                 $8::timestamptz[], $9::text[], $10::text[], $11::uuid[], $12::timestamptz[], $13::text[], $14::text[],
                 $15::text[], $16::timestamptz[], $17::text[],
                                  $18::timestamptz[])
             as u(n, id, source, flow, version, key, status, started_at, traceparent, payload, owner, wake_at, service,
                 step, cause, late_at, state, ended_at)),
         created as (
             insert into workflows (id, source, flow, version, key, status, started_at, traceparent, payload, ended_at, state)
             select id, source, flow, version, key, status, started_at, traceparent, payload, ended_at,
                    case when ended_at is not null then state end from u
             on conflict do nothing returning id),
         won as (select * from u where id in (table created)),
         opened as (
             insert into open_workflows (id, fence, owner, wake_at, service, step, cause, late_at, state, stuck_at)
             select id, 1, owner, wake_at, service, step, cause, late_at, state, case when status = 'stuck' then now() end
             from won where ended_at is null)
         select n, null::int8 from won",
    )
    .bind(indexes)
    .bind(column(&writes, |w| w.id))
    .bind(column(&writes, |w| w.header.source.as_str()))
    .bind(column(&writes, |w| w.flow.as_str()))
    .bind(column(&writes, |w| w.header.version))
    .bind(column(&writes, |w| w.header.key.as_str()))
    .bind(column(&writes, |w| <&str>::from(w.status)))
    .bind(column(&writes, |w| w.header.started_at))
    .bind(column(&starts, |s| s.traceparent.as_deref()))
    .bind(column(&starts, |s| s.payload.as_str()))
    .bind(column(&writes, |w| w.owner))
    .bind(column(&writes, |w| w.wake_at))
    .bind(column(&writes, |w| w.service.as_deref()))
    .bind(column(&writes, |w| w.step.as_deref()))
    .bind(column(&writes, |w| w.cause.as_deref()))
    .bind(column(&starts, |s| s.late_at))
.bind(column(&writes, |w| w.state.as_str()))
.bind(column(&writes, |w| w.ended_at));
    Ok(query.fetch_all(connection).await?)
}

async fn update_workflows(connection: &mut PgConnection, batch: &[&Write]) -> Result<Vec<Winner>> {
    let (indexes, writes) = pick(batch, |write| write.start.is_none());
    if writes.is_empty() {
        return Ok(Vec::new());
    }
    // Of two writes in one batch with the same fence, PostgreSQL applies one and returns only that one.
    let query = sqlx::query_as(
        "with u as (
             select * from unnest($1::int4[], $2::uuid[], $3::int8[], $4::text[], $5::timestamptz[], $6::uuid[],
                 $7::timestamptz[], $8::text[], $9::text[], $10::text[], $11::timestamptz[], $12::bool[], $13::text[])
             as u(n, id, fence, new_status, ended_at, owner, wake_at, service, step, cause, fix_by, will_undo, state)),
         leased as (select array(select id from nodes where expires_at > clock_timestamp()) as ids),
         advanced as (
             update open_workflows o
             set fence = o.fence + 1, owner = u.owner, wake_at = u.wake_at, service = u.service, step = u.step,
                 cause = u.cause, fix_by = u.fix_by, will_undo = u.will_undo, state = u.state,
                 stuck_at = case when u.new_status is null then o.stuck_at when u.new_status = 'stuck' then now() end,
                 wanted_until = case when o.owner is not null then o.wanted_until end
             from u, leased
             where o.id = any($2) and o.id = u.id and o.fence = u.fence and u.ended_at is null
                 and (o.owner is null or o.owner = any(leased.ids))
             returning u.n, o.case_id),
         ended as (
             delete from open_workflows o using u, leased
             where o.id = any($2) and o.id = u.id and o.fence = u.fence and u.ended_at is not null
                 and (o.owner is null or o.owner = any(leased.ids))
             returning u.n, o.case_id),
         won as (table advanced union all table ended),
         changed as (
             update workflows w
             set status = u.new_status, ended_at = u.ended_at, state = case when u.ended_at is not null then u.state end
             from u where w.id = any($14) and w.id = u.id and u.new_status is not null and u.n in (select n from won))
         table won",
    )
    .bind(indexes)
    .bind(column(&writes, |w| w.id))
    .bind(column(&writes, |w| w.fence))
    .bind(column(&writes, |w| w.status_changed.then(|| <&str>::from(w.status))))
    .bind(column(&writes, |w| w.ended_at))
    .bind(column(&writes, |w| w.owner))
    .bind(column(&writes, |w| w.wake_at))
    .bind(column(&writes, |w| w.service.as_deref()))
    .bind(column(&writes, |w| w.step.as_deref()))
    .bind(column(&writes, |w| w.cause.as_deref()))
    .bind(column(&writes, |w| w.fix_by))
    .bind(column(&writes, |w| w.will_undo))
    .bind(column(&writes, |w| w.state.as_str()))
    .bind(writes.iter().filter(|w| w.status_changed).map(|w| w.id).collect::<Vec<_>>());
    Ok(query.fetch_all(connection).await?)
}

/// What few writes change, kept out of the statement that all of them run.
async fn revise_headings(connection: &mut PgConnection, writes: &[&Write]) -> Result<()> {
    let (ids, times): (Vec<_>, Vec<_>) = writes.iter().filter_map(|w| Some((w.id, w.new_late_at?))).unzip();
    if !ids.is_empty() {
        let put_off = "update open_workflows o set late_at = u.at from unnest($1::uuid[], $2::timestamptz[]) as u(id, at) where o.id = u.id";
        sqlx::query(put_off).bind(ids).bind(times).execute(&mut *connection).await?;
    }
    for write in writes.iter().filter(|write| write.is_moved) {
        let moved = sqlx::query("update workflows set version = $2 where id = $1");
        moved.bind(write.id).bind(write.header.version).execute(&mut *connection).await?;
    }
    Ok(())
}

pub(crate) async fn insert_history(connection: &mut PgConnection, writes: &[&Write]) -> Result<()> {
    let placed: Vec<_> =
        writes.iter().flat_map(|&w| (0_i16..).zip(&w.entries).map(move |(n, entry)| (w, n, entry))).collect();
    if placed.is_empty() && writes.iter().all(|write| write.terms.is_empty()) {
        return Ok(());
    }
    let entries: Vec<_> = placed.iter().map(|(_, _, entry)| *entry).collect();
    let (terms, term_ids): (Vec<&str>, Vec<_>) =
        writes.iter().flat_map(|w| w.terms.iter().map(|term| (term.as_str(), w.id))).unzip();
    sqlx::query(
        "with terms as (insert into search_terms select * from unnest($10::text[], $11::uuid[]) on conflict do nothing)
         insert into timeline (workflow_id, revision, position, at, kind, step, actor, detail, edit)
         select * from unnest($1::uuid[], $2::int4[], $3::int2[], $4::timestamptz[], $5::text[], $6::text[], $7::text[],
             $8::text[], $9::text[])",
    )
    .bind(placed.iter().map(|(w, ..)| w.id).collect::<Vec<_>>())
    .bind(placed.iter().map(|(w, ..)| w.revision).collect::<Vec<_>>())
    .bind(placed.iter().map(|(_, position, _)| *position).collect::<Vec<_>>())
    .bind(column(&entries, |e| e.at))
    .bind(column(&entries, |e| e.kind))
    .bind(column(&entries, |e| e.step.as_deref()))
    .bind(column(&entries, |e| e.actor.as_deref()))
    .bind(column(&entries, |e| e.detail.as_str()))
    .bind(column(&entries, |e| e.edit.as_deref()))
    .bind(terms)
    .bind(term_ids)
    .execute(connection)
    .await?;
    Ok(())
}
