//! What is stored of a workflow between inputs. This is a stored format: add fields with defaults, and rename nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Branch, Failure, Fan, Seen};
use crate::{flow::Op, json::Path, status::Status, time::Time};

/// What is stored of a workflow between inputs: its phase, its calls, and why it is stuck if it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// Grows when something happens that a person should see before acting. Automatic retries leave it alone.
    pub revision: u32,
    pub phase: Phase,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
    pub calls: Vec<Call>,
    /// What the idempotency keys derive from: see [`seed_of`](super::seed_of). Without one they derive from the id.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seed: Option<Uuid>,
    /// It was cancelled, so no forward call starts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_cancelled: bool,
    /// Who paused it, until the next action that lets it go on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused_by: Option<String>,
    /// Counts the decisions of a flow that runs on Temporal, whose reports may arrive in any order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub serial: u64,
    /// Set for a workflow that something else runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
    /// Set for a branch of another workflow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<Box<Branch>>,
    /// The version of each flow that its flow includes, as they were when it started.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub includes: BTreeMap<String, i32>,
}

/// Which way a workflow is going, or how it ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Forward,
    /// It has been decided to confirm the holds, so there is no way back.
    Confirming,
    Undoing,
    Ended(Status),
}

/// Why a workflow is stuck.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case", tag = "why", content = "values")]
#[strum(serialize_all = "kebab-case")]
pub enum Stop {
    Paused,
    /// The time to fix, undo or confirm ran out.
    OutOfTime,
    UndoRefused,
    ConfirmRefused,
    /// The hold was made by hand, so its service has nothing to confirm by.
    ConfirmByHand,
    /// This value leaves it open whether the step's `when` holds.
    Condition(Path),
    /// The value that a `for_each` goes through is no list, or is over the limit.
    NoList(Path),
    /// This signal did not come in time.
    NoSignal(String),
    /// The call was taken as pending, and its answer did not come in time.
    NoAnswer,
    /// A rule said that a person must look at the reply, or a success fitted no rule.
    Unclear,
    /// The service's rule said that the answer comes later, but the call has no `pending`.
    NoPending,
    /// It would have been undone, but confirming is decided, or a step with no undo is done or in doubt.
    NoWayBack,
    /// The call is done, but its reply lacked these values to save.
    ReplyLacks(Vec<Path>),
    /// The call is done, but its reply was over the limit.
    ReplyTooLarge,
    /// The call is done, but these values of its reply would take the payload over the limit.
    PayloadFull(Vec<Path>),
    /// The step was not begun, because its undo or confirm could not be built without these values.
    UndoNeeds(Vec<Path>),
    /// The step is known to be done, but its service answered the undo that it has no record of it.
    NothingToUndo,
    /// No running node declares this service. It is only ever a cause: the call goes out once one does.
    NoService(String),
    /// A person has paused this service, or everything. It is only ever the cause of a case.
    ServicePaused(String),
    /// This signal came for a workflow that was undone or closed. It is only ever the cause of a case.
    UnusedSignal(String),
    /// This signal disagrees with what is known of its step.
    ContrarySignal(String),
    /// The call cannot be built without these values.
    Needs(Vec<Path>),
    /// The step was done by hand, so its service has nothing to undo by.
    UndoByHand,
    /// The service may have forgotten the key that makes this call safe.
    KeysForgotten,
    /// A team's own runner has given the row up.
    RunnerStopped,
    /// This event of a choreography is late.
    Missing(String),
    /// Its run on Temporal closed with this status, and left effects standing.
    Abandoned(String),
}

/// How far a call has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Due(Time),
    /// The service asked for no try before the deadline, which is all that is left to wait for.
    Expiring(Time),
    InFlight,
    /// For a signal, until this time.
    Waiting(Time),
    /// For its step's branches.
    Forked,
    /// Its `when` was false, or it is optional and the workflow went on without it.
    Skipped,
    Done,
    DoneByHand,
    /// Left unfinished when the workflow turned back or was closed.
    GivenUp,
}

