//! What has come of the actions that a bulk action carried out. It is worked out when somebody looks, and only for
//! the workflows that have been written since.

use model::{
    action::Action,
    machine::State,
    view::{BulkOutcome, Tried},
};
use store::Result;
use uuid::Uuid;

use super::BulkActions;

const BATCH: i64 = 2000;
/// In place of a fence, for an outcome that can no longer change.
const FINAL: i64 = -1;

impl BulkActions {
    pub(super) async fn update_outcomes(&self, bulk: i64, action: Action) -> Result<()> {
        let mut after = Uuid::nil();
        loop {
            let changed = sqlx::query_as(
                "select workflow_id, tried, coalesce(o.state, (select state from workflows where id = workflow_id)), coalesce(o.fence, $4)
                 from bulk_items left join open_workflows o on o.id = workflow_id
                 where bulk_id = $1 and workflow_id > $2 and result = 'done' and tried is not null
                   and as_of_fence is distinct from $4 and as_of_fence is distinct from coalesce(o.fence, $4)
                 order by workflow_id limit $3",
            );
            let changed = changed.persistent(false).bind(bulk).bind(after).bind(BATCH).bind(FINAL);
            let rows: Vec<(Uuid, String, Option<String>, i64)> = changed.fetch_all(&self.pool).await?;
            let Some((last, ..)) = rows.last() else { return Ok(()) };
            after = *last;

            let mut updates = Vec::new();
            for (id, tried, state, fence) in rows {
                let (tried, state): (Tried, Option<State>) =
                    (serde_json::from_str(&tried)?, state.as_deref().map(serde_json::from_str).transpose()?);
                // Retention may have removed the workflow.
                let outcome = state.map(|state| tried.outcome(action, &state));
                updates.push((
                    id,
                    outcome.map(<&str>::from),
                    if outcome == Some(BulkOutcome::WentOn) { FINAL } else { fence },
                ));
            }
            let (ids, outcomes, fences): (Vec<Uuid>, Vec<Option<&str>>, Vec<i64>) = updates.into_iter().collect();
            // Two people may look at once, and the one who is second has nothing to add.
            let update = sqlx::query(
                "update bulk_items set outcome = u.outcome, as_of_fence = u.fence
                 from unnest($2::uuid[], $3::text[], $4::int8[]) as u(id, outcome, fence)
                 where bulk_id = $1 and workflow_id = u.id and workflow_id in (
                     select workflow_id from bulk_items where bulk_id = $1 and workflow_id = any($2) for update skip locked)",
            );
            update.persistent(false).bind(bulk).bind(ids).bind(outcomes).bind(fences).execute(&self.pool).await?;
        }
    }
}
