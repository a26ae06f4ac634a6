//! One scenario on the state machine. The rehearsal is its clock, and the operator who gets it out of being stuck.

mod answers;
mod turns;

use std::time::Duration;

use config::usual_keys_last;
use model::{
    action::{Action, ActionRequest},
    flow::{Endpoint, Op, Outcome as Says},
    ids::WorkflowId,
    json::{Json, Path},
    machine::{
        self, Decision, Family, Fault, Input, Reply, Request, Response, Rules, Stop, Workflow, World, suggested_save,
    },
    status::Status,
    text::clip,
    time::Time,
};
use store::{Error, Result, Trace};
use uuid::Uuid;

use super::{
    Outcome, Rehearsal,
    scenario::{Injected, Scenario},
};

const ACTOR: &str = "rehearsal";
/// Of a call that fails by itself.
const TRIES: u32 = 3;
const BETWEEN_TRIES: Duration = Duration::from_millis(300);

struct Play<'a> {
    rehearsal: &'a Rehearsal,
    family: Family,
    /// The member of the family whose turn it is.
    workflow: Workflow,
    /// The reply that a branch has yet to be given.
    in_flight: Option<(WorkflowId, Response)>,
    now: Time,
    faults: Vec<(usize, Op, Injected)>,
    /// The current call is to get no answer, if it is pending.
    withholds_answer: bool,
    sends_twice: bool,
    /// An injected fault is the reason for whatever is wrong with the current call.
    is_injected: bool,
    overtaken: Option<(WorkflowId, usize, Request)>,
    /// The payload as a reply that was made to be lost would have left it.
    lost: Option<Json>,
    findings: Vec<String>,
    not_tried: Option<String>,
}

pub(super) async fn play(rehearsal: &Rehearsal, scenario: &Scenario, payload: Json) -> Result<Outcome> {
    let now = chrono::Utc::now();
    let id = WorkflowId(Uuid::now_v7());
    // Each scenario has a key of its own, or the services would replay their answers to the first.
    let Decision { workflow, posts, .. } =
        machine::start(id, rehearsal.flow.clone(), &id.to_string(), payload, ACTOR, world(rehearsal, now));
    let mut family = Family::default();
    family.store(workflow.clone(), posts, now);
    let (faults, sends_twice) = (scenario.faults.clone(), scenario.sends_twice);
    let mut play = Play {
        rehearsal,
        family,
        workflow,
        in_flight: None,
        now,
        faults,
        sends_twice,
        is_injected: false,
        withholds_answer: false,
        overtaken: None,
        lost: None,
        findings: Vec::new(),
        not_tried: None,
    };
    while play.take_turns()? {
        match play.workflow.state.stop.clone() {
            Some(stop) => play.rescue(stop)?,
            None => play.advance().await?,
        }
    }
    if let Some(verify) = rehearsal.verify.as_ref().filter(|_| play.workflow.status() == Status::Compensated) {
        play.verify(verify).await?;
    }
    let unreached = (!play.faults.is_empty()).then(|| "with this payload the workflow does not get there".to_owned());
    Ok(match (play.findings.is_empty(), play.not_tried.or(unreached)) {
        (false, _) => Outcome::Finding(play.findings.join("; ")),
        (true, Some(why)) => Outcome::NotTried(why),
        (true, None) => Outcome::Passed,
    })
}

fn world(rehearsal: &Rehearsal, now: Time) -> World<'_> {
    World { now, keys_last: &|_| usual_keys_last(), replies: &rehearsal.replies, rules: Rules::CURRENT }
}

fn is_success(response: &Response) -> bool {
    matches!(response, Response::Reply(Reply { status: 200..=299, .. }))
}

fn said(response: &Response) -> String {
    match response {
        Response::Reply(reply) => {
            format!("{} {}", reply.status, clip(&String::from_utf8_lossy(&reply.body), 200)).trim_end().to_owned()
        }
        Response::Fault(_, cause) => format!("nothing ({cause})"),
    }
}

