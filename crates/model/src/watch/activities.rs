//! Reads a Temporal execution's activities as the calls of a flow.

use super::{Closed, Described, History, Pending, Sighting, observe::failure};
use crate::{
    action::WhyNot,
    flow::Op,
    json::Json,
    limits,
    machine::{Activity, Call, End, Phase, Progress, Seen, Stop, Tracked, Workflow},
    status::Status,
    time::{Span, Time},
};

/// With less than this left of its time limit, an activity is not offered for a retry.
const TIME_FOR_A_TRY: Span = Span::seconds(2);

/// The name of the step that stands for the workflow's own code, when that is what fails.
pub const OWN_CODE: &str = "workflow-code";

/// An activity type, and the one that compensates it.
#[derive(Clone, Debug)]
pub struct Mapped {
    pub activity: String,
    pub undo: Option<String>,
}

/// A team's workflow on Temporal: what its server says of one run, and the configuration to read that by.
pub struct Execution {
    pub described: Described,
    pub history: History,
    /// From the runs that this one continues.
    pub earlier: Vec<Activity>,
    /// The configured steps. [`Execution::discover`] adds the others.
    pub steps: Vec<Mapped>,
    pub fix_signal: Option<String>,
    pub can_steer: bool,
}

/// The latest activity of each kind, in the order in which those came.
pub fn latest_of_each(activities: impl DoubleEndedIterator<Item = Activity>) -> Vec<Activity> {
    let mut kinds = std::collections::HashSet::new();
    let mut latest: Vec<Activity> = activities.rev().filter(|activity| kinds.insert(activity.kind.clone())).collect();
    latest.reverse();
    latest
}

impl Execution {
    /// Adds a step for each kind of activity that the configuration does not name.
    pub fn discover(&mut self) {
        let kinds = self.earlier.iter().chain(&self.history.activities).map(|activity| activity.kind.clone());
        let own_code = self.fails_by_itself().then(|| OWN_CODE.to_owned());
        for activity in kinds.chain(own_code).collect::<Vec<_>>() {
            if self.place(&activity).is_none() && self.steps.len() < limits::STEPS {
                self.steps.push(Mapped { activity, undo: None });
            }
        }
    }

    fn fails_by_itself(&self) -> bool {
        let is_unfinished = |activity: &Activity| !matches!(activity.end, Some((_, End::Done | End::ByHand)));
        match self.described.closed {
            None => self.described.task_attempt > 1 && self.history.error.is_some(),
            Some((Closed::Completed | Closed::Canceled | Closed::ContinuedAsNew, _)) => false,
            Some(_) => !self.history.activities.iter().any(is_unfinished),
        }
    }

    fn place(&self, kind: &str) -> Option<(usize, Op)> {
        let undone = self.steps.iter().position(|step| step.undo.as_deref() == Some(kind)).map(|step| (step, Op::Undo));
        undone.or_else(|| Some((self.steps.iter().position(|step| step.activity == kind)?, Op::Run)))
    }

    fn knows_undos(&self) -> bool {
        self.steps.iter().any(|step| step.undo.is_some())
    }

    /// Of several at once, the one that most needs a person. A terminated run still lists those that it had.
    fn pending(&self) -> Option<(&Activity, Option<&Pending>)> {
        let open = self.history.activities.iter().rev().filter(|activity| activity.end.is_none());
        let detailed = open.map(|activity| (activity, self.described.pending.iter().find(|it| it.id == activity.id)));
        detailed.max_by_key(|(_, pending)| pending.map(|it| (it.is_paused, it.failure.is_some(), it.tries)))
    }

    fn call_of(&self, activity: &Activity) -> Option<Call> {
        let (step, op) = self.place(&activity.kind)?;
        let (progress, failure) = match &activity.end {
            None => (Progress::InFlight, None),
            Some((_, End::Done)) => (Progress::Done, None),
            Some((_, End::ByHand)) => (Progress::DoneByHand, None),
            Some((at, End::Failed(error))) => (Progress::GivenUp, Some(failure(error, *at))),
            Some((_, End::Cancelled)) => (Progress::GivenUp, None),
        };
        let (started_at, ended_at) = (Some(activity.at), activity.end.as_ref().map(|(at, _)| *at));
        Some(Call {
            progress,
            failure,
            started_at,
            ended_at,
            tries: activity.tries,
            ..Call::new(step, op, 0, activity.at)
        })
    }

