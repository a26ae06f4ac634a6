//! Actions that need a second person. A request names a revision, so it lapses by itself when the workflow moves on.

use model::{
    access::{Caller, Right},
    action::{ActionRequest, checked_reason},
    ids::WorkflowId,
    machine::Workflow,
    problem::{Problem, ProblemKind},
    time::Time,
    view::{Approval, ApprovalAction, ApprovalEvent, ApprovalRequest, WorkflowView},
};
use serde_json::json;
use strum::VariantArray;
use uuid::Uuid;

use super::Stored;
use crate::{Engine, Error, Result, audit::NewRecord, coordinator::Step, error::stored};

#[derive(sqlx::FromRow)]
struct Row {
    id: i64,
    workflow_id: Uuid,
    request: String,
    changes: String,
    actor: String,
    role: String,
    made_by: Option<String>,
    asked_at: Time,
}

fn right_to(action: ApprovalAction) -> Right {
    if action == ApprovalAction::Withdraw { Right::Act } else { Right::Approve }
}

impl Row {
    fn asker(&self) -> Result<Caller> {
        Ok(Caller { made_by: self.made_by.clone(), ..Caller::new(&self.actor, stored(&self.role)?) })
    }

    fn allows(&self, action: ApprovalAction, caller: &Caller) -> Result<()> {
        let is_own = self.asker()?.is_same_person(caller);
        caller.require(right_to(action))?;
        match (action == ApprovalAction::Withdraw, is_own) {
            (false, true) => {
                let detail =
                    "You asked for this, so someone else must decide. A token counts as the person who made it.";
                Err(Problem::new(ProblemKind::OwnRequest, detail).into())
            }
            (true, false) => {
                Err(Problem::new(ProblemKind::Forbidden, "Only the person who asked can withdraw it.").into())
            }
            _ => Ok(()),
        }
    }
}

impl Engine {
    /// Replaces any earlier request, under a new id: an approval given to that one must not carry this one out.
    pub(super) async fn ask_for_approval(&self, caller: &Caller, step: &Step, request: &ActionRequest) -> Result<()> {
        let (id, reason) = (step.stored.workflow.id, checked_reason(&request.reason)?);
        let changes: Vec<_> = step.decision.records.iter().flat_map(|record| &record.entry.detail.changes).collect();
        let mut tx = self.pool.begin().await?;
        sqlx::query("select from open_workflows where id = $1 for update").bind(id.0).execute(&mut *tx).await?;
        let earlier = sqlx::query_as::<_, Row>("delete from approvals where workflow_id = $1 returning *").bind(id.0);
        if let Some(earlier) = earlier.fetch_optional(&mut *tx).await? {
            let asked: ActionRequest = serde_json::from_str(&earlier.request)?;
            let has_lapsed = asked.revision != request.revision;
            let event = if has_lapsed { ApprovalEvent::RequestLapsed } else { ApprovalEvent::RequestReplaced };
            let record = NewRecord::new(caller, event.into(), step.stored.subject()).workflow(id);
            record.detail(json!({ "action": asked.action, "asked_by": earlier.actor })).insert(&mut tx).await?;
        }
        let ask = sqlx::query(
            "insert into approvals (workflow_id, revision, request, changes, actor, role, made_by) values ($1, $2, $3, $4, $5, $6, $7)",
        );
        let ask = ask.bind(id.0).bind(request.revision as i32);
        let ask = ask.bind(serde_json::to_string(&request)?).bind(serde_json::to_string(&changes)?);
        ask.bind(&caller.name).bind(caller.role.to_string()).bind(&caller.made_by).execute(&mut *tx).await?;
        // So that it is in the queue, where approvers look, though nothing may be failing.
        let make_late =
            sqlx::query("update open_workflows set late_at = least(late_at, now()) where id = $1 and case_id is null");
        make_late.bind(id.0).execute(&mut *tx).await?;
        let record = NewRecord::new(caller, ApprovalEvent::AskApproval.into(), step.stored.subject())
            .workflow(id)
            .reason(Some(reason));
        record.detail(json!({ "action": request.action, "changes": changes })).insert(&mut tx).await?;
        Ok(tx.commit().await?)
    }

