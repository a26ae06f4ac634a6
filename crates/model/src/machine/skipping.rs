//! Going on without a step that has begun. One that may have had its effect is undone first.

use super::{Phase, Progress, Turn, Workflow};
use crate::{
    flow::Op,
    machine::{Detail, EntryKind},
};

impl Workflow {
    /// Whether the current call is the check or the run of an optional step.
    pub fn may_go_without_step(&self) -> bool {
        let is_forward = self.state.phase != Phase::Undoing;
        let call = self.current().filter(|call| call.is_open() && matches!(call.op, Op::Check | Op::Run));
        is_forward && call.is_some_and(|call| self.step(call).optional)
    }

    /// The step that was just skipped, if it must be undone before the next begins.
    pub(super) fn skipped_in_doubt(&self) -> Option<usize> {
        let last = self.state.calls.last().filter(|call| call.progress == Progress::Skipped && call.in_doubt)?;
        (last.op == Op::Run && self.step(last).call(Op::Undo).is_some()).then_some(last.step)
    }
}

impl Turn<'_> {
    /// Skips the current step, which is optional.
    pub(super) fn go_without_step(&mut self) {
        let failure = self.workflow.failure().cloned();
        self.record(EntryKind::Skipped, Detail { failure, is_optional: true, ..Detail::default() });
        self.give_up_call(Progress::Skipped);
        self.go_on();
    }

    /// Skips the current step, whose `when` the last fix has made false. Its undo is built without that fix.
    pub(super) fn skip_after_fix(&mut self) {
        self.record(EntryKind::Skipped, Detail::default());
        self.give_up_call(Progress::Skipped);
        self.call().edits_after -= 1;
        self.go_on();
    }
}
