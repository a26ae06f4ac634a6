//! Who may pick a workflow up, and when. None of this changes its state.
//!
//! A row's `wanted_until` keeps the waker away from it until that time, and its `service` is the line that it waits in.

use std::time::Duration;

use model::{ids::WorkflowId, time::Time};
use sqlx::PgConnection;
use uuid::Uuid;

use super::Workflows;
use crate::Result;

/// The line of the workflows that wait for no service: for a signal, for Temporal, or to be taken over.
pub const NO_SERVICE: &str = "";

impl Workflows {
    /// Holds back the next call for a moment, or a workflow that keeps moving would never leave a gap for an action.
    /// The new fence makes the node that has the call out read the row again, and see that it is wanted.
    pub async fn wait_for_turn(&self, id: WorkflowId) -> Result<()> {
        let want = "update open_workflows
                    set wanted_until = now() + interval '1 second', fence = fence + ((wanted_until > now()) is not true)::int
                    where id = $1 and owner is not null";
        sqlx::query(want).bind(id.0).execute(&self.pool).await?;
        tokio::time::sleep(Duration::from_millis(50)).await;
        Ok(())
    }

    /// Keeps everybody else from the workflow for a minute. Returns false if somebody has it already, or it has ended.
    pub async fn reserve(&self, id: WorkflowId) -> Result<bool> {
        let reserve = sqlx::query(
            "update open_workflows set wanted_until = now() + interval '1 minute' where id = $1 and (wanted_until > now()) is not true",
        );
        Ok(reserve.bind(id.0).execute(&self.pool).await?.rows_affected() > 0)
    }

    /// Ends that minute early.
    pub async fn end_reservation(&self, id: WorkflowId) -> Result<()> {
        sqlx::query("update open_workflows set wanted_until = null where id = $1")
            .bind(id.0)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Frees those workflows of their owners that still have these fences, and returns how many they were.
    pub async fn release(&self, ids: Vec<Uuid>, fences: Vec<i64>) -> Result<u64> {
        let release = sqlx::query(
            "update open_workflows set owner = null, fence = fence + 1, wake_at = now(), service = '' where id in (
                 select id from open_workflows join unnest($1::uuid[], $2::int8[]) as seen(id, fence) using (id, fence)
                 for update of open_workflows skip locked)",
        );
        Ok(release.bind(ids).bind(fences).execute(&self.pool).await?.rows_affected())
    }

    /// Moves the time at which a workflow is offered to Temporal again.
    pub async fn offer_again_at(&self, id: WorkflowId, at: Time) -> Result<()> {
        let put_off = sqlx::query("update open_workflows set wake_at = $2 where id = $1 and wake_at is not null");
        put_off.bind(id.0).bind(at).execute(&self.pool).await?;
        Ok(())
    }

    /// Records that Temporal has the workflow, so that it is offered no more.
    pub async fn mark_handed_over(&self, id: WorkflowId) -> Result<()> {
        let mark = sqlx::query("update open_workflows set wake_at = null, fence = fence + 1 where id = $1");
        mark.bind(id.0).execute(&self.pool).await?;
        Ok(())
    }

    /// Renames a watched workflow, so that a later one can have its key.
    pub async fn give_up_key(&self, id: WorkflowId, key: &str) -> Result<()> {
        let rename = sqlx::query(
            "update workflows set key = key || ' (' || right(id::text, 8) || ')', row_id = null where id = $1 and key = $2",
        );
        rename.bind(id.0).bind(key).execute(&self.pool).await?;
        Ok(())
    }
}

/// Keeps any other transaction from writing an open workflow until this one ends.
pub async fn lock_workflow(connection: &mut PgConnection, id: WorkflowId) -> Result<()> {
    sqlx::query("select from open_workflows where id = $1 for update").bind(id.0).execute(connection).await?;
    Ok(())
}
