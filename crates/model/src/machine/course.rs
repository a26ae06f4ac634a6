//! Which call comes next, forward or back.

use super::{Call, Command, Phase, Progress, Stop, Turn, Workflow};
use crate::{
    flow::{Op, Truth},
    machine::{Detail, EntryKind},
    status::Status,
};

impl Workflow {
    /// The forward calls whose undo has not begun, in the order that compensating takes them.
    pub fn to_undo(&self) -> impl Iterator<Item = &Call> {
        // A step in doubt is undone along with the finished ones, though it never reported success.
        self.state.calls.iter().rev().filter(|call| {
            call.op == Op::Run
                && call.may_have_applied()
                && (self.step(call).call(Op::Undo).is_some() || self.step(call).fork.is_some())
                && self.state.call(call.step, Op::Undo).is_none()
        })
    }

    /// The call that rules out compensating: a confirm, or a run with no undo that is done or in doubt.
    pub fn point_of_no_return(&self) -> Option<&Call> {
        let calls = || self.state.calls.iter();
        calls().find(|call| call.op == Op::Confirm).or_else(|| calls().find(|call| self.rules_out_undoing(call)))
    }

    /// Whether the call is a run with no undo that is done or in doubt, or a fork with such a run in a branch.
    pub(super) fn rules_out_undoing(&self, call: &Call) -> bool {
        match &call.fan {
            Some(fan) => !fan.finals.is_empty(),
            None => call.op == Op::Run && call.may_have_applied() && self.step(call).is_irreversible(),
        }
    }

    /// Whether a step's `when` lets it run.
    pub fn applies(&self, step: usize) -> Truth {
        self.flow.steps[step].when.as_ref().map_or(Ok(true), |when| when.holds_for(&self.payload.now()))
    }

    /// Every check, the steps, the confirms, then the waits at the end. A check whose step may not run is left out.
    fn next_forward(&self) -> Option<(usize, Op)> {
        let after_last = |op: Op| self.state.calls.iter().rfind(|call| call.op == op).map_or(0, |call| call.step + 1);
        let (steps, next) = (&self.flow.steps, after_last(Op::Run));
        let is_checked = |&step: &usize| steps[step].call(Op::Check).is_some() && self.applies(step) == Ok(true);
        let check = (after_last(Op::Check)..steps.len()).take_while(|_| next == 0).find(is_checked);
        // Emitted confirms come first, so that they are all in the commit of the decision.
        let is_emitted = |call: &&Call| self.step(call).emits().is_some() && call.progress == Progress::Done;
        let confirm = self.holds().filter(|_| next >= self.flow.trailing_waits()).min_by_key(|call| !is_emitted(call));
        let run = (next < steps.len()).then_some((next, Op::Run));
        check.map(|step| (step, Op::Check)).or(confirm.map(|call| (call.step, Op::Confirm))).or(run)
    }
}