    /// The call of each step and operation, with the current one last.
    fn calls(&self, before: &Workflow, now: Time) -> Vec<Call> {
        let pending = self.pending();
        let ended = self.earlier.iter().chain(&self.history.activities).filter(|activity| activity.end.is_some());
        let all = latest_of_each(ended.chain(pending.map(|(activity, _)| activity)).cloned());
        let mut calls: Vec<Call> = all.iter().filter_map(|activity| self.call_of(activity)).collect();
        if let (Some(call), Some((_, Some(pending)))) = (calls.last_mut().filter(|call| call.is_open()), pending) {
            self.add_tries(call, pending, before, now);
        }
        if let Some((step, op)) = self.place(OWN_CODE) {
            calls.iter_mut().filter(|call| call.is_open()).for_each(give_up);
            let failure = self.history.error.as_deref().map(|error| failure(error, now));
            let known = before.state.call(step, op).and_then(|known| known.failure.clone());
            let failure = known.filter(|known| Some(&known.text) == failure.as_ref().map(|new| &new.text)).or(failure);
            calls.push(Call { progress: Progress::InFlight, failure, ..Call::new(step, op, 0, now) });
        }
        calls
    }

    /// Pausing or resetting an activity erases its last failure and its count, so those that were seen are kept.
    fn add_tries(&self, call: &mut Call, pending: &Pending, before: &Workflow, now: Time) {
        let same =
            before.tracked().filter(|it| it.run == self.described.run && it.activity.as_ref() == Some(&pending.id));
        let known = same.zip(before.current());
        let forgotten = known.map_or(0, |(tracked, known)| match was_reset(tracked, known, pending) {
            true => known.tries,
            false => known.tries.saturating_sub(tracked.tries_since_reset),
        });
        call.tries = forgotten + pending.tries;
        let latest = pending.failure.as_deref().map(|error| failure(error, pending.failed_at.unwrap_or(now)));
        call.failure = latest.or_else(|| known?.1.failure.clone());
        call.deadline = pending.deadline.filter(|_| call.failure.is_some());
        if let Some(at) = pending.next_try_at.filter(|_| !pending.is_running) {
            call.progress = Progress::Due(at);
        }
    }

    /// Temporal says "Completed" of a workflow that undid everything and returned, so the calls decide. With no status,
    /// the run has closed and left effects that a person must see to.
    fn ending(&self, closed: Closed, calls: &[Call]) -> Option<Status> {
        let is_undone = |step: usize| calls.iter().any(|it| (it.step, it.op) == (step, Op::Undo) && it.is_done());
        let matters = |call: &Call| self.steps[call.step].undo.is_some() || !self.knows_undos();
        let stands = |call: &Call| {
            call.op == Op::Run && (call.is_done() || call.is_open()) && matters(call) && !is_undone(call.step)
        };
        let (is_clear, went_forward) =
            (!calls.iter().any(stands), calls.iter().rfind(|call| matters(call)).is_none_or(|last| last.op == Op::Run));
        let turned_back =
            calls.iter().any(|call| call.op == Op::Undo || (call.progress == Progress::GivenUp && matters(call)));
        match closed {
            _ if calls.iter().any(|call| call.op == Op::Undo && !call.is_done()) => None,
            Closed::Completed if is_clear && turned_back => Some(Status::Compensated),
            Closed::Completed => went_forward.then_some(Status::Completed),
            Closed::Canceled if !self.knows_undos() => Some(Status::Resolved),
            _ => (is_clear && self.knows_undos()).then_some(Status::Compensated),
        }
    }

    /// The input, with the fixes that the workflow took.
    fn payload(&self) -> Json {
        let is_fix = |signal: &&super::Signalled| signal.was_taken && Some(&signal.name) == self.fix_signal.as_ref();
        let fixes = self.history.signals.iter().filter(is_fix).filter_map(|signal| signal.body.as_ref());
        let input = self.history.input.clone().unwrap_or_else(Json::null);
        fixes
            .filter(|fix| fix.is_object() && self.history.input_is_plain)
            .fold(input, |payload, fix| payload.patched(fix))
    }

