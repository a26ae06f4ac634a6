//! Deciding a request for approval.

use std::sync::Arc;

use model::{
    access::Caller,
    action::{ActionRequest, checked_reason},
    ids::WorkflowId,
    problem::{Problem, ProblemKind},
    view::{ApprovalAction, ApprovalEvent, ApprovalRequest, WorkflowView},
};
use serde_json::json;
use store::{Error, Instruction, Result};

use super::Actions;

impl Actions {
    /// Approves, rejects or withdraws a request. Approving carries the action out in the name of the person who asked.
    pub async fn act_on_approval(
        self: &Arc<Self>,
        caller: &Caller,
        id: i64,
        request: ApprovalRequest,
    ) -> Result<WorkflowView> {
        let row = self.approvals.to_decide(caller, id, request.action).await?;
        let reason = checked_reason(&request.reason)?;
        let asker = row.asker()?;
        let asked = serde_json::from_str::<ActionRequest>(&row.request)?;
        let seen = self.workflows.load(WorkflowId(row.workflow_id)).await?;
        seen.workflow.check_revision(asked.revision)?;

        let mut tx = self.pool.begin().await?;
        self.approvals.take(&mut tx, id).await?;
        let detail = json!({ "action": asked.action, "asked_by": asker.name });
        let decision = seen.audit_record(caller, request.action.into()).reason(reason).detail(&detail);
        if request.action != ApprovalAction::Approve {
            decision.commit_with(tx).await?;
            return self.workflows.unmasked_view(caller, &seen).await;
        }
        // In a task of its own, so that an approver who closes the page leaves no approval half carried out.
        let (this, approver) = (self.clone(), caller.clone());
        let task = self.jobs.spawn(async move {
            let failure = |outcome: &Result<WorkflowView>| {
                let problem = Problem::from(outcome.as_ref().err()?.clone());
                let is_certain = problem.kind.http_status() < 500 || problem.kind == ProblemKind::Busy;
                let event =
                    if is_certain { ApprovalEvent::ApprovedNotDone } else { ApprovalEvent::ApprovedUnconfirmed };
                Some(seen.audit_record(&approver, event.into()).reason(problem.detail).detail(detail))
            };
            let instruction = Instruction { caller: &asker, request: &asked, approver: Some(&approver) };
            decision.around(tx, &this.pool, this.carry_out(seen.workflow.id, instruction), failure).await
        });
        task.await.map_err(|error| Error::Internal(error.to_string()))?
    }
}
