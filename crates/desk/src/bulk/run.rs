//! Works through bulk actions. Once a second, whichever node comes first takes a second's worth of items, less those
//! that are still being worked on, and spreads them over that second.

use std::{sync::Arc, time::Duration};

use model::{
    access::Caller,
    action::{Action, ActionRequest, WhyNot},
    ids::WorkflowId,
    problem::{Problem, ProblemKind},
    view::{BulkResult, Tried},
};
use store::{Result, parse_word};
use uuid::Uuid;

use super::BulkActions;

/// An item is free again when its node has lost its lease, or has had it for longer than an action can take.
const TAKE: &str = "
    with open as (
        select workflow_id, holder in (select id from nodes where expires_at > now())
                            and held_at > now() - interval '90 seconds' as is_held
        from bulk_items where bulk_id = $1 and result = 'waiting' order by workflow_id limit 2 * $2)
    update bulk_items set holder = $3, held_at = now() where bulk_id = $1 and result = 'waiting' and workflow_id in (
        select workflow_id from open where is_held is not true order by workflow_id
        limit greatest(0, $2 - (select count(*) from open where is_held)))
    returning workflow_id, revision";

#[derive(sqlx::FromRow)]
struct Running {
    id: i64,
    action: String,
    reason: String,
    actor: String,
    role: String,
    per_second: i32,
    version: Option<i32>,
    made_by: Option<String>,
}

impl BulkActions {
    /// A condition that a bulk action has not ended.
    pub const IS_RUNNING: &str = "exists (select from bulk_actions where ended_at is null)";

    /// Takes the next second's items of each bulk action that is due.
    pub async fn run_due(self: &Arc<Self>) -> Result<()> {
        let Some(node) = self.lease.holder().filter(|_| !self.jobs.stopping.is_cancelled()) else {
            return Ok(());
        };
        // One that was begun before everything was paused, as by a restore, waits with the rest.
        let due = sqlx::query_as(
            "update bulk_actions b set next_at = now() + interval '1 second', ended_at = case
                 when not exists (select from bulk_items where bulk_id = b.id and result = 'waiting') then now() end
             where ended_at is null and next_at <= now()
               and not exists (select from service_pauses where service = '*' and resumed_at is null and paused_at > b.created_at)
             returning *",
        );
        for bulk in due.fetch_all(&self.pool).await?.into_iter().map(Arc::<Running>::new) {
            let take = sqlx::query_as(TAKE).bind(bulk.id).bind(bulk.per_second).bind(node);
            let mut items: Vec<(Uuid, i32)> = take.fetch_all(&self.pool).await?;
            items.sort();
            for (index, (id, revision)) in (0..).zip(items) {
                let (this, bulk) = (self.clone(), bulk.clone());
                self.jobs.spawn_until(&self.jobs.stopped, async move {
                    tokio::time::sleep(Duration::from_secs(index) / bulk.per_second.unsigned_abs()).await;
                    if let Err(error) = this.run_item(&bulk, WorkflowId(id), revision.unsigned_abs()).await {
                        tracing::warn!(bulk = bulk.id, %id, %error, "a bulk action's item will be tried again");
                    }
                });
            }
        }
        Ok(())
    }

    async fn run_item(&self, bulk: &Running, id: WorkflowId, revision: u32) -> Result<()> {
        let (result, problem) = match self.act_in_bulk(bulk, id, revision).await.map_err(Problem::from) {
            Ok(result) => (result, None),
            Err(problem) if matches!(problem.kind, ProblemKind::Busy | ProblemKind::Unavailable) => {
                (BulkResult::Waiting, None)
            }
            Err(problem) => (BulkResult::Skipped, Some(serde_json::to_string(&problem)?)),
        };
        let record = sqlx::query(
            "update bulk_items set result = $3, problem = $4, holder = null where bulk_id = $1 and workflow_id = $2 and result = 'waiting'",
        );
        record.bind(bulk.id).bind(id.0).bind(result.to_string()).bind(problem).execute(&self.pool).await?;
        Ok(())
    }

    async fn act_in_bulk(&self, bulk: &Running, id: WorkflowId, revision: u32) -> Result<BulkResult> {
        let caller = Caller { made_by: bulk.made_by.clone(), ..Caller::new(&bulk.actor, parse_word(&bulk.role)?) };
        let action: Action = parse_word(&bulk.action)?;
        let workflow = self.workflows.load(id).await?.workflow;
        if workflow.state.revision != revision && self.was_done_by(bulk, id, revision).await? {
            return Ok(BulkResult::Done);
        } else if workflow.status().has_ended() {
            return Err(WhyNot::Ended.refusal_of(action).into());
        }
        workflow.check_revision(revision)?;
        let is_paused = action != Action::Move && workflow.is_paused();
        if let Some(why) = self.held_back(action, &[id.0]).await?(id.0).or(is_paused.then_some(WhyNot::Paused)) {
            return Err(why.refusal_of(action).into());
        }
        let note = sqlx::query("update bulk_items set tried = $3 where bulk_id = $1 and workflow_id = $2");
        note.bind(bulk.id).bind(id.0).bind(serde_json::to_string(&Tried::of(&workflow))?).execute(&self.pool).await?;
        let request = ActionRequest { version: bulk.version, ..ActionRequest::new(action, &bulk.reason, revision) };
        let after = self.actions.act(&caller, id, request).await?;
        Ok(if after.revision == revision { BulkResult::Asked } else { BulkResult::Done })
    }

    /// A node may have died between an action and the record of its result.
    async fn was_done_by(&self, bulk: &Running, id: WorkflowId, revision: u32) -> Result<bool> {
        let query = sqlx::query_scalar(
            "select exists (select from timeline where workflow_id = $1 and revision > $2 and kind = $3 and actor = $4
                            and detail::json ->> 'reason' = $5)",
        );
        Ok(query
            .bind(id.0)
            .bind(revision as i32)
            .bind(&bulk.action)
            .bind(&bulk.actor)
            .bind(&bulk.reason)
            .fetch_one(&self.pool)
            .await?)
    }
}
