//! Correcting when a watched workflow started, as after its source's `zone` has been set.

use model::{ids::WorkflowId, time::Time};
use sqlx::PgConnection;

use crate::Result;

/// A trigger moves the count of its outcome, if it has one.
const CORRECT: &str = "
    with old as (select * from workflows where id = $1),
    late as (update open_workflows set late_at = late_at + ($2 - (select started_at from old)) where id = $1),
    began as (update timeline set at = $2 where workflow_id = $1 and kind = 'began'),
    counted as (
        insert into tallies (at, source, name, outcome, count)
        select date_bin('5 minutes', at, 'epoch'), source, flow, 'started', change
        from old, lateral (values (started_at, -1), ($2, 1)) as moved(at, change))
    update workflows set started_at = $2 where id = $1";

/// Moves its start, and all that is counted from it.
pub async fn correct_start(connection: &mut PgConnection, id: WorkflowId, started_at: Time) -> Result<()> {
    sqlx::query(CORRECT).bind(id.0).bind(started_at).execute(connection).await?;
    Ok(())
}
