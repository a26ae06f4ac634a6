//! A case opens when its workflow is stuck or late, and closes when the workflow ends, unless it was raised.

use model::{ids::WorkflowId, time::Time};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Pool, Result, lock_workflow};

const LATE_BATCH: u64 = 1000;

/// A condition that [`open_late_cases`] has work, or is about to.
pub const A_WORKFLOW_IS_LATE: &str =
    "(select min(late_at) from open_workflows where case_id is null) < now() + interval '2 seconds'";

/// Opens a case for each of these workflows, in the transaction that has made them stuck.
pub(crate) async fn open_stuck_cases(connection: &mut PgConnection, newly_stuck: &[Uuid]) -> Result<()> {
    if !newly_stuck.is_empty() {
        let open = sqlx::query(
            "with opened as (
                 insert into cases (workflow_id, cause, opened_at)
                 select id, cause, now() from open_workflows where id = any($1) returning id, workflow_id)
             update open_workflows o set case_id = opened.id from opened where o.id = opened.workflow_id",
        );
        open.bind(newly_stuck).execute(&mut *connection).await?;
    }
    Ok(())
}

/// A case, the cause that its workflow now has, and the time at which that ended.
pub(crate) type CaseUpdate<'a> = (i64, Option<&'a str>, Option<Time>);

/// Updates or closes cases, in the transaction that has written their workflows.
pub(crate) async fn update_cases(connection: &mut PgConnection, updates: Vec<CaseUpdate<'_>>) -> Result<()> {
    let (ids, causes, ends): (Vec<_>, Vec<_>, Vec<_>) = updates.into_iter().collect();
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

/// Opens a case for each late workflow. The row lock orders this against the write that ends the workflow, so that
/// write always sees the case.
pub async fn open_late_cases(pool: &Pool) -> Result<()> {
    let open = "
            with late as (
                select id, cause, late_at from open_workflows where late_at <= now() and case_id is null
                limit $1 for update skip locked),
            opened as (insert into cases (workflow_id, cause, opened_at) table late returning id, workflow_id)
            update open_workflows o set case_id = opened.id from opened where o.id = opened.workflow_id";
    while sqlx::query(open).bind(LATE_BATCH as i64).execute(pool).await?.rows_affected() == LATE_BATCH {}
    Ok(())
}

/// Opens a case that `actor` asks for. Returns false if the workflow has an open case already.
pub async fn raise_case(connection: &mut PgConnection, id: WorkflowId, actor: &str) -> Result<bool> {
    // Orders this against the write that ends the workflow, so that write sees the case.
    lock_workflow(connection, id).await?;
    let opened: i64 = sqlx::query_scalar(
            "with opened as (
                 insert into cases (workflow_id, cause, opened_at, escalated_by)
                 values ($1, (select cause from open_workflows where id = $1), now(), $2) on conflict do nothing returning id),
             linked as (update open_workflows o set case_id = opened.id from opened where o.id = $1)
             select count(*) from opened",
        )
        .bind(id.0)
        .bind(actor)
        .fetch_one(&mut *connection)
        .await?;
    if opened > 0 {
        let raise =
            sqlx::query("update cases set waits_for_person = true where workflow_id = $1 and closed_at is null");
        raise.bind(id.0).execute(connection).await?;
    }
    Ok(opened > 0)
}

/// Frees a workflow of its closed case, so that it gets another if it is late or stuck later.
pub async fn detach_case(connection: &mut PgConnection, workflow: WorkflowId, case: i64) -> Result<()> {
    let detach = sqlx::query("update open_workflows set case_id = null where id = $1 and case_id = $2");
    detach.bind(workflow.0).bind(case).execute(connection).await?;
    Ok(())
}

/// Makes a workflow late, so that it gets a case though nothing may be failing.
pub async fn ask_for_case(connection: &mut PgConnection, id: WorkflowId) -> Result<()> {
    let make_late =
        sqlx::query("update open_workflows set late_at = least(late_at, now()) where id = $1 and case_id is null");
    make_late.bind(id.0).execute(connection).await?;
    Ok(())
}
