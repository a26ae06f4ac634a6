//! What the end of a try does to the workflow.

use super::{Edit, Op, Progress, Reply, Response, Stop, Turn, Verdict};
use crate::{
    flow::OnRefusal,
    json::{Json, Object, Path},
    timeline::{Detail, EntryKind},
};

const REPLY_CHARS: usize = 4000;

impl Turn<'_> {
    pub(super) fn take_response(&mut self, response: Response) {
        let Some(call) = self.workflow.current().filter(|_| self.workflow.is_calling()) else { return };
        match (response.verdict(&self.workflow.step(call).refused, call.in_doubt), &response) {
            (Some(verdict), _) => self.fail(verdict, &response),
            (None, Response::Reply(reply)) => self.succeed(reply),
            (None, Response::Fault(..)) => unreachable!("a fault has a verdict"),
        }
    }

    fn succeed(&mut self, reply: &Reply) {
        let call = self.call().clone();
        let kind = if call.op == Op::Undo { EntryKind::Undone } else { EntryKind::Done };
        let excerpt = Some(reply.excerpt(REPLY_CHARS)).filter(|text| !text.is_empty());
        self.record(kind, Detail { status: Some(reply.status), reply: excerpt, ..Detail::default() });

        let json = reply.json();
        if reply.over_limit || json.as_ref().is_some_and(Json::is_too_deep) {
            self.call().unanswered = match call.op {
                Op::Run => self.workflow.fields_from_reply(&call),
                _ => Vec::new(),
            };
            self.end_call(Progress::Done);
            return self.stop(Stop::ReplyTooLarge);
        }
        let mut lacking = Vec::new();
        let edit = match self.workflow.spec(&call).and_then(|spec| spec.save.as_ref()) {
            None => json.filter(|json| call.op == Op::Run && json.is_object()).map(Edit::Merged),
            Some(save) => {
                let mut values = Object::default();
                for (name, path) in save {
                    match json.as_ref().and_then(|json| json.at(path)) {
                        Some(value) => values.insert(name, value),
                        None => lacking.push(name.clone()),
                    }
                }
                Some(Edit::Saved(values.into()))
            }
        };
        if let Some(edit) = edit.filter(|edit| edit.values().as_str() != "{}") {
            self.edit(edit);
        }
        self.end_call(Progress::Done);
        if lacking.is_empty() {
            return self.go_on();
        }
        self.stop(Stop::ReplyLacks(lacking.iter().map(|name| Path::member(name)).collect()));
        self.call().unanswered = lacking;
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