    pub(super) async fn approval_of(&self, caller: &Caller, workflow: &Workflow) -> Result<Option<Approval>> {
        let query = sqlx::query_as::<_, Row>("select * from approvals where workflow_id = $1").bind(workflow.id.0);
        let Some(row) = query.fetch_optional(&self.pool).await? else { return Ok(None) };
        let request: ActionRequest = serde_json::from_str(&row.request)?;
        let has_lapsed = request.revision != workflow.state.revision;
        let is_open = |action: &ApprovalAction| !has_lapsed && row.allows(*action, caller).is_ok();
        let is_disabled =
            sqlx::query_scalar("select exists (select from users where name = $1 and disabled_at is not null)");
        Ok(Some(Approval {
            asker_is_disabled: is_disabled.bind(row.asker()?.person()).fetch_one(&self.pool).await?,
            actions: ApprovalAction::VARIANTS.iter().copied().filter(is_open).collect(),
            id: row.id,
            workflow: workflow.id,
            action: request.action,
            reason: request.reason,
            changes: serde_json::from_str(&row.changes)?,
            not_applied: request.not_applied,
            asked_by: row.actor,
            asked_at: row.asked_at,
            has_lapsed,
        }))
    }

    /// Approving carries the action out in the name of the person who asked.
    pub async fn act_on_approval(&self, caller: &Caller, id: i64, request: ApprovalRequest) -> Result<WorkflowView> {
        caller.require(right_to(request.action))?;
        let gone = || {
            Problem::new(ProblemKind::NotOpen, "That request has been decided or replaced. Look at the workflow again.")
        };
        let query = sqlx::query_as::<_, Row>("select * from approvals where id = $1").bind(id);
        let row = query.fetch_optional(&self.pool).await?.ok_or_else(gone)?;
        row.allows(request.action, caller)?;
        let (reason, workflow) = (checked_reason(&request.reason)?, WorkflowId(row.workflow_id));
        let (asked, seen): (ActionRequest, _) = (serde_json::from_str(&row.request)?, self.load(workflow).await?);
        seen.workflow.check_revision(asked.revision)?;

        let mut tx = self.pool.begin().await?;
        if sqlx::query("delete from approvals where id = $1").bind(id).execute(&mut *tx).await?.rows_affected() == 0 {
            return Err(gone().into());
        }
        let record =
            NewRecord::new(caller, request.action.into(), seen.subject()).workflow(workflow).reason(Some(reason));
        record.detail(json!({ "action": asked.action, "asked_by": row.actor })).insert(&mut tx).await?;
        tx.commit().await?;
        if request.action != ApprovalAction::Approve {
            return self.plain_view(caller, &seen).await;
        }
        // In a task of its own, so that an approver who closes the page leaves no approval half carried out.
        let (engine, asker, approver) = (self.clone(), row.asker()?, caller.clone());
        let task = self.jobs.spawn(async move { engine.carry_out_approved(&asker, &approver, &seen, &asked).await });
        task.await.map_err(|error| Error::Internal(error.to_string()))?
    }

    /// If it fails, the audit and the history say so beside the approval.
    async fn carry_out_approved(
        &self,
        asker: &Caller,
        approver: &Caller,
        seen: &Stored,
        asked: &ActionRequest,
    ) -> Result<WorkflowView> {
        let result = self.carry_out(asker, seen.workflow.id, asked, Some(approver)).await;
        let Err(problem) = result.clone().map_err(Problem::from) else { return result };
        let is_certain = problem.kind.http_status() < 500 || problem.kind == ProblemKind::Busy;
        let event = if is_certain { ApprovalEvent::ApprovedNotDone } else { ApprovalEvent::ApprovedUnconfirmed };
        let record = NewRecord::new(approver, event.into(), seen.subject()).workflow(seen.workflow.id);
        let record =
            record.reason(Some(problem.detail)).detail(json!({ "action": asked.action, "asked_by": asker.name }));
        record.commit(&self.pool).await?;
        result
    }
}