impl Turn<'_> {
    /// Begins the next call, or ends the workflow if there is none.
    pub(super) fn go_on(&mut self) {
        if self.workflow.is_cancelling() {
            return self.turn_back();
        }
        let next = match self.workflow.state.phase {
            Phase::Undoing => self.workflow.to_undo().next().map(|forward| (forward.step, Op::Undo)),
            _ => self.workflow.skipped_in_doubt().map(|step| (step, Op::Undo)).or_else(|| self.workflow.next_forward()),
        };
        let is_going_branch = self.workflow.state.branch.is_some() && self.workflow.state.phase == Phase::Forward;
        if is_going_branch && next.is_none_or(|(_, op)| op == Op::Confirm) {
            return self.rest();
        }
        let (step, op) = match next {
            Some(next) => next,
            None if self.workflow.state.phase == Phase::Undoing => {
                return self.end(Status::Compensated, EntryKind::Compensated);
            }
            None => return self.end(Status::Completed, EntryKind::Completed),
        };
        if op == Op::Confirm && self.workflow.state.phase == Phase::Forward {
            if self.cancel_before_confirming() {
                return;
            }
            self.record(EntryKind::Confirming, Detail::default());
            self.workflow.state.phase = Phase::Confirming;
        }
        let mut call = Call::new(step, op, self.workflow.payload.edits().len(), self.world.now);
        let forward = self.workflow.forward_of(&call).map(|forward| (forward.edits_after, forward.progress));
        call.basis = forward.map_or(call.basis, |(edits, _)| edits);
        self.workflow.state.calls.push(call);
        match (op, forward) {
            (Op::Undo, Some((_, Progress::DoneByHand))) => self.stop(Stop::UndoByHand),
            (Op::Confirm, Some((_, Progress::DoneByHand))) => self.stop(Stop::ConfirmByHand),
            (Op::Undo | Op::Confirm, _) if self.workflow.fan(step).is_some() => {
                (self.call().progress, self.call().started_at) = (Progress::Forked, Some(self.world.now));
            }
            (Op::Confirm, _) => self.emit_confirm(),
            (Op::Run, _) => self.open_step(),
            _ => {}
        }
    }

    /// Skips the current step, or begins its wait or its branches. Otherwise its call is due.
    pub(super) fn open_step(&mut self) {
        let (index, now, flow) = (self.call().step, self.world.now, self.workflow.flow.clone());
        let step = &flow.steps[index];
        let check = self.workflow.state.call(index, Op::Check);
        if step.optional && check.is_some_and(|check| check.progress == Progress::Skipped) {
            self.end_call(Progress::Skipped);
            return self.go_on();
        }
        match (self.workflow.applies(index), &step.wait) {
            (Err(path), _) => self.stop(Stop::Condition(path)),
            (Ok(false), _) => {
                self.record(EntryKind::Skipped, Detail::default());
                self.end_call(Progress::Skipped);
                self.go_on();
            }
            (Ok(true), Some(wait)) => {
                let call = self.call();
                call.progress = Progress::Waiting(wait.within.after(now));
                call.started_at.get_or_insert(now);
                call.failure = None;
                if wait.pending.is_some() {
                    self.begin_pending();
                }
            }
            (Ok(true), None) => step.fork.iter().for_each(|fork| self.open_fork(fork)),
        }
    }

    /// Starts undoing, where there is still a way back.
    pub(super) fn turn_back(&mut self) {
        if !self.workflow.has_way_back() {
            // A cancelled workflow gets here only if a person marks a step with no undo as done, which overrules it.
            self.workflow.state.is_cancelled = false;
            return self.stop(Stop::NoWayBack);
        }
        let failure = self.workflow.failure().cloned();
        self.record(EntryKind::Compensating, Detail { failure, ..Detail::default() });
        self.workflow.state.phase = Phase::Undoing;
        // The undo of a skipped step is the first of the undos now.
        if self.call().op != Op::Undo || !self.call().is_open() {
            self.give_up_call(Progress::GivenUp);
            self.go_on();
        }
    }

    pub(super) fn give_up_call(&mut self, progress: Progress) {
        let Some(call) = self.workflow.current().filter(|call| call.is_open()) else { return };
        if call.op == Op::Run && call.in_doubt {
            self.call().unanswered = self.workflow.owed_by_reply(call, self.world.rules);
        }
        self.end_call(progress);
    }

    pub(super) fn end_call(&mut self, progress: Progress) {
        let (edits, now) = (self.workflow.payload.edits().len(), self.world.now);
        let call = self.call();
        call.progress = progress;
        call.in_doubt &= matches!(progress, Progress::GivenUp | Progress::Skipped);
        call.is_polling = false;
        call.edits_after = edits;
        call.ended_at = Some(now);
        call.deadline = None;
    }

    fn end(&mut self, status: Status, kind: EntryKind) {
        self.dismiss_branches(Command::Confirm);
        self.workflow.state.phase = Phase::Ended(status);
        self.record(kind, Detail::default());
    }

    /// Ends the workflow and its branches as they stand.
    pub(super) fn close(&mut self, actor: String, reason: String) {
        self.dismiss_branches(Command::Close { actor, reason });
        self.give_up_call(Progress::GivenUp);
        self.workflow.state.stop = None;
        self.workflow.state.phase = Phase::Ended(Status::Resolved);
    }
}
