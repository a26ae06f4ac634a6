//! Holds and prepared transactions, between their try and their confirm.

use uuid::Uuid;

use super::{Call, Op, Phase, Progress, Turn, Workflow};
use crate::{
    json::Json,
    time::{Span, Time},
    timeline::{Detail, EntryKind},
};

/// A confirm to put in the outbox, in the commit of its decision.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Emit {
    pub topic: String,
    pub step: String,
    pub forward_key: Uuid,
    pub payload: Json,
}

impl Workflow {
    /// The tries that are done, and whose confirm or cancel has not begun.
    pub(super) fn holds(&self) -> impl Iterator<Item = &Call> {
        let is_unsettled =
            |call: &Call| [Op::Confirm, Op::Undo].iter().all(|op| self.state.call(call.step, *op).is_none());
        let is_held = move |call: &&Call| {
            call.op == Op::Run && call.is_done() && self.step(call).confirm.is_some() && is_unsettled(call)
        };
        self.state.calls.iter().filter(is_held)
    }

    /// Counted from when its key was first sent, since a service may have applied that very try.
    pub fn held_until(&self, hold: &Call) -> Option<Time> {
        Some(self.step(hold).hold_for?.after(hold.key_first_sent().or(hold.ended_at)?))
    }

    /// The hold that is first about to lapse, and when, while the workflow can still be cancelled. It must leave one
    /// time-out for each call that cannot be taken back, but never more than a fifth of its length.
    pub(super) fn lapsing(&self) -> Option<(Time, &Call)> {
        let margin = |hold_for: Span| {
            let last_calls = self.flow.steps.iter().filter(|step| step.is_irreversible() || step.confirm.is_some());
            Span::from(
                last_calls
                    .map(|step| step.timeout.duration())
                    .sum::<std::time::Duration>()
                    .min(hold_for.duration() / 5),
            )
        };
        let cutoff = |hold| Some((margin(self.step(hold).hold_for?).before(self.held_until(hold)?), hold));
        let first = self.holds().filter_map(cutoff).min_by_key(|(at, _)| *at);
        first.filter(|_| self.state.phase == Phase::Forward && self.point_of_no_return().is_none())
    }
}

impl Turn<'_> {
    pub(super) fn cancel_if_lapsing(&mut self) -> bool {
        let Some((_, hold)) = self.workflow.lapsing().filter(|(at, _)| *at <= self.world.now) else { return false };
        let name = self.workflow.step(hold).name.clone();
        let entry = &mut self.record(EntryKind::Lapsing, Detail::default()).entry;
        (entry.step, entry.detail.op) = (Some(name), Some(Op::Run));
        self.turn_back();
        true
    }

    /// Finishes the current confirm, if it is one that goes through the outbox.
    pub(super) fn emit_confirm(&mut self) {
        let call = self.call().clone();
        let (step, forward) = (self.workflow.step(&call), self.workflow.forward_of(&call));
        let Some((topic, forward)) = step.emits().zip(forward) else { return };
        let (forward_key, payload) = (self.workflow.key_of(forward), self.workflow.payload_of(&call));
        self.emits.push(Emit { topic: topic.to_owned(), step: step.name.clone(), forward_key, payload });
        self.record(EntryKind::Done, Detail::default());
        self.end_call(Progress::Done);
        self.go_on();
    }
}
