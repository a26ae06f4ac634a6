//! What the end of a try does to the workflow.

use super::{Op, Progress, Reply, Response, Stop, Turn, Verdict};
use crate::{
    flow::OnRefusal,
    timeline::{Detail, EntryKind},
};

const REPLY_CHARS: usize = 4000;

impl Turn<'_> {
    pub(super) fn take_response(&mut self, response: Response) {
        let Some(call) = self.workflow.current().filter(|_| self.workflow.is_calling()) else { return };
        match (response.verdict(&self.workflow.step(call).refused, call.in_doubt, self.world.rules), &response) {
            (Some(verdict), _) => self.fail(verdict, &response),
            (None, Response::Reply(reply)) => self.succeed(reply),
            (None, Response::Fault(..)) => unreachable!("a fault has a verdict"),
        }
    }

    fn succeed(&mut self, reply: &Reply) {
        let call = self.call().clone();
        let was_done = self.workflow.forward_of(&call).is_some_and(|forward| forward.progress == Progress::Done);
        if call.op == Op::Undo && reply.nothing_to_undo && was_done {
            return self.find_nothing_to_undo();
        }
        let kind = if call.op == Op::Undo { EntryKind::Undone } else { EntryKind::Done };
        let excerpt = Some(reply.excerpt(REPLY_CHARS)).filter(|text| !text.is_empty());
        self.record(kind, Detail { status: Some(reply.status), reply: excerpt, ..Detail::default() });
        self.bound_locks();
        match reply.json() {
            _ if reply.over_limit => self.finish_unread(),
            Some(json) if json.is_too_deep() => self.finish_unread(),
            json => self.finish_with(json.as_ref()),
        }
    }

    /// The service has lost its record of a step that we saw succeed, so the effect stands.
    fn find_nothing_to_undo(&mut self) {
        let now = self.world.now;
        let call = self.call();
        call.progress = Progress::Due(now);
        call.in_doubt = false;
        call.key_spent = true;
        self.stop(Stop::NothingToUndo);
    }

    fn fail(&mut self, verdict: Verdict, response: &Response) {
        let now = self.world.now;
        let (is_final, retry_after) = match response {
            Response::Reply(reply) => (reply.is_final, reply.retry_after),
            Response::Fault(..) => (false, None),
        };
        let failure = response.failure(verdict, now);
        let call = self.call();
        let is_first = call.failure.replace(failure.clone()).is_none();
        call.progress = Progress::Due(now);
        match verdict {
            Verdict::Unknown => call.in_doubt = true,
            Verdict::NotApplied if !is_final => {}
            Verdict::Refused | Verdict::NotApplied => {
                // A plain refusal may come from a layer in front of the service's idempotency check.
                call.in_doubt &= !is_final;
                // Under the same key the service would replay its stored refusal for ever.
                call.key_spent = !call.in_doubt;
            }
        }
        let (step, op) = (call.step, call.op);
        if is_first {
            self.record(EntryKind::Failed, Detail { failure: Some(failure), ..Detail::default() });
        }
        match (verdict, op, self.workflow.flow.steps[step].on_refusal) {
            (Verdict::Refused, Op::Undo, _) => self.stop(Stop::UndoRefused),
            (Verdict::Refused, Op::Confirm, _) => self.stop(Stop::ConfirmRefused),
            (Verdict::Refused, Op::Check, _) | (Verdict::Refused, Op::Run, OnRefusal::Undo) => self.turn_back(),
            _ => self.schedule_retry(retry_after),
        }
    }
}
