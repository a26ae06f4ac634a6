//! What people and programs ask of one workflow, whatever runs it.

mod approve;
mod routing;
mod signal;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use model::{
    access::{Caller, Right},
    action::{Action, ActionRequest, WhyNot, checked_reason},
    ids::WorkflowId,
    machine::{Cancellation, Workflow},
    problem::{Problem, ProblemKind},
    view::WorkflowView,
};
use store::{ACTION_TIMEOUT, Acted, Error, Inbox, Instruction, Jobs, Pool, Result, Runner, Runners, Workflows};

pub use self::routing::NO_BRANCH_YET;
use crate::{WorkflowViews, approvals::Approvals};

/// Actions, cancellations, signals and erasure.
pub struct Actions {
    pub(crate) pool: Pool,
    pub(crate) jobs: Arc<Jobs>,
    pub(crate) workflows: Arc<Workflows>,
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) runners: Arc<Runners>,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) views: Arc<WorkflowViews>,
}

impl Actions {
    /// Carries an action out, and returns the workflow as it left it. If the action waits for a second person, the
    /// workflow is unchanged and its `situation` has the approval.
    pub async fn act(&self, caller: &Caller, id: WorkflowId, request: ActionRequest) -> Result<WorkflowView> {
        self.carry_out(id, Instruction { caller, request: &request, approver: None }).await
    }

    async fn carry_out(&self, id: WorkflowId, instruction: Instruction<'_>) -> Result<WorkflowView> {
        let Instruction { caller, request, approver } = instruction;
        caller.require(Right::Act)?;
        checked_reason(&request.reason)?;
        let began = Instant::now();
        while began.elapsed() < ACTION_TIMEOUT && !self.jobs.stopping.is_cancelled() {
            let mut stored = self.workflows.load(id).await?;
            if stored.runner == Runner::Hosted && stored.workflow.state.revision < request.revision {
                self.runners.refresh(&stored).await;
                stored = self.workflows.load(id).await?;
            }
            if !request.is_plain_pause() || stored.workflow.is_watched() {
                stored.workflow.check_revision(request.revision)?;
            }
            if request.action == Action::Compensate {
                self.check_way_back(&stored.workflow).await?;
            }
            match self.runners.of(&stored).act(&stored, instruction).await? {
                Acted::Decided(after) => {
                    metrics::counter!("sagadesk_actions_total", "action" => <&str>::from(request.action)).increment(1);
                    return self.workflows.unmasked_view(approver.unwrap_or(caller), &after).await;
                }
                Acted::Observed => {}
                Acted::NeedsApproval(request, changes) => {
                    self.approvals.ask_for_approval(caller, &stored, &request, &changes).await?
                }
                Acted::TryAgain => continue,
            }
            return self.views.show(caller, id).await;
        }
        Err(still_in_flight())
    }

    /// Compensating a branch undoes the whole workflow, and only its ancestors know whether that can still be done.
    async fn check_way_back(&self, workflow: &Workflow) -> Result<()> {
        let mut branch = workflow.state.branch.clone();
        while let Some((child, parent)) = branch.as_deref().and_then(|it| Some((it, it.parent()?))) {
            let parent = self.workflows.load(parent).await?.workflow;
            if !parent.has_way_back_without(child) {
                return Err(WhyNot::NoWayBack.refusal_of(Action::Compensate).into());
            }
            branch = parent.state.branch;
        }
        Ok(())
    }

    /// Cancels a workflow, whatever it is doing. No forward call starts once this has returned. It waits only for a step
    /// with no undo that is in flight, whose reply decides whether it is too late.
    pub async fn cancel(&self, caller: &Caller, id: WorkflowId, reason: &str) -> Result<WorkflowView> {
        let cancellation =
            Cancellation { actor: caller.name.clone(), reason: reason.to_owned(), by_staff: caller.is_staff() };
        let began = Instant::now();
        while began.elapsed() < ACTION_TIMEOUT && !self.jobs.stopping.is_cancelled() {
            let stored = self.workflows.load_for(caller, id).await?;
            self.check_may_cancel(caller, &stored.workflow.flow.name).await?;
            match self.runners.of(&stored).cancel(stored, cancellation.clone()).await {
                Ok(true) if !caller.may(Right::ReadPrivate) => return self.views.show(caller, id).await,
                Ok(true) => return self.workflows.unmasked_view(caller, &self.workflows.load(id).await?).await,
                Ok(false) => tokio::time::sleep(Duration::from_millis(10)).await,
                Err(Error::Problem(problem)) if problem.kind == ProblemKind::Busy => {
                    self.workflows.wait_for_turn(id).await?
                }
                Err(error) => return Err(error),
            }
        }
        Err(still_in_flight())
    }

    /// Refuses a caller who may not cancel this flow's workflows. Support may, where the flow says so.
    pub async fn check_may_cancel(&self, caller: &Caller, flow: &str) -> Result<()> {
        if caller.may(Right::Start) || self.views.support_may_cancel(flow).await? {
            return Ok(());
        }
        let detail = "This flow does not let support cancel. Escalate the workflow, and ask an operator to.";
        Err(Problem::new(ProblemKind::Forbidden, detail).into())
    }

    /// Erases an ended workflow's personal data.
    pub async fn erase(&self, caller: &Caller, id: WorkflowId, reason: &str) -> Result<()> {
        caller.require(Right::Administer)?;
        store::erase(&self.pool, caller, id, checked_reason(reason)?).await
    }
}

fn still_in_flight() -> Error {
    Problem::new(ProblemKind::Busy, "A call is still in flight, and nothing was changed. Try again shortly.").into()
}
