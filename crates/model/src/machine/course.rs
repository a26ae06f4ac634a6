//! Which call comes next, forward or back.

use super::{Call, Op, Phase, Progress, Stop, Turn, Workflow};
use crate::{
    json::Path,
    status::Status,
    timeline::{Detail, EntryKind},
};

impl Workflow {
    /// The forward calls whose undo has not begun, in the order that compensating takes them.
    pub fn to_undo(&self) -> impl Iterator<Item = &Call> {
        // A step in doubt is undone along with the finished ones, though it never reported success.
        self.state.calls.iter().rev().filter(|call| {
            call.op == Op::Run
                && call.may_have_applied()
                && self.step(call).call(Op::Undo).is_some()
                && self.state.call(call.step, Op::Undo).is_none()
        })
    }

    /// The call that rules out compensating: one with no undo that is done or in doubt.
    pub fn point_of_no_return(&self) -> Option<&Call> {
        self.state.calls.iter().find(|call| call.may_have_applied() && self.step(call).is_irreversible())
    }

    /// The payload fields that a reply to this call would have set.
    pub(super) fn fields_from_reply(&self, call: &Call) -> Vec<String> {
        let step = self.step(call);
        if step.run.save.is_some() {
            return step.run.saved_names().map(str::to_owned).collect();
        }
        // With no `save` any field could have come. One that an earlier reply brought, such as `id`, is the kind that
        // this reply would have replaced, and must not send this step's undo to the earlier step's record.
        let read_by_undo = step.call(Op::Undo).into_iter().flat_map(|undo| undo.reads()).filter_map(Path::root);
        read_by_undo.filter(|name| self.payload.came_by_merge(name)).map(str::to_owned).collect()
    }
}

impl Turn<'_> {
    /// Begins the next call, or ends the workflow if there is none.
    pub(super) fn go_on(&mut self) {
        let (workflow, now) = (&self.workflow, self.world.now);
        if workflow.state.phase == Phase::Undoing {
            let Some(forward) = workflow.to_undo().next() else {
                return self.end(Status::Compensated, EntryKind::Compensated);
            };
            let (undo, by_hand) =
                (Call::new(forward.step, Op::Undo, forward.edits_after, now), forward.progress == Progress::DoneByHand);
            self.workflow.state.calls.push(undo);
            if by_hand {
                self.stop(Stop::UndoByHand);
            }
        } else {
            let next = workflow.state.calls.last().map_or(0, |call| call.step + 1);
            if next == workflow.flow.steps.len() {
                return self.end(Status::Completed, EntryKind::Completed);
            }
            let call = Call::new(next, Op::Run, workflow.payload.edits().len(), now);
            self.workflow.state.calls.push(call);
        }
    }

    /// Starts undoing, where there is still a way back.
    pub(super) fn turn_back(&mut self) {
        if self.workflow.point_of_no_return().is_some() {
            return self.stop(Stop::NoWayBack);
        }
        let failure = self.workflow.failure().cloned();
        self.record(EntryKind::Compensating, Detail { failure, ..Detail::default() });
        self.give_up_call();
        self.workflow.state.phase = Phase::Undoing;
        self.go_on();
    }

    pub(super) fn give_up_call(&mut self) {
        let Some(call) = self.workflow.current().filter(|call| call.is_open()) else { return };
        if call.op == Op::Run && call.in_doubt {
            self.call().unanswered = self.workflow.fields_from_reply(call);
        }
        self.end_call(Progress::GivenUp);
    }

    pub(super) fn end_call(&mut self, progress: Progress) {
        let (edits, now) = (self.workflow.payload.edits().len(), self.world.now);
        let call = self.call();
        call.progress = progress;
        call.in_doubt &= progress == Progress::GivenUp;
        call.edits_after = edits;
        call.ended_at = Some(now);
        call.deadline = None;
    }

    fn end(&mut self, status: Status, kind: EntryKind) {
        self.workflow.state.phase = Phase::Ended(status);
        self.record(kind, Detail::default());
    }
}
