//! Removes workflows that ended longer ago than `keep_for`. Tallies, cases, causes and the audit stay.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use model::{
    ids::AFTER_BRANCHES,
    time::{Span, Time},
};
use uuid::Uuid;

use crate::{Clock, Pool, Result, first_id_at};

const BATCH: i64 = 2000;

/// A watched workflow that was resolved here stays, or its source's row would open it again.
const REMOVE: &str = "
    with removed as (
        delete from workflows w
        where id > $1 and id <= $2 and ended_at < $3 and not (version < 0 and status = 'resolved')
          and not exists (select from cases where workflow_id = w.id and closed_at is null and workflow_id > $1 and workflow_id <= $2)
          and not exists (select from branches join open_workflows using (id) where root_id = w.id and root_id > $1 and root_id <= $2)
        returning id, flow, key, source),
    terms as (delete from search_terms where workflow_id > $1 and workflow_id <= $2 and (workflow_id in (select id from removed)) is true),
    entries as (delete from timeline where workflow_id > $1 and workflow_id <= $2 and (workflow_id in (select id from removed)) is true),
    signals as (delete from signals where workflow_id > $1 and workflow_id <= $2 and (workflow_id in (select id from removed)) is true),
    notes as (delete from notes where workflow_id > $1 and workflow_id <= $2 and (workflow_id in (select id from removed)) is true),
    approvals as (delete from approvals where workflow_id > $1 and workflow_id <= $2 and (workflow_id in (select id from removed)) is true),
    undone as (delete from compensations where workflow_id > $1 and workflow_id <= $2 and (workflow_id in (select id from removed)) is true),
    events as (delete from heard_events e using removed r where r.source = 'events' and (e.flow, e.key) = (r.flow, r.key))
    select id from removed";

/// Branches go with their whole workflow.
const REMOVE_BRANCHES: &str = "
    with removed as (delete from branches where root_id = any($1) returning id),
    entries as (delete from timeline where workflow_id in (table removed)),
    signals as (delete from signals where workflow_id in (table removed)),
    notes as (delete from notes where workflow_id in (table removed)),
    undone as (delete from compensations where workflow_id in (table removed)),
    approvals as (delete from approvals where workflow_id in (table removed))
    delete from workflows where id in (table removed)";

/// The job that removes them. A pass walks the ids, which are in order of start. It leaves behind those that are open
/// or ended late, for the next.
pub struct Retention {
    pool: Pool,
    clock: Arc<Clock>,
    keep_for: Span,
    /// The last id of this pass so far.
    after: Uuid,
    pass_began: Instant,
}

impl Retention {
    pub fn new(pool: &Pool, clock: &Arc<Clock>, keep_for: Span) -> Self {
        Self { pool: pool.clone(), clock: clock.clone(), keep_for, after: AFTER_BRANCHES, pass_began: Instant::now() }
    }

    /// Goes on with the pass as far as there is anything old enough.
    pub async fn run(&mut self) -> Result<()> {
        let before = self.keep_for.before(self.clock.now());
        while let Some(last) = self.pool.with_timeout(self.remove_ended(self.after, before)).await? {
            self.after = last;
        }
        if self.pass_began.elapsed() > (self.keep_for.duration() / 10).min(Duration::from_secs(3600)) {
            (self.after, self.pass_began) = (AFTER_BRANCHES, Instant::now());
            self.pool.with_timeout(self.remove_spent_records(before)).await?;
        }
        Ok(())
    }

    /// Returns the last id that it looked at.
    async fn remove_ended(&self, after: Uuid, before: Time) -> Result<Option<Uuid>> {
        let last = sqlx::query_scalar(
            "select id from (select id from workflows where id > $1 and id < $2 order by id limit $3) as batch order by id desc limit 1",
        );
        let last: Option<Uuid> =
            last.persistent(false).bind(after).bind(first_id_at(before)).bind(BATCH).fetch_optional(&self.pool).await?;
        let Some(last) = last else { return Ok(None) };
        let mut tx = self.pool.begin().await?;
        let removed: Vec<Uuid> = sqlx::query_scalar(REMOVE)
            .persistent(false)
            .bind(after)
            .bind(last)
            .bind(before)
            .fetch_all(&mut *tx)
            .await?;
        // Somebody may have escalated one of them while that statement waited for its row.
        let reopened = sqlx::query_scalar(
            "select workflow_id from cases where closed_at is null and workflow_id > $1 and workflow_id <= $2",
        );
        let reopened: Vec<Uuid> = reopened.persistent(false).bind(after).bind(last).fetch_all(&mut *tx).await?;
        if !reopened.iter().any(|id| removed.contains(id)) {
            sqlx::query(REMOVE_BRANCHES).persistent(false).bind(&removed).execute(&mut *tx).await?;
            tx.commit().await?;
            metrics::counter!("sagadesk_workflows_removed_total").increment(removed.len() as u64);
        }
        Ok(Some(last))
    }

    async fn remove_spent_records(&self, before: Time) -> Result<()> {
        let remove = sqlx::query(
            "with bulk as (delete from bulk_actions where ended_at < $1)
             delete from notices n using cases c where c.id = n.case_id and c.closed_at < $1",
        );
        Ok(remove.bind(before).execute(&self.pool).await.map(drop)?)
    }
}
