//! Holds and prepared transactions, between their try and their confirm.

use std::time::Duration;

use super::{Call, Phase, Rules, Turn, Workflow};
use crate::{
    flow::{Kind, Op},
    limits,
    machine::{Detail, EntryKind},
    time::{Span, Time},
};

impl Workflow {
    /// The tries that are done, and whose confirm or cancel has not begun. A fork counts once a branch has one.
    pub(super) fn holds(&self) -> impl Iterator<Item = &Call> {
        let is_unsettled =
            |call: &Call| [Op::Confirm, Op::Undo].iter().all(|op| self.state.call(call.step, *op).is_none());
        let is_held = move |call: &&Call| {
            let is_hold = call.op == Op::Run && call.is_done() && self.step(call).confirm.is_some();
            (is_hold || call.fan.as_ref().is_some_and(|fan| fan.has_holds)) && is_unsettled(call)
        };
        self.state.calls.iter().filter(is_held)
    }

    /// When a hold lapses, or a prepared transaction with no `hold_for` is rolled back.
    /// A `hold_for` counts from when the key was first sent, since a service may have applied that very try.
    pub fn held_until(&self, hold: &Call) -> Option<Time> {
        match self.step(hold).hold_for {
            Some(hold_for) => Some(hold_for.after(hold.key_first_sent().or(hold.ended_at)?)),
            None => hold.roll_back_at,
        }
    }

    /// When the workflow must turn back for a hold's sake, whatever its current call is waiting for.
    pub fn lapses_at(&self) -> Option<Time> {
        self.lapsing(true).map(|(at, _)| at)
    }

    /// The hold that is first about to lapse, and when, while the workflow can still be cancelled. A stuck workflow waits
    /// for its person, unless it is keeping locks that nothing else would free. A branch that is done leaves this to its
    /// parent, which may be about to confirm.
    fn lapsing(&self, counts_locks: bool) -> Option<(Time, &Call)> {
        let may_act = |hold: &&Call| self.state.stop.is_none() || (hold.roll_back_at.is_some() && !self.is_paused());
        let cutoff = |hold: &Call| {
            let (lapses_at, roll_back_at) = self.cutoffs(hold);
            lapses_at.into_iter().chain(roll_back_at.filter(|_| counts_locks)).min()
        };
        let first =
            self.holds().filter(may_act).filter_map(|hold| Some((cutoff(hold)?, hold))).min_by_key(|(at, _)| *at);
        first.filter(|_| {
            !self.is_watched() && self.state.phase == Phase::Forward && self.has_way_back() && !self.is_resting()
        })
    }

    /// When to turn back for a `hold_for`, and when for the locks of a prepared transaction that has none. The first
    /// leaves one time-out for each call that cannot be taken back, but never more than a fifth of `hold_for`.
    pub(super) fn cutoffs(&self, hold: &Call) -> (Option<Time>, Option<Time>) {
        let Some(hold_for) = self.step(hold).hold_for else {
            return (hold.fan.as_ref().and_then(|fan| fan.lapses_at), hold.roll_back_at);
        };
        let last_calls = self.flow.steps.iter().filter(|step| step.is_irreversible() || step.confirm.is_some());
        let timeouts: Duration = last_calls.map(|step| step.timeout.duration()).sum();
        let margin = Span::from(timeouts.min(hold_for.duration() / 5));
        (self.held_until(hold).map(|until| margin.before(until)), None)
    }
}

impl Turn<'_> {
    /// Gives a `prepare` that has just succeeded the time at which it is rolled back.
    pub(super) fn bound_locks(&mut self) {
        let call = self.call().clone();
        let step = self.workflow.step(&call);
        if step.kind == Kind::TwoPhase && call.op == Op::Run && self.world.rules >= Rules::V2 {
            let now = self.world.now;
            let bound = step.hold_for.unwrap_or(limits::PREPARED_FOR).after(now);
            self.call().roll_back_at = Some(bound);
            self.call().paused_to = Some(now);
        }
    }

    pub(super) fn cancel_if_lapsing(&mut self) -> bool {
        self.cancel_for(true)
    }

    /// With every step done, committing frees locks as soon as rolling back would. So only a `hold_for` counts here.
    pub(super) fn cancel_before_confirming(&mut self) -> bool {
        self.cancel_for(false)
    }

    fn cancel_for(&mut self, counts_locks: bool) -> bool {
        let lapsing = self.workflow.lapsing(counts_locks);
        let Some((_, hold)) = lapsing.filter(|(at, _)| *at <= self.world.now) else { return false };
        let name = self.workflow.step(hold).name.clone();
        let entry = &mut self.record(EntryKind::Lapsing, Detail::default()).entry;
        (entry.step, entry.detail.op) = (Some(name), Some(Op::Run));
        self.workflow.state.stop = None;
        self.turn_back();
        true
    }
}
