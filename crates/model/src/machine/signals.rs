//! Signals, which end a wait or answer a pending call. The store keeps each until the workflow can take it.

use serde::{Deserialize, Serialize};

use super::{
    Call, Judgement, Phase, Progress, Stop, Turn, Workflow, World, judging::as_response, replies::detail_of,
    state::is_default, subjects::About,
};
use crate::{
    flow::{Op, Outcome},
    json::Json,
    machine::{Detail, EntryKind},
    status::Status,
};

/// A named message to a workflow, for the wait or the call that it answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signal {
    pub name: String,
    /// How many of its name came before it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub number: u32,
    pub actor: String,
    pub body: Json,
    /// Why a member of staff sent it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// What becomes of a signal, as its workflow now stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignalFate {
    /// The workflow would take it now.
    Awaited,
    /// The workflow may take it later.
    Early,
    /// It was taken, or it says nothing new.
    Spent,
    /// It may tell of an effect, but the workflow was undone or closed. That needs a person.
    Unused,
    /// It disagrees with how its step ended, or tells of a second effect. That needs a person.
    Contrary,
}

impl Workflow {
    /// The name of the signal that the current call would listen to.
    pub fn awaited(&self) -> Option<&str> {
        let call = self.current().filter(|call| call.is_open() && self.state.stop.is_none())?;
        self.step(call).signal(call.op).filter(|_| call.waits_until().is_some() || call.tries > 0)
    }

    /// Whether any signal could change it now, so that the inbox is worth reading before its next call.
    pub fn listens(&self) -> bool {
        let may_be_taken_back = |call: &Call| call.is_done() && self.has_judged_signal(call);
        self.awaited().is_some() || (self.can_be_stopped() && self.state.calls.iter().any(may_be_taken_back))
    }

    /// Whether it would take this signal now.
    pub fn takes(&self, signal: &Signal, world: World) -> bool {
        !self.is_calling() && (self.is_answered_by(signal, world) || self.is_stopped_by(signal, world))
    }

    fn is_answered_by(&self, signal: &Signal, world: World) -> bool {
        let Some(call) = self.current().filter(|_| self.awaited() == Some(&signal.name)) else { return false };
        if signal.number < call.next_signal || self.about(call, &signal.body) == About::Another {
            return false;
        }
        // A call that is still being tried may yet get a reply, with values that the signal lacks. And until then a
        // "no" cannot be told from one about an earlier attempt.
        let mut saved = self.step(call).save(call.op).into_iter().flat_map(|save| save.values());
        call.waits_until().is_some()
            || (self.says(signal, world) == Some(Outcome::Done) && saved.all(|path| signal.body.at(path).is_some()))
    }

    /// Whether the signal takes back a step that is done, while there is still time to keep the next from going out.
    fn is_stopped_by(&self, signal: &Signal, world: World) -> bool {
        let call = self.call_for(signal).filter(|call| signal.number >= call.next_signal && self.can_be_stopped());
        call.is_some_and(|call| self.takes_back(call, signal, call.is_done_by_signal, world))
    }

    fn can_be_stopped(&self) -> bool {
        self.state.phase == Phase::Forward
            && self.state.stop.is_none()
            && !self.state.is_cancelled
            && !self.is_resting()
    }

    /// "Not yet" takes back only an earlier signal's "yes". After a reply or a poll it is merely late.
    fn takes_back(&self, call: &Call, signal: &Signal, was_told_yes: bool, world: World) -> bool {
        let is_being_undone = call.op != Op::Undo && self.state.call(call.step, Op::Undo).is_some();
        if !call.is_done() || !self.has_judged_signal(call) || is_being_undone {
            return false;
        }
        match (self.says(signal, world), self.about(call, &signal.body)) {
            (Some(Outcome::Refused | Outcome::Retry), About::This) => true,
            (Some(Outcome::Pending), About::This | About::Unclear) => was_told_yes,
            _ => false,
        }
    }

    fn has_judged_signal(&self, call: &Call) -> bool {
        self.step(call).signal(call.op).is_some() && !self.step(call).is_plain_wait()
    }

    /// Whether the signal's body names the call that a signal of this name answers, by its key or by an id that it saved.
    pub fn is_named_by(&self, name: &str, body: &Json) -> bool {
        let call = self.flow.place_of_signal(name).and_then(|(step, op)| self.state.call(step, op));
        call.is_some_and(|call| self.names_call(call, body) == Some(true))
    }

    fn call_for(&self, signal: &Signal) -> Option<&Call> {
        self.flow.place_of_signal(&signal.name).and_then(|(step, op)| self.state.call(step, op))
    }

    fn says(&self, signal: &Signal, world: World) -> Option<Outcome> {
        self.meaning_of_signal(&signal.name, &signal.body, world)
    }

