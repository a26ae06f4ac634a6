//! What the end of a try does to the workflow.

use super::{Judgement, Progress, Reply, Response, Stop, Turn, Verdict};
use crate::{
    flow::{OnRefusal, Op, Outcome},
    machine::{Detail, EntryKind},
};

const REPLY_CHARS: usize = 4000;

/// What the timeline keeps of a reply or a signal that was no failure.
pub(super) fn detail_of(reply: &Reply, judgement: &Judgement) -> Detail {
    let excerpt = Some(reply.excerpt(REPLY_CHARS)).filter(|text| !text.is_empty());
    Detail { status: judgement.status, reply: excerpt, rule: judgement.rule.clone(), ..Detail::default() }
}

impl Turn<'_> {
    pub(super) fn take_response(&mut self, response: Response) {
        if !self.workflow.is_calling() {
            return;
        }
        let Some(judgement) = self.workflow.judge_response(&response, self.world) else { return };
        if self.call().is_polling {
            return self.take_poll(&response, &judgement);
        }
        match (judgement.outcome, response.reply()) {
            (Outcome::Done, Some(reply)) => self.succeed(reply, &judgement),
            (Outcome::Pending, Some(reply)) => self.take_as_pending(reply, &judgement),
            (Outcome::Stuck, _) => self.ask_a_person(Stop::Unclear, &response, &judgement),
            (outcome, reply) => {
                // A plain refusal may come from a layer in front of the service's idempotency check.
                let is_explicit_refusal = outcome == Outcome::Refused && judgement.is_explicit;
                self.fail(&response, &judgement, is_explicit_refusal || reply.is_some_and(|reply| reply.is_final));
            }
        }
    }

    pub(super) fn succeed(&mut self, reply: &Reply, judgement: &Judgement) {
        let call = self.call().clone();
        let was_done = self.workflow.forward_of(&call).is_some_and(|forward| forward.progress == Progress::Done);
        if call.op == Op::Undo && reply.nothing_to_undo && was_done {
            return self.find_nothing_to_undo();
        }
        let kind = if call.op == Op::Undo { EntryKind::Undone } else { EntryKind::Done };
        self.record(kind, detail_of(reply, judgement));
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
        self.end_pending();
        let call = self.call();
        call.progress = Progress::Due(now);
        call.in_doubt = false;
        call.key_spent = true;
        self.stop(Stop::NothingToUndo);
    }

    /// Stops at a reply that the flow cannot go on from.
    pub(super) fn ask_a_person(&mut self, stop: Stop, response: &Response, judgement: &Judgement) {
        let now = self.world.now;
        let call = self.call();
        call.failure = Some(judgement.failure(response, now));
        if call.waits_until().is_none() {
            call.progress = Progress::Due(now);
            call.in_doubt |= judgement.verdict == Verdict::Unknown;
            call.key_spent = !call.in_doubt;
        }
        self.stop(stop);
    }

    /// With `lifts_doubt`, the answer is known to be the last word on the call's key.
    pub(super) fn fail(&mut self, response: &Response, judgement: &Judgement, lifts_doubt: bool) {
        let (now, verdict) = (self.world.now, judgement.verdict);
        let failure = judgement.failure(response, now);
        self.end_pending();
        let call = self.call();
        let is_first = call.failure.replace(failure.clone()).is_none();
        call.progress = Progress::Due(now);
        match verdict {
            Verdict::Unknown => call.in_doubt = true,
            Verdict::NotApplied if !lifts_doubt && judgement.rule.is_none() => {}
            Verdict::Refused | Verdict::NotApplied => {
                call.in_doubt &= !lifts_doubt;
                // Under the same key the service would replay its stored answer for ever.
                call.key_spent = !call.in_doubt;
            }
        }
        let (step, op) = (call.step, call.op);
        if is_first {
            self.record(EntryKind::Failed, Detail { failure: Some(failure), ..Detail::default() });
        }
        self.plan_look_up();
        let step = &self.workflow.flow.steps[step];
        match (verdict, op, step.on_refusal) {
            (Verdict::Refused, Op::Undo, _) => self.stop(Stop::UndoRefused),
            (Verdict::Refused, Op::Confirm, _) => self.stop(Stop::ConfirmRefused),
            (Verdict::Refused, Op::Check, _) | (Verdict::Refused, Op::Run, OnRefusal::Undo) => match step.optional {
                true => self.go_without_step(),
                false => self.turn_back(),
            },
            _ => self.schedule_retry(response.reply().and_then(|reply| reply.retry_after)),
        }
    }
}
