//! A team's own workflow on Temporal, as its server describes it.

use strum::Display;

use crate::{
    action::{Action, WhyNot},
    json::Json,
    machine::{Activity, Phase, Tracked, Workflow},
    time::Time,
};

/// One run as Temporal describes it, without its history. Retries show only here.
#[derive(Clone, Debug, Default, Hash)]
pub struct Described {
    pub id: String,
    pub run: String,
    /// The same for all the runs that continue one another.
    pub first_run: String,
    /// The run that has taken its place, if somebody has reset it.
    pub reset_run: Option<String>,
    pub kind: String,
    pub started_at: Time,
    pub closed: Option<(Closed, Time)>,
    pub events: i64,
    pub pending: Vec<Pending>,
    /// The attempt of the workflow's own code that is due or running, or zero.
    pub task_attempt: u32,
}

/// The status with which a run on Temporal closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
pub enum Closed {
    Completed,
    Failed,
    Canceled,
    Terminated,
    ContinuedAsNew,
    TimedOut,
}

/// An activity that has not ended, with its tries as Temporal describes them.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Pending {
    pub id: String,
    /// Begun since it was scheduled or last reset.
    pub tries: u32,
    pub failure: Option<String>,
    pub failed_at: Option<Time>,
    pub next_try_at: Option<Time>,
    pub deadline: Option<Time>,
    /// How long it may take in all. Unlike `deadline`, this follows a change to its options.
    pub time_limit: Option<std::time::Duration>,
    pub is_running: bool,
    pub is_paused: bool,
}

/// What a run's event history says: its input, its activities, its signals and its last error.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// As an object: the only argument if that is one, or else a description of the arguments.
    pub input: Option<Json>,
    pub input_is_plain: bool,
    pub previous_run: Option<String>,
    pub next_run: Option<String>,
    pub activities: Vec<Activity>,
    pub signals: Vec<Signalled>,
    /// Set once cancelling was asked for: whether the workflow's code has reacted.
    pub cancel_taken: Option<bool>,
    /// What the run, or its own code, last failed with.
    pub error: Option<String>,
}

/// A signal that a run received.
#[derive(Clone, Debug)]
pub struct Signalled {
    pub name: String,
    pub body: Option<Json>,
    /// The workflow's code did something in answer. The server accepts a signal that nothing listens for.
    pub was_taken: bool,
}

impl Workflow {
    /// What the state keeps of its execution, if it is a team's own workflow on Temporal.
    pub fn tracked(&self) -> Option<&Tracked> {
        self.state.seen.as_ref()?.execution.as_deref()
    }

    /// Whether an action applies to this execution, and why not if it does not. Terminating and resetting a workflow
    /// are never offered: one skips its compensations, and the other repeats steps.
    pub fn execution_allows(&self, tracked: &Tracked, action: Action) -> Result<(), WhyNot> {
        let is_stuck = self.state.stop.is_some();
        match action {
            Action::Move | Action::Skip => Err(WhyNot::NotOffered),
            Action::Resolve if tracked.is_closed => Ok(()),
            Action::Resolve => Err(WhyNot::StillRunning),
            _ if tracked.is_closed => Err(WhyNot::RunClosed),
            // Cancelling while a compensation is failing can abandon it, so we must know which activities those are.
            Action::Compensate if !tracked.knows_undos => Err(WhyNot::UndosUnknown),
            Action::Compensate if self.state.phase == Phase::Undoing || tracked.is_cancelled => {
                Err(WhyNot::AlreadyUndoing)
            }
            Action::Compensate => Ok(()),
            _ if !is_stuck && self.failure().is_none() => Err(WhyNot::NothingFailing),
            _ if tracked.activity.is_none() => Err(WhyNot::NoActivity),
            Action::Retry | Action::Pause if !tracked.can_steer => Err(WhyNot::ServerCannot),
            Action::Retry if tracked.is_out_of_time => Err(WhyNot::PastTimeLimit),
            Action::MarkDone if !is_stuck && tracked.can_steer => Err(WhyNot::NotStuck),
            _ => Ok(()),
        }
    }
}
