//! Cancellations. One names no revision and does not wait for the call in flight, so it can stop a moving workflow.

use serde::{Deserialize, Serialize};

use super::{Phase, Turn, Workflow};
use crate::{
    action::{Action, WhyNot, checked_reason},
    flow::Op,
    machine::{Detail, EntryKind},
    problem::{Problem, ProblemKind},
    status::Status,
};

/// A request that a workflow go no further, and be undone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cancellation {
    pub actor: String,
    pub reason: String,
    /// It is a member of staff's, who needs approval wherever compensating would.
    pub by_staff: bool,
}

impl Workflow {
    /// Whether it is cancelled and has not yet turned back, because a call is in flight or a person has paused it.
    pub fn is_cancelling(&self) -> bool {
        self.state.is_cancelled && self.state.phase == Phase::Forward
    }
}

fn too_late(cause: WhyNot) -> Problem {
    let words = match cause {
        WhyNot::MaybeNoWayBack => "a step with no undo may have been applied".to_owned(),
        cause => cause.to_string(),
    };
    Problem::new(ProblemKind::TooLate, format!("It is too late to cancel: {words}.")).about(<&str>::from(cause))
}

impl Turn<'_> {
    pub(super) fn cancel(&mut self, Cancellation { actor, reason, by_staff }: Cancellation) -> Result<(), Problem> {
        let (reason, workflow) = (checked_reason(&reason)?, &self.workflow);
        if workflow.state.branch.is_some() {
            return Err(WhyNot::WholeWorkflow.refusal_of(Action::Compensate));
        }
        if workflow.state.is_cancelled
            || matches!(workflow.state.phase, Phase::Undoing | Phase::Ended(Status::Compensated))
        {
            return Ok(());
        }
        workflow.allows(Action::Compensate).map_err(too_late)?;
        let is_final =
            workflow.current().is_some_and(|call| call.op == Op::Run && workflow.step(call).is_irreversible());
        if is_final && workflow.is_calling() {
            let detail = "A step with no undo is in flight, and nothing was changed. Send it again shortly.";
            return Err(Problem::new(ProblemKind::Busy, detail));
        }
        if by_staff && workflow.needs_approval(Action::Compensate) {
            return Err(Problem::new(ProblemKind::ApprovalNeeded, "Undoing this workflow needs a second person."));
        }
        self.record(EntryKind::Cancel, Detail { reason: Some(reason), ..Detail::default() }).entry.actor = Some(actor);
        self.workflow.state.is_cancelled = true;
        Ok(())
    }

    /// Runs after every input. Whoever paused the workflow may be doing its work by hand, so the undos wait for them.
    pub(super) fn heed_cancellation(&mut self) {
        if self.workflow.is_cancelling() && !self.workflow.is_calling() && !self.workflow.is_paused() {
            self.workflow.state.stop = None;
            self.turn_back();
        }
    }
}
