//! Turns the state of a workflow on our coordinator into its view.

use strum::VariantArray;

use super::{
    CallState, CallView, Header, Situation, StepState, StepView, Surroundings, Unavailable, UndoPlan, WorkflowView,
};
use crate::{
    access::{Caller, Right},
    action::Action,
    flow::{CallSpec, Op, Step, When},
    machine::{Call, Cause, Entry, Failure, Phase, Progress, Stop, Workflow, fill, save_to_add},
    privacy::Mask,
    status::Status,
    text::clip,
};

const BODY_CHARS: usize = 4000;

impl Workflow {
    /// The workflow as pages and the API show it to this caller, with no `situation` and nothing masked yet.
    pub fn view(&self, header: &Header, timeline: Vec<Entry>, caller: &Caller) -> WorkflowView {
        let is_open_to_caller =
            |action: &Action| caller.may(Right::Act) && *action != Action::Move && self.allows(*action).is_ok();
        WorkflowView {
            id: self.id,
            source: header.source.clone(),
            flow: self.flow.name.clone(),
            version: header.version.max(0),
            key: header.key.clone(),
            status: self.status(),
            step: self.current().map(|call| self.step(call).name.clone()),
            revision: self.state.revision,
            started_at: header.started_at,
            ended_at: timeline
                .last()
                .map(|entry| entry.at)
                .filter(|_| self.status().has_ended() && !self.is_end_unknown()),
            payload: self.payload.current().clone(),
            steps: self.true_steps().map(|index| self.step_view(index)).collect(),
            branches: self.branches(),
            parent: self.state.branch.as_ref().and_then(|branch| branch.parent()),
            timeline,
            actions: Action::VARIANTS.iter().copied().filter(is_open_to_caller).collect(),
            situation: None,
        }
    }

    /// What the workflow page explains, as far as the state tells it.
    /// The case, the notes and the time of lateness are the store's to fill in.
    pub fn situation(&self, around: &Surroundings) -> Situation {
        let (current, mask) = (self.current(), Mask::new(around.private, &self.payload));
        let begun = self.state.calls.iter().map(|call| self.call_view(call));
        let plan = |call: &Call| UndoPlan {
            kind: self.step(call).kind,
            step_title: self.step(call).title(),
            title: self.step(call).call(Op::Undo).and_then(|undo| undo.title.clone()),
            by_hand: call.progress == Progress::DoneByHand,
        };
        let unavailable = |&action: &Action| Some(Unavailable { action, why: self.allows(action).err()? });
        let offered =
            Action::ALWAYS_OFFERED.into_iter().chain(self.allows(Action::Skip).is_ok().then_some(Action::Skip));
        let told = self.true_steps().filter(|index| !self.is_untold(*index));
        Situation {
            title: self.flow.title(),
            facts: told.map(|index| self.fact(index, around, &mask)).collect(),
            calls: begun.chain(self.unreached()).collect(),
            current: current.filter(|_| !self.is_resting()).map(|_| self.state.calls.len() - 1),
            cause: Cause::of(self),
            refusal: self.refusal(|says| &says.refused, &mask),
            refusal_for_customer: self.refusal(|says| &says.refused_for_customer, &mask),
            standing: self.standing(),
            flow_title: self.flow.title.clone(),
            requests: Vec::new(),
            pause: None,
            stop: self.state.stop.clone(),
            next_try_at: match current.map(|call| call.progress) {
                Some(Progress::Due(at))
                    if self.state.stop.is_none() && self.failure().is_some() && !self.is_told_to_wait() =>
                {
                    Some(at).filter(|_| self.missing_service().is_none())
                }
                _ => None,
            },
            fix_by: self.fix_by(),
            wait_until: self.waits_until(),
            is_optional: self.may_go_without_step() || self.may_be_left_out(),
            signals: Vec::new(),
            movable_to: None,
            on_deadline: current.map(|call| self.on_deadline(call)).unwrap_or_default(),
            undo_plan: self.to_undo().map(plan).collect(),
            values_to_supply: self.values_to_supply(),
            unavailable: Action::ALWAYS_OFFERED.iter().filter_map(unavailable).collect(),
            needs_approval: offered.filter(|action| self.needs_approval(*action)).collect(),
            guarded: self.guarded_values(),
            used: self.used(),
            is_cancelling: self.is_cancelling(),
            approval: None,
            late_at: None,
            case: None,
            watch: self.state.seen.clone().map(|seen| super::Watch {
                first_seen: seen.first_seen,
                as_is: seen.as_is,
                untold: seen.untold,
                is_deleted: seen.is_deleted,
                temporal: seen.execution.map(|it| super::TemporalRun {
                    id: it.id,
                    run: it.run,
                    why_no_fix: it.why_no_fix,
                }),
            }),
            notes: Vec::new(),
            masked: Vec::new(),
            is_out_of_date: false,
            erased_at: None,
            shared_cause: None,
            context: Default::default(),
            branch: self.state.branch.as_ref().map(|branch| branch.name.clone()),
            held_up_by: None,
            is_resting: self.is_resting(),
            is_told_to_wait: self.is_told_to_wait(),
        }
    }

