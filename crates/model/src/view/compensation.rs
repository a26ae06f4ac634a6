//! Why a workflow began to be undone.

use crate::{
    flow::Op,
    ids::WorkflowId,
    machine::{Call, Cause, Decision, EntryKind, Phase, Progress, Stop, Workflow},
    status::Status,
};

/// Why a workflow began to be undone.
#[derive(Clone, Debug, PartialEq)]
pub enum Compensation {
    /// A service refused a call, and that alone turned it back.
    Refused(Cause),
    /// It was held up until its deadline, or until a person gave it up.
    GivenUp(Cause),
    /// This branch turned back, and has the cause.
    Branch(WorkflowId),
    /// It was cancelled, or a person compensated it though nothing was failing.
    Cancelled,
    /// A hold was about to lapse.
    Lapsed,
    /// Nothing says why, as when a team's own code decided.
    Unexplained,
}

impl Compensation {
    /// The reason, if this is the decision that turns the workflow back. `before` is `None` for its first decision.
    pub fn of(before: Option<&Workflow>, Decision { workflow, records, .. }: &Decision) -> Option<Self> {
        let has_turned = |it: &Workflow| matches!(it.state.phase, Phase::Undoing | Phase::Ended(Status::Compensated));
        if !has_turned(workflow) || before.is_some_and(has_turned) {
            return None;
        }
        let has = |kind: EntryKind| records.iter().any(|record| record.entry.kind == kind);
        if workflow.state.is_cancelled {
            return Some(Self::Cancelled);
        }
        if has(EntryKind::Lapsing) {
            return Some(Self::Lapsed);
        }
        let calls = || workflow.state.calls.iter();
        if let Some((step, number)) = calls().find_map(|call| Some((call.step, call.fan.as_ref()?.failed?))) {
            return Some(Self::Branch(workflow.id.of_branch(step, number)));
        }
        let held_up_by = before.and_then(Cause::of).filter(|cause| cause.stop != Some(Stop::Paused));
        if has(EntryKind::Compensate) {
            return Some(held_up_by.map_or(Self::Cancelled, Self::GivenUp));
        }
        let is_given_up = |call: &&Call| matches!(call.op, Op::Check | Op::Run) && call.progress == Progress::GivenUp;
        let cause = calls().find(is_given_up).and_then(|call| {
            let stop = match workflow.step(call).signal(call.op) {
                Some(signal) if has(EntryKind::NoSignal) => Stop::NoSignal(signal.to_owned()),
                _ if has(EntryKind::NoAnswer) => Stop::NoAnswer,
                _ => return Some(Cause::of_failure(workflow, call, call.failure.as_ref()?)),
            };
            Some(Cause { stop: Some(stop), ..Cause::at(workflow, call) })
        });
        Some(match cause.or(held_up_by.clone()) {
            Some(cause) if cause.refused && held_up_by.as_ref() != Some(&cause) => Self::Refused(cause),
            Some(cause) => Self::GivenUp(cause),
            None => Self::Unexplained,
        })
    }

    /// The failure behind it, if it has one of its own.
    pub fn cause(&self) -> Option<&Cause> {
        if let Self::Refused(cause) | Self::GivenUp(cause) = self { Some(cause) } else { None }
    }

    /// The id of its cause, where no failure gives it one.
    pub fn plain_id(&self) -> &'static str {
        match self {
            Self::Cancelled => "cancelled",
            Self::Lapsed => "lapsed",
            _ => "unexplained",
        }
    }
}
