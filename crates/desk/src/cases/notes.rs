//! Notes on a workflow, and escalating one by hand. Both work on ended workflows too.

use model::{
    access::{Caller, Right},
    action::checked_note,
    ids::WorkflowId,
    view::Note,
};
use sqlx::PgConnection;
use store::{Result, raise_case};

use super::{Cases, load::case_rows};

impl Cases {
    /// A note that `escalates` opens a case, or hands the open one to the next team now.
    pub async fn add_note(&self, caller: &Caller, id: WorkflowId, text: &str, escalates: bool) -> Result<Note> {
        caller.require(Right::Note)?;
        let text = checked_note(text)?;
        let stored = self.workflows.load(id).await?;
        let mut tx = self.pool.begin().await?;
        // Keeps retention from removing it meanwhile.
        let keep = sqlx::query("select from workflows where id = $1 for key share").bind(id.0).fetch_optional(&mut *tx);
        keep.await?.ok_or_else(|| model::problem::Problem::not_found(format!("workflow {id}")))?;
        if escalates {
            self.escalate_by_hand(&mut tx, caller, id).await?;
        }
        let insert = sqlx::query_scalar(
            "insert into notes (workflow_id, author, text, is_escalation) values ($1, $2, $3, $4) returning at",
        );
        let at = insert.bind(id.0).bind(&caller.name).bind(&text).bind(escalates).fetch_one(&mut *tx).await?;
        let record = stored.audit_record(caller, if escalates { "escalate" } else { "note" });
        record.reason(text.clone()).commit_with(tx).await?;
        Ok(Note { at, author: caller.name.clone(), text, is_escalation: escalates })
    }

    async fn escalate_by_hand(&self, connection: &mut PgConnection, caller: &Caller, id: WorkflowId) -> Result<()> {
        if raise_case(connection, id, &caller.name).await? {
            return Ok(());
        }
        let Some(case) =
            case_rows(&mut *connection, "c.workflow_id = $1 and c.closed_at is null for update of c", id.0)
                .await?
                .pop()
        else {
            return Ok(());
        };
        // The clock is put forward to the next level. At the last, that level is reached again, so its team hears again.
        // A person who escalates means now, so that level does not wait for its working hours.
        let schedule = self.schedule_of(&case).await?;
        let (now, count) = (self.clock.now(), schedule.levels().len());
        let reached = schedule.reached(now);
        let from = schedule.levels().nth(reached).map_or(case.escalates_from, |next| next.after.before(now));
        let raised_to = count.min(reached + 1) as i32;
        let level = case.level.min(raised_to - 1).max(0);
        sqlx::query(
            "update cases set escalates_from = $2, level = $3, escalated_by = $4, next_level_at = now(), snoozed_until = null,
                              waits_for_person = true, raised_to = $5 where id = $1",
        )
        .bind(case.id)
        .bind(from)
        .bind(level)
        .bind(&caller.name)
        .bind(raised_to)
        .execute(connection)
        .await?;
        Ok(())
    }

    /// A workflow's notes, oldest first.
    pub(crate) async fn notes_of(&self, id: WorkflowId) -> Result<Vec<Note>> {
        let query =
            sqlx::query_as("select at, author, text, is_escalation from notes where workflow_id = $1 order by id");
        let rows = query.bind(id.0).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(at, author, text, is_escalation)| Note { at, author, text, is_escalation }).collect())
    }
}