    fn true_steps(&self) -> impl Iterator<Item = usize> {
        (0..self.flow.steps.len()).filter(|index| !self.is_marker(*index))
    }

    /// The steps not reached, and while it goes forward the confirms to come, in their order.
    fn unreached(&self) -> Vec<CallView> {
        let (steps, waits) = (&self.flow.steps, self.flow.trailing_waits());
        let goes_on = matches!(self.state.phase, Phase::Forward | Phase::Confirming);
        let is_skipped =
            |step: usize| self.state.call(step, Op::Run).is_some_and(|run| run.progress == Progress::Skipped);
        let confirms =
            (0..waits).filter(|&step| goes_on && steps[step].has(&|it| it.confirm.is_some()) && !is_skipped(step));
        let runs = |range: std::ops::Range<usize>| range.map(|step| (step, Op::Run));
        let all = runs(0..waits).chain(confirms.map(|step| (step, Op::Confirm))).chain(runs(waits..steps.len()));
        // A step of a row may have been done and undone between two looks.
        let is_unclear =
            self.state.seen.as_ref().is_some_and(|seen| seen.as_is.is_some() || (seen.has_gaps && !goes_on));
        let state = if is_unclear { CallState::Unknown } else { CallState::Pending };
        all.filter(|&(step, op)| {
            self.state.call(step, op).is_none() && self.untold().is_none() && !self.is_marker(step)
        })
        .map(|(step, op)| CallView { state, ..pending_call(&steps[step], op) })
        .collect()
    }

    /// Its try is done, and its confirm is not.
    pub(super) fn is_held(&self, index: usize) -> bool {
        let is_done = |op: Op| self.state.call(index, op).is_some_and(Call::is_done);
        let is_hold = self.flow.steps[index].confirm.is_some() || self.fan(index).is_some_and(|fan| fan.has_holds);
        is_hold && is_done(Op::Run) && !is_done(Op::Confirm)
    }

    /// The deadline of the current call, if it is failing.
    /// `None` while the workflow is stuck or no node has its service.
    pub fn fix_by(&self) -> Option<crate::time::Time> {
        self.current()
            .filter(|call| self.state.stop.is_none() && call.unserved_since.is_none() && !call.is_pending())?
            .deadline
            .filter(|_| !self.is_told_to_wait())
    }

