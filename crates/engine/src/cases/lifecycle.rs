//! A case opens when its workflow is stuck or late, and closes when the workflow ends, unless it was raised.

use model::{status::Status, view::Cause};
use sqlx::PgConnection;

use crate::{Engine, Result, workflows::Write};

const LATE_BATCH: u64 = 1000;

/// Opens, updates and closes cases in the transaction of the writes, each given with its workflow's open case.
pub(crate) async fn follow_writes(connection: &mut PgConnection, writes: &[(&Write, Option<i64>)]) -> Result<()> {
    let newly_stuck = writes.iter().filter(|(write, case)| write.status == Status::Stuck && case.is_none());
    let newly_stuck: Vec<_> = newly_stuck.map(|(write, _)| write.id).collect();
    if !newly_stuck.is_empty() {
        let open = sqlx::query(
            "with opened as (
                 insert into cases (workflow_id, cause, opened_at)
                 select id, cause, now() from open_workflows where id = any($1) returning id, workflow_id)
             update open_workflows o set case_id = opened.id from opened where o.id = opened.workflow_id",
        );
        open.bind(newly_stuck).execute(&mut *connection).await?;
    }

    let with_case =
        writes.iter().filter_map(|(write, case)| Some(((*case)?, (write.cause.as_deref(), write.ended_at))));
    let (ids, (causes, ends)): (Vec<_>, (Vec<_>, Vec<_>)) = with_case.unzip();
    if !ids.is_empty() {
        // A case keeps the last cause that it had, for the history. One that was raised outlives its workflow.
        let follow = sqlx::query(
            "update cases c set cause = coalesce(u.cause, c.raised_for, c.cause),
                 failing_with = case when u.ended_at is null or coalesce(c.raised_for, c.escalated_by) is null then c.failing_with
                                     else left(md5(c.raised_for), 12) end,
                 waits_for_person = c.waits_for_person or u.ended_at is not null,
                 closed_at = case when u.ended_at is not null and coalesce(c.raised_for, c.escalated_by) is null
                                  then greatest(u.ended_at, c.opened_at) end
             from unnest($1::int8[], $2::text[], $3::timestamptz[]) as u(id, cause, ended_at)
             where c.id = u.id and c.closed_at is null
               and (u.ended_at is not null or u.cause is not null and u.cause is distinct from c.cause)",
        );
        follow.bind(ids).bind(causes).bind(ends).execute(connection).await?;
    }
    Ok(())
}

impl Engine {
    /// The row lock orders this against the write that ends the workflow, so that write always sees the case.
    pub(crate) async fn open_late_cases(&self) -> Result<()> {
        let open = "
            with late as (
                select id, cause, late_at from open_workflows where late_at <= now() and case_id is null
                limit $1 for update skip locked),
            opened as (insert into cases (workflow_id, cause, opened_at) table late returning id, workflow_id)
            update open_workflows o set case_id = opened.id from opened where o.id = opened.workflow_id";
        while sqlx::query(open).bind(LATE_BATCH as i64).execute(&self.pool).await?.rows_affected() == LATE_BATCH {}
        Ok(())
    }

    /// Gives a case with no cause of its own the pause that its workflow is waiting for.
    pub(crate) async fn blame_pauses(&self) -> Result<()> {
        for service in self.paused_now() {
            let blame = sqlx::query(
                "update cases c set cause = $2, failing_with = left(md5($2), 12) where id in (
                     select c.id from cases c join open_workflows o on o.id = c.workflow_id
                     where c.closed_at is null and group_id = 'late' and $1 in (o.service, '*') and o.service is not null
                       and exists (select from service_pauses where service = $1 and resumed_at is null for share)
                     for update of c skip locked)",
            );
            blame.bind(&service).bind(serde_json::to_string(&Cause::of_pause(&service))?).execute(&self.pool).await?;
        }
        Ok(())
    }
}