    /// Whether it has taken this signal, or passed it over for a later one.
    pub fn has_taken(&self, signal: &Signal) -> bool {
        self.call_for(signal).is_some_and(|call| signal.number < call.next_signal)
    }

    /// Whether a signal for this wait has come in vain: the workflow will not reach the wait, or has given it up.
    pub fn has_no_use_for_signal(&self, step: usize) -> bool {
        let was_taken = self.state.call(step, Op::Run).is_some_and(|call| call.progress == Progress::Done);
        (self.is_off() || self.state.is_cancelled) && !was_taken
    }

    fn is_off(&self) -> bool {
        matches!(self.state.phase, Phase::Undoing | Phase::Ended(Status::Compensated | Status::Resolved))
    }

    /// What a signal with this name and body says. `None` if the flow has no signal of that name.
    pub fn meaning_of_signal(&self, name: &str, body: &Json, world: World) -> Option<Outcome> {
        let (step, op) = self.flow.place_of_signal(name)?;
        Some(self.judge_signal(&Call::new(step, op, 0, world.now), body, world).outcome)
    }

    /// What becomes of a signal. `all` are those that the workflow has been sent.
    pub fn fate_of(&self, signal: &Signal, all: &[Signal], world: World) -> SignalFate {
        let Some((index, op)) = self.flow.place_of_signal(&signal.name) else { return SignalFate::Spent };
        let (call, says) = (self.state.call(index, op), self.says(signal, world));
        let is_wait = self.flow.steps[index].wait.is_some();
        let is_in_vain = if is_wait { self.has_no_use_for_signal(index) } else { self.is_off() };
        let will_not_begin = self.status().has_ended() || (op != Op::Undo && is_in_vain);
        let is_earlier = |other: &&Signal| other.name == signal.name && other.number < signal.number;
        let was_told_yes = || all.iter().filter(is_earlier).any(|it| self.says(it, world) == Some(Outcome::Done));

        match call {
            Some(call) if self.about(call, &signal.body) == About::Another => match says {
                Some(Outcome::Done) => SignalFate::Contrary,
                _ => SignalFate::Spent,
            },
            _ if self.has_taken(signal) => SignalFate::Spent,
            _ if self.takes(signal, world) => SignalFate::Awaited,
            _ if self.is_stopped_by(signal, world) => SignalFate::Early,
            None if !will_not_begin => SignalFate::Early,
            Some(call) if call.is_open() && !(is_wait && is_in_vain) => SignalFate::Early,
            Some(call) if self.takes_back(call, signal, was_told_yes(), world) => SignalFate::Contrary,
            Some(call) if call.is_done() && self.has_judged_signal(call) => SignalFate::Spent,
            _ => match says {
                Some(Outcome::Done | Outcome::Stuck) if is_in_vain && op != Op::Undo => SignalFate::Unused,
                Some(Outcome::Done) if !is_wait => SignalFate::Contrary,
                _ => SignalFate::Spent,
            },
        }
    }
}

impl Turn<'_> {
    pub(super) fn take_signal(&mut self, signal: Signal) {
        if !self.workflow.takes(&signal, self.world) {
            return;
        }
        let Some((index, op)) = self.workflow.flow.place_of_signal(&signal.name) else { return };
        let flow = self.workflow.flow.clone();
        let step = &flow.steps[index];
        if step.is_plain_wait() {
            self.record(EntryKind::Signal, Detail { reason: signal.reason, ..Detail::default() }).entry.actor =
                Some(signal.actor);
            return self.finish_with(Some(&signal.body));
        }
        let Some(call) = self.workflow.state.calls.iter_mut().find(|call| (call.step, call.op) == (index, op)) else {
            return;
        };
        call.next_signal = signal.number + 1;
        let call = call.clone();
        let (judgement, response) =
            (self.workflow.judge_signal(&call, &signal.body, self.world), as_response(&signal.body));
        let Some(reply) = response.reply() else { return };
        let kind = if call.is_open() { EntryKind::Signal } else { EntryKind::ContrarySignal };
        let entry = &mut self.record(kind, Detail { reason: signal.reason, ..detail_of(reply, &judgement) }).entry;
        (entry.step, entry.detail.op, entry.actor) = (Some(step.name.clone()), Some(op), Some(signal.actor));
        match judgement.outcome {
            _ if !call.is_open() => self.stop(Stop::ContrarySignal(signal.name)),
            Outcome::Done => {
                self.call().is_done_by_signal = true;
                match step.wait {
                    Some(_) => self.finish_with(Some(&signal.body)),
                    None => self.succeed(reply, &Judgement { rule: None, ..judgement }),
                }
            }
            Outcome::Stuck => self.ask_a_person(Stop::Unclear, &response, &judgement),
            Outcome::Refused | Outcome::Retry if self.ends_on(&judgement) => {
                self.call().failure = None;
                self.fail(&response, &judgement, self.workflow.about(&call, &signal.body) == About::This);
            }
            _ => {}
        }
    }
}
