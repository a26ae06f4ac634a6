//! Calls whose answer comes later, and the polls that ask for it.
//!
//! A pending call is never sent again. Its polls change only its times, so they add nothing to the timeline.

use std::time::Duration;

use super::{Call, Judgement, PendingTimes, Progress, Reply, Response, Stop, Turn, Workflow, replies::detail_of};
use crate::{
    flow::{CallSpec, OnRefusal, Operand, Outcome},
    machine::EntryKind,
    time::{Span, Time},
};

impl Workflow {
    /// The flow's description of what this call sends next: its poll, or itself. `None` while it only waits.
    pub(super) fn spec_due(&self, call: &Call) -> Option<&CallSpec> {
        match call.progress {
            Progress::Waiting(_) => None,
            _ if call.is_polling => self.step(call).poll(call.op),
            _ => self.spec(call),
        }
    }

    /// The service that this call asks next. `None` if it needs none, or if something else runs the workflow.
    pub fn service_due(&self, call: &Call) -> Option<&str> {
        self.spec_due(call).filter(|_| !self.is_watched())?.service()
    }
}

impl Turn<'_> {
    pub(super) fn take_as_pending(&mut self, reply: &Reply, judgement: &Judgement) {
        let call = self.call().clone();
        if self.workflow.step(&call).pending(call.op).is_none() {
            return self.ask_a_person(Stop::NoPending, &Response::Reply(reply.clone()), judgement);
        }
        self.record(EntryKind::Pending, detail_of(reply, judgement));
        if let Some(answer) = reply.json().filter(|json| !reply.over_limit && !json.is_too_deep()) {
            self.save_early(&answer);
        }
        self.call().in_doubt = true;
        self.begin_pending();
    }

    /// Gives the current call the whole of its `within`.
    pub(super) fn begin_pending(&mut self) {
        let (call, now) = (self.call().clone(), self.world.now);
        let until = self.workflow.step(&call).within(call.op).map_or(now, |within| within.after(now));
        let call = self.call();
        call.pending = Some(PendingTimes { since: call.pending.map_or(now, |pending| pending.since), until });
        call.failure = None;
        self.schedule_poll(None);
    }

    /// The answer has come, and it is not a success.
    pub(super) fn end_pending(&mut self) {
        let now = self.world.now;
        let call = self.call();
        call.is_polling = false;
        if let Some(pending) = call.pending.take() {
            call.waited_ms += (now - pending.since).num_milliseconds();
        }
    }

    /// The last poll falls on the deadline, so that an answer which came just in time counts.
    fn schedule_poll(&mut self, retry_after: Option<Duration>) {
        let (call, now) = (self.call().clone(), self.world.now);
        let step = self.workflow.step(&call);
        let Some((settings, until)) = step.pending(call.op).zip(call.pending.map(|it| it.until)) else { return };
        let earliest: Time = Span::from(retry_after.unwrap_or_default()).after(now);
        let next_poll = match self.workflow.poll_request(&call) {
            Ok(_) if now < until && earliest <= until => Some(settings.every().after(now).clamp(earliest, until)),
            // With nothing else to hear from, it is stuck at once for want of the values.
            Err(_) if step.signal(call.op).is_none() => Some(now),
            _ => None,
        };
        let call = self.call();
        call.is_polling = next_poll.is_some();
        call.progress = next_poll.map_or(Progress::Waiting(until), Progress::Due);
    }

    /// A call in doubt is looked up before each further try, where its poll can be built.
    pub(super) fn plan_look_up(&mut self) {
        let call = self.call().clone();
        self.call().is_polling = call.in_doubt && self.workflow.poll_request(&call).is_ok();
    }

    pub(super) fn send_poll(&mut self) {
        let call = self.call().clone();
        match self.workflow.poll_request(&call) {
            Ok(request) => {
                self.request = Some(request);
                *self.call() =
                    Call { progress: Progress::InFlight, polls: call.polls + 1, unserved_since: None, ..call };
            }
            Err(missing) if call.is_pending() && !missing.is_empty() => self.stop(Stop::Needs(missing)),
            // It was moved to a version that has another poll, or none.
            Err(_) if call.is_pending() => self.schedule_poll(None),
            Err(_) => self.call().is_polling = false,
        }
    }

    pub(super) fn take_poll(&mut self, response: &Response, judgement: &Judgement) {
        let now = self.world.now;
        self.call().progress = Progress::Due(now);
        let is_pending = self.call().is_pending();
        match (judgement.outcome, response.reply()) {
            (Outcome::Done, Some(reply)) => self.succeed(reply, judgement),
            (Outcome::Pending, Some(reply)) if !is_pending => self.take_as_pending(reply, judgement),
            // A look-up that says no may speak of an earlier key, or have overtaken the try. So that goes out again.
            _ if !is_pending => self.call().is_polling = false,
            (Outcome::Stuck, Some(reply)) if self.is_about_the_call(reply, judgement) => {
                self.ask_a_person(Stop::Unclear, response, judgement)
            }
            (Outcome::Refused | Outcome::Retry, Some(reply))
                if self.is_about_the_call(reply, judgement) && self.ends_on(judgement) =>
            {
                self.call().failure = None;
                self.fail(response, judgement, judgement.is_explicit);
            }
            (outcome, reply) => {
                self.call().failure = (outcome != Outcome::Pending).then(|| judgement.failure(response, now));
                self.schedule_poll(reply.and_then(|reply| reply.retry_after));
            }
        }
    }

    /// Whether an answer that says no ends what is waiting for it. A wait has no further try, so it goes on waiting
    /// unless it is refused for good.
    pub(super) fn ends_on(&mut self, judgement: &Judgement) -> bool {
        let index = self.call().step;
        let step = &self.workflow.flow.steps[index];
        step.wait.is_none() || (judgement.outcome == Outcome::Refused && step.on_refusal == OnRefusal::Undo)
    }

    /// Whether a poll's reply that is no success speaks of the call, rather than of the poll's own trouble.
    fn is_about_the_call(&self, reply: &Reply, judgement: &Judgement) -> bool {
        let (body, rule) = (reply.json(), judgement.rule.as_ref());
        match (reply.status, judgement.outcome) {
            // "Busy, try again" is said to polls too, and a new key would then pay twice.
            (200..300, Outcome::Retry) => {
                let call = self.workflow.current().zip(body);
                call.is_some_and(|(call, body)| self.workflow.names_call(call, &body) == Some(true))
            }
            // What fits no rule and is not even JSON is a page that says the service is away.
            (200..300, _) => rule.is_some() || body.is_some() || reply.over_limit,
            (429, _) | (_, Outcome::Retry) => false,
            (400..500, _) => {
                let own = rule.filter(|rule| rule.service.is_none()).and_then(|rule| rule.condition.as_ref());
                own.is_some_and(|condition| condition.operands().contains(&&Operand::Status))
            }
            _ => false,
        }
    }
}