    fn step_view(&self, index: usize) -> StepView {
        let (run, undo) = (self.state.call(index, Op::Run), self.state.call(index, Op::Undo));
        let calls = || self.state.calls.iter().rev().filter(|call| call.step == index);
        let latest = calls().next();
        let state = match (run, undo) {
            _ if self.is_untold(index) => StepState::InDoubt,
            (None, Some(undo)) if self.is_watched() && undo.is_open() => StepState::Undoing,
            (None, Some(_)) if self.is_watched() => StepState::Cleared,
            (None, _) if latest.is_some_and(Call::is_pending) => StepState::Waiting,
            (None, _) if latest.is_some_and(|check| check.failure.is_some() && check.is_open()) => StepState::Failing,
            (None, _) if latest.is_some_and(|check| check.failure.is_some() && !check.is_done()) => StepState::Failed,
            (None, _) => StepState::Pending,
            (_, Some(undo)) if undo.is_open() => StepState::Undoing,
            (Some(Call { progress: Progress::Skipped, .. }), _) => StepState::Skipped,
            (_, Some(undo)) if undo.is_done() => StepState::Undone,
            _ if self.is_held(index) => StepState::Held,
            (Some(run), _) if run.is_done() => StepState::Done,
            (Some(run), _) if run.waits_until().is_some() => StepState::Waiting,
            (Some(run), _) if run.is_open() && (run.failure.is_some() || self.trouble().is_some()) => {
                StepState::Failing
            }
            (Some(run), _) if run.is_open() => StepState::Running,
            (Some(run), _) if run.may_have_applied() => StepState::InDoubt,
            (Some(run), _) if run.tries == 0 => StepState::Pending,
            (Some(_), _) => StepState::Failed,
        };
        StepView {
            name: self.flow.steps[index].name.clone(),
            state,
            tries: latest.map_or(0, |call| call.tries),
            started_at: run.and_then(|call| call.started_at),
            ended_at: latest.and_then(|call| call.ended_at),
            last_error: match &self.state.stop {
                Some(Stop::UndoNeeds(paths)) if latest == self.current() => Some(save_to_add(paths)),
                _ => calls().find_map(|call| call.failure.as_ref()).map(Failure::line),
            },
        }
    }

    fn call_view(&self, call: &Call) -> CallView {
        let state = match call.progress {
            Progress::Done => CallState::Done,
            Progress::DoneByHand => CallState::DoneByHand,
            Progress::Skipped => CallState::Skipped,
            Progress::GivenUp if call.tries == 0 && call.started_at.is_none() => CallState::Pending,
            Progress::GivenUp => CallState::GivenUp,
            _ if self.status() == Status::Stuck => CallState::Stopped,
            _ if call.waits_until().is_some() => CallState::Waiting,
            _ if call.failure.is_some() || self.trouble().is_some() => CallState::Failing,
            _ => CallState::Running,
        };
        let pending = pending_call(self.step(call), call.op);
        let payload = self.payload_of(call);
        let spec = self.spec(call).filter(|_| call.tries > 0 && !self.is_watched());
        let sent = spec.and_then(|spec| Some((spec, fill(spec, &payload).ok()?)));
        CallView {
            state,
            in_doubt: call.in_doubt,
            tries: call.tries,
            started_at: call.started_at,
            ended_at: call.ended_at,
            is_pending: call.is_pending(),
            polls: call.polls,
            request: match sent.as_ref().and_then(|(spec, sent)| Some((spec.endpoint()?, &sent.target))) {
                Some((endpoint, target)) => format!("{} {}{target}", endpoint.method, endpoint.service),
                None => pending.request,
            },
            body: sent.as_ref().and_then(|(spec, sent)| match &sent.body {
                Some(body) => Some(clip(body.as_str(), BODY_CHARS)),
                None => spec.sends_whole_payload().then(|| payload.beginning(BODY_CHARS)),
            }),
            key: sent.map(|_| self.key_of(call)),
            failure: call.failure.clone(),
            ..pending
        }
    }
}

fn pending_call(step: &Step, op: Op) -> CallView {
    let spec = step.call(op);
    CallView {
        step: step.name.clone(),
        step_title: step.title(),
        title: spec.and_then(|spec| spec.title.clone()),
        op,
        kind: step.kind,
        state: CallState::Pending,
        irreversible: step.is_irreversible(),
        in_doubt: false,
        is_pending: false,
        polls: 0,
        when: step.when.as_ref().and_then(When::condition).filter(|_| op == Op::Run).cloned(),
        tries: 0,
        started_at: None,
        ended_at: None,
        service: spec.and_then(CallSpec::service).unwrap_or_default().to_owned(),
        request: step.describe(op).unwrap_or_default(),
        body: None,
        key: None,
        failure: None,
    }
}