impl Play<'_> {
    fn decide(&self, input: Input) -> Result<Decision> {
        Ok(machine::decide(&self.workflow, input, world(self.rehearsal, self.now))?)
    }

    fn give(&mut self, input: Input) -> Result<Option<Request>> {
        let Decision { workflow, request, posts, .. } = self.decide(input)?;
        self.family.store(workflow.clone(), posts, self.now);
        self.workflow = workflow;
        Ok(request)
    }

    fn act(&mut self, action: Action, patch: Option<Json>) -> Result<()> {
        let past_keys = self.workflow.state.stop == Some(Stop::KeysForgotten);
        let revision = self.workflow.state.revision;
        let request = ActionRequest { patch, past_keys, ..ActionRequest::new(action, ACTOR, revision) };
        self.give(Input::Action { actor: ACTOR.to_owned(), request, flow: None }).map(drop)
    }

    /// The current call's step, its operation, and what to call it.
    fn position(&self) -> (usize, Op, String) {
        let (step, op) = self.workflow.current().map(|call| (call.step, call.op)).unwrap_or_default();
        let described = &self.workflow.flow.steps[step];
        (step, op, format!("the {} of {}", described.kind.key(op), described.name))
    }

    async fn send(&self, request: &Request) -> Result<Response> {
        let permit = self.rehearsal.services.permit(&request.service, true);
        let permit =
            permit.ok_or_else(|| Error::Internal(format!("The service {} is not declared.", request.service)))?;
        Ok(permit.call(request.clone(), self.workflow.id, Trace::new(None, self.workflow.id), chrono::Utc::now()).await)
    }

    async fn advance(&mut self) -> Result<()> {
        let ((step, op, _), leaf) = (self.position(), self.leaf().filter(|_| !self.workflow.is_resting()));
        let fault = self.faults.iter().position(|fault| (Some(fault.0), fault.1) == (leaf, op));
        let fault = fault.map(|index| self.faults.remove(index).2);
        if self.workflow.waits_until().is_some() {
            self.withholds_answer |= fault.is_some();
            return self.hear_answer().await;
        }
        self.is_injected = fault.is_some();
        self.now = self.workflow.due().map_or(self.now, |due| due.at.max(self.now));
        let is_look_up = self.workflow.current().is_some_and(|call| call.is_polling);
        let Some(request) = self.give(Input::Due)? else {
            // A message is not sent, so all that can befall it is that no answer comes.
            self.withholds_answer = fault.is_some() && self.workflow.waits_until().is_some();
            if fault.is_some() && !self.withholds_answer && self.workflow.state.stop.is_none() {
                self.not_tried = Some("a message that waits for no answer cannot fail".to_owned());
            }
            return Ok(());
        };
        if is_look_up {
            self.faults.extend(leaf.zip(fault).map(|(leaf, fault)| (leaf, op, fault)));
            let response = self.send(&request).await?;
            return self.give(Input::Response(response)).map(drop);
        }
        let hold_for = self.workflow.flow.steps[step].hold_for;
        let timed_out = Response::Fault(Fault::TimedOut, String::new());
        let response = match fault {
            Some(Injected::Refusal) => self.refusal(),
            Some(Injected::Overtaken) => {
                self.overtaken = Some((self.workflow.id, step, request));
                timed_out
            }
            Some(Injected::LostReply) => {
                let response = self.call(&request).await?;
                self.lost = Some(self.decide(Input::Response(response))?.workflow.payload.current().clone());
                timed_out
            }
            Some(Injected::InFlight) => {
                self.in_flight = Some((self.workflow.id, self.call(&request).await?));
                return Ok(());
            }
            Some(Injected::Lapse | Injected::NoAnswer) | None => self.call(&request).await?,
        };
        if let Some(hold_for) = hold_for.filter(|_| fault == Some(Injected::Lapse)) {
            self.now = hold_for.after(self.now);
        }
        let has_failed = !self.is_taken(&response);
        if fault == Some(Injected::NoAnswer) {
            self.withholds_answer = self.meaning_of(&response) == Some(Says::Pending);
            self.not_tried = (!self.withholds_answer).then(|| "with this payload the call is not pending".to_owned());
        }
        self.give(Input::Response(response))?;
        // The call has failed for good, so rather than wait for its deadline the operator steps in.
        if has_failed && self.workflow.failure().is_some() && self.workflow.state.stop.is_none() {
            self.act(Action::Pause, None)?;
        }
        Ok(())
    }

    /// A real call, with whatever the scenario adds to it.
    async fn call(&mut self, request: &Request) -> Result<Response> {
        let (step, op, name) = self.position();
        let mut response = self.send(request).await?;
        for _ in 1..TRIES {
            if matches!(response, Response::Reply(Reply { status: ..500, retry_after: None, .. })) {
                break;
            }
            tokio::time::sleep(BETWEEN_TRIES).await;
            response = self.send(request).await?;
        }
        let overtaken = self.overtaken.take_if(|(id, late, _)| (*id, *late, Op::Undo) == (self.workflow.id, step, op));
        if !self.is_taken(&response) {
            let circumstance = if overtaken.is_some() { " with nothing to undo" } else { "" };
            self.findings.push(format!("{name} answered {}{circumstance}", said(&response)));
            self.is_injected = false;
        } else if let Some((.., late)) = overtaken {
            // A service may also answer 2xx and do nothing, which only `verify` can tell.
            if is_success(&self.send(&late).await?) && self.rehearsal.verify.is_none() {
                self.findings.push(format!(
                    "{} was accepted after {name}; if it had no effect, show that with --verify",
                    late.step
                ));
            }
        } else if self.sends_twice {
            let again = self.send(request).await?;
            let payload_after = |response: &Response| {
                Ok::<_, Error>(self.decide(Input::Response(response.clone()))?.workflow.payload.current().clone())
            };
            if !self.is_taken(&again) || payload_after(&again)? != payload_after(&response)? {
                self.findings.push(format!(
                    "{name} answered {}, and under the same key {}",
                    said(&response),
                    said(&again)
                ));
            }
        }
        Ok(response)
    }

    fn rescue(&mut self, stop: Stop) -> Result<()> {
        let ((_, op, name), can_undo) = (self.position(), self.workflow.allows(Action::Compensate).is_ok());
        let listed = |paths: &[Path]| paths.iter().map(Path::to_string).collect::<Vec<_>>().join(", ");
        let was_injected = std::mem::take(&mut self.is_injected);
        match &stop {
            Stop::Needs(paths) if op == Op::Undo && self.overtaken.take().is_some() => {
                self.not_tried = Some(format!("{name} needs {} from its call's reply", listed(paths)));
                return self.act(Action::MarkDone, None).or_else(|_| self.give_up());
            }
            Stop::Needs(_) if op == Op::Undo && self.lost.is_some() => {
                let values = self.lost.take();
                return self.act(Action::Retry, values);
            }
            Stop::Needs(paths) => self.findings.push(format!("{name} cannot be made without {}", listed(paths))),
            Stop::ReplyLacks(paths) => self.findings.push(format!("{name} was answered without {}", listed(paths))),
            Stop::UndoNeeds(paths) => self.findings.push(format!(
                "{name} could not be undone or confirmed without {}; add `{}`",
                listed(paths),
                suggested_save(paths)
            )),
            Stop::Condition(path) => self.findings.push(format!("{path} is neither true nor false")),
            Stop::NoList(path) => self.findings.push(format!("{path} is no list of up to 1,000 items")),
            Stop::KeysForgotten => return self.act(Action::Retry, None),
            _ if was_injected && self.workflow.allows(Action::Skip).is_ok() => return self.act(Action::Skip, None),
            _ if was_injected => return self.act(if can_undo { Action::Compensate } else { Action::Retry }, None),
            _ if self.findings.is_empty() => self.findings.push(format!("{name} is stuck ({})", <&str>::from(&stop))),
            _ => {}
        }
        if can_undo { self.act(Action::Compensate, None) } else { self.give_up() }
    }

    /// Closes the whole workflow as it stands.
    fn give_up(&mut self) -> Result<()> {
        self.workflow = self.family.members[&self.workflow.root()].clone();
        if self.workflow.status() != Status::Stuck {
            self.act(Action::Pause, None)?;
        }
        self.act(Action::Resolve, None)
    }

    async fn verify(&mut self, endpoint: &Endpoint) -> Result<()> {
        let payload = self.workflow.payload.current();
        let Ok(target) = endpoint.fill(payload) else {
            self.findings.push(format!("the payload lacks a value that {endpoint} needs"));
            return Ok(());
        };
        let request = Request {
            service: endpoint.service.clone(),
            method: endpoint.method.clone(),
            body: (endpoint.method != http::Method::GET).then(|| payload.clone()),
            step: "verify".to_owned(),
            key: Uuid::new_v4(),
            forward_key: None,
            headers: Vec::new(),
            reads_headers: Vec::new(),
            timeout: Duration::from_secs(30),
            target,
        };
        let response = self.send(&request).await?;
        self.findings.extend((!is_success(&response)).then(|| format!("verify answered {}", said(&response))));
        Ok(())
    }
}
