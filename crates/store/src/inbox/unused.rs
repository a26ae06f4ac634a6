//! Signals that need a person. Somebody may have paid for an order that was cancelled, or not paid for one that shipped.

use model::machine::{Cause, Signal, Stop};

use super::Inbox;
use crate::{Result, Stored, lock_workflow};

impl Inbox {
    /// Opens a case for the signal, or gives the open one that cause. It does so once for a signal.
    pub(super) async fn raise_signal(&self, stored: &Stored, signal: &Signal, is_contrary: bool) -> Result<()> {
        let (id, flow) = (stored.workflow.root().0, &stored.workflow.flow);
        let step = &flow.steps[super::place_of_signal(&stored.workflow, &signal.name)?.0];
        let stop = if is_contrary { Stop::ContrarySignal } else { Stop::UnusedSignal };
        let stop = Some(stop(signal.name.clone()));
        let cause =
            Cause { flow: flow.name.clone(), step: step.name.clone(), kind: step.kind, stop, ..Cause::default() };

        let mut tx = self.pool.begin().await?;
        // Orders this against the write that ends the workflow, which would close the case, and against retention.
        lock_workflow(&mut tx, stored.workflow.root()).await?;
        sqlx::query("select from workflows where id = $1 for key share").bind(id).execute(&mut *tx).await?;
        let mark = sqlx::query(
            "update signals set unused_at = now(), is_pending = false, is_contrary = $4
             where (workflow_id, name, number) = ($1, $2, $3) and unused_at is null",
        );
        let mark = mark.bind(stored.workflow.id.0).bind(&signal.name).bind(signal.number as i32).bind(is_contrary);
        if mark.execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(());
        }
        let open = sqlx::query("insert into cases (workflow_id, opened_at) values ($1, now()) on conflict do nothing");
        open.bind(id).execute(&mut *tx).await?;
        let raise = sqlx::query(
            "with raised as (
                 update cases set raised_for = $2, cause = $2, failing_with = coalesce(failing_with, left(md5($2), 12)),
                                  waits_for_person = true, snoozed_until = null
                 where workflow_id = $1 and closed_at is null returning id)
             update open_workflows o set case_id = raised.id from raised where o.id = $1",
        );
        raise.bind(id).bind(serde_json::to_string(&cause)?).execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }
}