    /// The execution as a sighting made at `at`. `before` gives the tries and failures that Temporal has since erased.
    pub fn sighting(&self, before: &Workflow, at: Time) -> Sighting {
        let (described, pending, mut calls) = (&self.described, self.pending(), self.calls(before, at));
        let is_cancelled = self.history.cancel_taken.is_some();
        let is_undoing = is_cancelled || calls.iter().any(|call| call.op == Op::Undo);
        let (mut phase, mut stop) = (if is_undoing { Phase::Undoing } else { Phase::Forward }, None);
        match described.closed.map(|(closed, _)| (closed, self.ending(closed, &calls))) {
            Some((_, Some(status))) => {
                calls.iter_mut().filter(|call| call.is_open()).for_each(give_up);
                phase = Phase::Ended(status);
            }
            Some((closed, None)) => {
                stop = Some(Stop::Abandoned(closed.to_string()));
                reopen(&mut calls, |call| !call.is_done());
            }
            None if pending.is_some_and(|(_, it)| it.is_some_and(|it| it.is_paused)) => stop = Some(Stop::Paused),
            // The workflow's code has seen its last activity fail for good, and is waiting: often for a fix.
            None if described.task_attempt == 0 && calls.last().is_some_and(|last| last.failure.is_some()) => {
                reopen(&mut calls, |_| true);
            }
            None => {}
        }
        let payload = self.payload();
        let places: Vec<_> = calls
            .iter()
            .map(|call| (call.step, call.op, call.is_open(), call.is_done(), call.failure.is_some()))
            .collect();
        let digest = format!("{places:?} {phase:?} {stop:?} {}", payload.as_str());
        let times_out_at = pending.and_then(|(activity, it)| Some(Span::from(it?.time_limit?).after(activity.at)));
        let tracked = Tracked {
            id: described.id.clone(),
            run: described.run.clone(),
            first_run: described.first_run.clone(),
            is_closed: described.closed.is_some(),
            earlier: self.earlier.clone(),
            activity: pending.map(|(activity, _)| activity.id.clone()),
            tries_since_reset: pending.and_then(|(_, it)| it).map_or(0, |it| it.tries),
            is_out_of_time: times_out_at.is_some_and(|limit| limit < TIME_FOR_A_TRY.after(at)),
            why_no_fix: match self.fix_signal {
                None => Some(WhyNot::NoFixSignal),
                Some(_) if described.closed.is_some() => Some(WhyNot::RunClosed),
                Some(_) => (!self.history.input_is_plain).then_some(WhyNot::Unreadable),
            },
            knows_undos: self.knows_undos(),
            can_steer: self.can_steer,
            is_cancelled,
        };
        let digest = uuid::Uuid::new_v5(&uuid::Uuid::nil(), digest.as_bytes()).to_string();
        Sighting {
            seen: Seen { at, digest, execution: Some(Box::new(tracked)), ..Seen::default() },
            started_at: Some(self.earlier.iter().map(|activity| activity.at).fold(described.started_at, Time::min)),
            finished: Vec::new(),
            current: None,
            error: None,
            calls,
            phase,
            stop,
            payload,
        }
    }
}

/// Whether the server's count has begun again since the last look. It may have come back to where it was, and then a
/// try has been made that the count does not show.
fn was_reset(tracked: &Tracked, known: &Call, pending: &Pending) -> bool {
    let last_failed_at = known.failure.as_ref().map(|failure| failure.at);
    let was_between_tries = matches!(known.progress, Progress::Due(_)) && tracked.tries_since_reset > 0;
    let has_tried_since = was_between_tries && (pending.is_running || pending.failed_at > last_failed_at);
    pending.tries < tracked.tries_since_reset || (pending.tries == tracked.tries_since_reset && has_tried_since)
}

fn give_up(call: &mut Call) {
    (call.progress, call.in_doubt, call.deadline) = (Progress::GivenUp, true, None);
}

/// Makes the last such call the current one.
fn reopen(calls: &mut Vec<Call>, is_meant: impl Fn(&Call) -> bool) {
    if let Some(call) = calls.iter().rposition(is_meant).map(|index| calls.remove(index)) {
        calls.push(if call.is_open() { call } else { Call { progress: Progress::InFlight, ended_at: None, ..call } });
    }
}