/// The stored state of one call or wait that has begun, over all of its tries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub step: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub op: Op,
    pub progress: Progress,
    /// The call is built from the payload as it stood after this many edits,
    #[serde(default, skip_serializing_if = "is_default")]
    pub basis: usize,
    /// and from these later ones: the fixes made while it was failing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fixes: Vec<usize>,
    /// The number of edits just after the call ended, which is the basis of its undo.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edits_after: usize,
    /// Payload fields that its reply would have set, had it come. Its undo must not use older values for them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unanswered: Vec<String>,
    /// Numbers the call's idempotency keys.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: u32,
    /// The key has met a refusal or a fix, so the next try takes a new one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key_spent: bool,
    /// When the key was first sent, if that was not at `started_at`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key_since: Option<Time>,
    /// When a person last confirmed that it may be sent though the service may have forgotten the key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub confirmed_at: Option<Time>,
    /// A try under this key may have been applied.
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_doubt: bool,
    pub tries: u32,
    /// Failures since the call began or a person retried it. Sets the back-off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub streak: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub started_at: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ended_at: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deadline: Option<Time>,
    /// With [`Progress::Expiring`]: when the service would take another try.
    #[serde(default, skip_serializing_if = "is_default")]
    pub not_before: Option<Time>,
    /// For a finished `prepare`: when it is rolled back if its step has no `hold_for`, unless it is being committed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub roll_back_at: Option<Time>,
    /// Since when no running node has declared its service.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unserved_since: Option<Time>,
    /// Pauses and outages up to this time have been added to its deadline, its wait or `roll_back_at`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused_to: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub failure: Option<Failure>,
    /// Set once its service has taken it, with the answer to come. It is then in doubt too, so that it is undone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pending: Option<PendingTimes>,
    /// How long it was pending under earlier keys, in milliseconds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waited_ms: i64,
    /// The edits that were made for it since it was taken under this key. Its poll and its undo have them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub own_edits: Vec<usize>,
    /// What is due or in flight is its poll, rather than a try.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_polling: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub polls: u32,
    /// The number of the first signal that it has not yet taken.
    #[serde(default, skip_serializing_if = "is_default")]
    pub next_signal: u32,
    /// A signal said that it is done, so a later "not yet" takes that back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_done_by_signal: bool,
    /// For the run of a fork that has begun: its branches.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fan: Option<Box<Fan>>,
}

/// When a call began to wait for its answer, and when it stops.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingTimes {
    pub since: Time,
    pub until: Time,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Call {
    pub(crate) fn new(step: usize, op: Op, basis: usize, now: Time) -> Self {
        Self {
            step,
            op,
            progress: Progress::Due(now),
            basis,
            fixes: Vec::new(),
            edits_after: 0,
            unanswered: Vec::new(),
            key: 0,
            key_spent: false,
            key_since: None,
            confirmed_at: None,
            in_doubt: false,
            tries: 0,
            streak: 0,
            started_at: None,
            ended_at: None,
            deadline: None,
            not_before: None,
            roll_back_at: None,
            unserved_since: None,
            paused_to: None,
            failure: None,
            pending: None,
            waited_ms: 0,
            own_edits: Vec::new(),
            is_polling: false,
            polls: 0,
            next_signal: 0,
            is_done_by_signal: false,
            fan: None,
        }
    }

    /// Whether it is unfinished: due, in flight, or waiting for a signal, its deadline or its branches.
    pub fn is_open(&self) -> bool {
        matches!(
            self.progress,
            Progress::Due(_) | Progress::Expiring(_) | Progress::InFlight | Progress::Waiting(_) | Progress::Forked
        )
    }

    /// Whether it is waiting for an answer that comes later.
    pub fn is_pending(&self) -> bool {
        self.pending.is_some() && self.is_open()
    }

    /// Until when it waits, if it is a wait that has begun or a call that is pending.
    pub fn waits_until(&self) -> Option<Time> {
        match self.progress {
            Progress::Waiting(until) => Some(until),
            _ => self.pending.filter(|_| self.is_open()).map(|pending| pending.until),
        }
    }

    /// Whether it succeeded, or a person marked it as done.
    pub fn is_done(&self) -> bool {
        matches!(self.progress, Progress::Done | Progress::DoneByHand)
    }

    /// Whether it may have had its effect: it is done or in doubt, or it has branches.
    pub fn may_have_applied(&self) -> bool {
        self.is_done() || self.in_doubt || self.fan.is_some()
    }

    pub(super) fn key_first_sent(&self) -> Option<Time> {
        self.key_since.or(self.started_at)
    }
}

impl State {
    /// The call for this step and operation, if it has begun.
    pub fn call(&self, step: usize, op: Op) -> Option<&Call> {
        self.calls.iter().find(|call| call.step == step && call.op == op)
    }
}
