//! What replies mean to the flow, and the refusals and signals that a rehearsal makes up.

use std::time::Duration;

use model::{
    flow::Outcome as Says,
    json::Json,
    machine::{Fault, Input, Reply, Response, Signal},
};
use store::Result;

use super::{ACTOR, BETWEEN_TRIES, Play, world};
use crate::rehearse::examples::reply_for;

/// How long a pending call is polled for, in real time.
const POLL_FOR: Duration = Duration::from_secs(30);

impl Play<'_> {
    pub(super) fn meaning_of(&self, response: &Response) -> Option<Says> {
        self.workflow.judge_response(response, world(self.rehearsal, self.now)).map(|judgement| judgement.outcome)
    }

    /// Whether the flow takes this response to its current call as done, or as pending.
    pub(super) fn is_taken(&self, response: &Response) -> bool {
        matches!(self.meaning_of(response), Some(Says::Done | Says::Pending))
    }

    /// A reply made up from each rule of the current call and its service that says this.
    fn examples(&self, says: Says, status: u16, body: &Json) -> Vec<Reply> {
        let (step, op, _) = self.position();
        let described = &self.workflow.flow.steps[step];
        let service = described.call(op).and_then(|call| self.rehearsal.replies.get(call.service()?));
        let rules = described.replies(op).iter().chain(service.into_iter().flatten());
        rules.filter(|rule| rule.then == says).map(|rule| reply_for(rule, status, body.clone())).collect()
    }

    /// A reply that refuses the current call. Where nothing does, the service is away instead.
    pub(super) fn refusal(&self) -> Response {
        let statuses = &self.workflow.flow.steps[self.position().0].refused;
        let plain = statuses.iter().map(|&status| Reply { status, is_final: true, ..Reply::default() });
        let replies = self.examples(Says::Refused, 200, &Json::empty_object()).into_iter().chain(plain);
        let refusal = replies.map(Response::Reply).find(|reply| self.meaning_of(reply) == Some(Says::Refused));
        refusal.unwrap_or(Response::Fault(Fault::NoConnection, String::new()))
    }

    /// Ends a wait or a pending call: by a signal that says yes, or else by real polls.
    pub(super) async fn hear_answer(&mut self) -> Result<()> {
        let ((step, op, name), began) = (self.position(), std::time::Instant::now());
        let is_waiting =
            |play: &Self| play.workflow.waits_until().is_some() && play.position() == (step, op, name.clone());
        self.is_injected = std::mem::take(&mut self.withholds_answer);
        let has_poll = self.workflow.current().is_some_and(|call| call.is_polling);
        if let Some(signal) = self.yes().filter(|_| !self.is_injected) {
            return self.give(Input::Signal(signal)).map(drop);
        }
        while has_poll && !self.is_injected && is_waiting(self) && began.elapsed() < POLL_FOR {
            self.now = self.workflow.due().map_or(self.now, |due| due.at.max(self.now));
            if let Some(request) = self.give(Input::Due)? {
                tokio::time::sleep(BETWEEN_TRIES).await;
                let response = self.send(&request).await?;
                self.give(Input::Response(response))?;
            }
        }
        if is_waiting(self) && !self.is_injected {
            self.findings.push(format!("{name} was still pending when the rehearsal stopped waiting"));
        }
        while is_waiting(self) {
            self.now = self.workflow.waits_until().map_or(self.now, |until| until.max(self.now));
            if self.give(Input::Due)?.is_some() {
                self.give(Input::Response(Response::Fault(Fault::TimedOut, String::new())))?;
            }
        }
        Ok(())
    }

    /// A signal that ends what is waiting as done. It has what that saves: the payload's value of the same name, or
    /// else a stand-in.
    fn yes(&self) -> Option<Signal> {
        let (name, (step, op, _)) = (self.workflow.awaited()?, self.position());
        let saves = self.workflow.flow.steps[step].save(op).into_iter().flatten();
        let plain = saves.fold(Json::empty_object(), |body, (name, path)| {
            let value = self.workflow.payload.now().field(name).unwrap_or_else(|| Json::of(&ACTOR));
            body.with(path.segments(), value)
        });
        let fitted = self.examples(Says::Done, 200, &plain).into_iter();
        let mut bodies = fitted.filter_map(|reply| serde_json::from_slice::<Json>(&reply.body).ok()).chain([plain]);
        let world = world(self.rehearsal, self.now);
        let body = bodies.find(|body| self.workflow.meaning_of_signal(name, body, world) == Some(Says::Done))?;
        let number = self.workflow.current()?.next_signal;
        Some(Signal { name: name.to_owned(), number, actor: ACTOR.to_owned(), body, reason: None })
    }
}
