//! Previewing, beginning and cancelling a bulk action.

use model::{
    access::{Caller, Right},
    action::{Action, checked_reason},
    ids::WorkflowId,
    limits,
    problem::{Problem, ProblemKind},
    view::{Bulk, BulkFilter, BulkPreview, BulkRequest, Chosen, USUAL_PACE},
};
use serde_json::json;
use uuid::Uuid;

use crate::{Engine, Result, audit::NewRecord};

const SAMPLE: usize = 20;

impl Engine {
    /// Changes nothing.
    pub async fn preview_bulk(&self, caller: &Caller, request: &BulkRequest) -> Result<BulkPreview> {
        caller.require(Right::Act)?;
        let (at, chosen) = (self.now(), self.choose(request).await?);
        let first: Vec<Uuid> = chosen.iter().take(SAMPLE).map(|(id, _)| *id).collect();
        let (mut summaries, mut sample) = (self.summaries_of(&first).await?, Vec::new());
        for id in first {
            if let Some(summary) = summaries.remove(&id) {
                let stored = self.load(WorkflowId(id)).await?;
                let why_not = match request.action {
                    Action::Move => self.destination(&stored, None).await?.err(),
                    action => self.allows(&stored, action).err(),
                };
                sample.push((summary, why_not));
            }
        }
        let named = chosen.iter().take(request.workflows.len());
        let workflows =
            named.map(|&(id, revision)| Chosen { id: WorkflowId(id), revision: Some(revision as u32) }).collect();
        Ok(BulkPreview { at, count: chosen.len(), sample, workflows })
    }

    pub async fn begin_bulk(&self, caller: &Caller, request: &BulkRequest) -> Result<Bulk> {
        caller.require(Right::Act)?;
        let (reason, pace) = (checked_reason(&request.reason)?, request.per_second.unwrap_or(USUAL_PACE));
        if !(1..=1000).contains(&pace) {
            return Err(Problem::invalid("`per_second` is not from 1 to 1000. Choose a pace in that range.").into());
        }
        let (ids, revisions): (Vec<Uuid>, Vec<i32>) = self.choose(request).await?.into_iter().unzip();
        if ids.is_empty() {
            return Err(Problem::new(ProblemKind::NotOpen, "No workflow is chosen, so nothing was begun.").into());
        }
        // A version loaded while it runs must not take some of them elsewhere.
        let version = match request.on_version.as_ref().filter(|_| request.action == Action::Move) {
            Some(on) => Some(self.current_flow(&on.flow).await?.0),
            None => None,
        };
        let mut tx = self.pool.begin().await?;
        let begin = sqlx::query_scalar(
            "with begun as (insert into bulk_actions (action, reason, actor, role, per_second, version)
                            values ($1, $2, $3, $4, $5, $8) returning id),
                  items as (insert into bulk_items (bulk_id, workflow_id, revision) select id, u.* from begun, unnest($6::uuid[], $7::int4[]) as u)
             table begun",
        );
        let begin =
            begin.bind(request.action.to_string()).bind(&reason).bind(&caller.name).bind(caller.role.to_string());
        let id: i64 = begin.bind(i32::from(pace)).bind(&ids).bind(revisions).bind(version).fetch_one(&mut *tx).await?;
        let record = NewRecord::new(caller, "begin_bulk", format!("bulk action {id}")).reason(Some(reason));
        record
            .detail(json!({ "action": request.action, "workflows": ids.len(), "per_second": pace }))
            .insert(&mut tx)
            .await?;
        tx.commit().await?;
        self.bulk(caller, id, &BulkFilter::default()).await
    }

    /// Those that a node has already taken, a second's worth at most, are still carried out.
    pub async fn cancel_bulk(&self, caller: &Caller, id: i64, reason: &str) -> Result<Bulk> {
        caller.require(Right::Act)?;
        let reason = checked_reason(reason)?;
        let mut tx = self.pool.begin().await?;
        let cancel = sqlx::query(
            "update bulk_actions set cancelled_by = $2 where id = $1 and ended_at is null and cancelled_by is null",
        );
        if cancel.bind(id).bind(&caller.name).execute(&mut *tx).await?.rows_affected() == 0 {
            self.bulk(caller, id, &BulkFilter::default()).await?;
            return Err(
                Problem::new(ProblemKind::NotOpen, "The bulk action has ended or been cancelled already.").into()
            );
        }
        let drop_rest =
            "update bulk_items set result = 'cancelled' where bulk_id = $1 and result = 'waiting' and held_at is null";
        sqlx::query(drop_rest).bind(id).execute(&mut *tx).await?;
        NewRecord::new(caller, "cancel_bulk", format!("bulk action {id}")).reason(Some(reason)).insert(&mut tx).await?;
        tx.commit().await?;
        self.bulk(caller, id, &BulkFilter::default()).await
    }

    /// Each workflow once, oldest first, with its revision.
    async fn choose(&self, request: &BulkRequest) -> Result<Vec<(Uuid, i32)>> {
        if !matches!(request.action, Action::Retry | Action::Compensate | Action::Move) {
            return Err(Problem::invalid(
                "This action takes one workflow at a time. In bulk, use retry, compensate or move.",
            )
            .into());
        }
        let (ids, revisions): (Vec<Uuid>, Vec<Option<i32>>) = match (
            &request.filter,
            &request.on_version,
            request.workflows.as_slice(),
        ) {
            (None, Some(on), []) => {
                let open = sqlx::query_scalar(
                    "select id from open_workflows join workflows using (id) where flow = $1 and version = $2 and version > 0 limit $3",
                );
                let open =
                    open.bind(model::text::storable(&on.flow)).bind(on.version).bind(limits::BULK_WORKFLOWS as i64 + 1);
                (open.fetch_all(&self.pool).await?, Vec::new())
            }
            (Some(filter), None, []) => (self.queued_workflows(filter, limits::BULK_WORKFLOWS + 1).await?, Vec::new()),
            (None, None, named) => {
                named.iter().map(|chosen| (chosen.id.0, chosen.revision.map(|revision| revision as i32))).unzip()
            }
            _ => return Err(Problem::invalid("Send only one of `workflows`, `filter` and `on_version`.").into()),
        };
        if ids.len() > limits::BULK_WORKFLOWS {
            return Err(Problem::too_large("The selection", "100,000 workflows").into());
        }
        let query = sqlx::query_as(
            "select distinct on (id) id, coalesce(u.revision, (coalesce(o.state, w.state)::json ->> 'revision')::int4, 0)
             from unnest($1::uuid[], $2::int4[]) as u(id, revision) left join workflows w using (id) left join open_workflows o using (id)
             where (started_at > $3) is not true order by id",
        );
        Ok(query.bind(ids).bind(revisions).bind(request.started_before).fetch_all(&self.pool).await?)
    }
}
