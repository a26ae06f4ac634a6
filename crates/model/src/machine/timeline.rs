//! What happened to a workflow, in order.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::{
    action::Action,
    flow::{Op, Ruling},
    json::Change,
    machine::{Failure, Stop},
    time::Time,
};

// One event on a workflow's timeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Entry {
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub kind: EntryKind,
    pub step: Option<String>,
    /// The user or token that caused it, if one did.
    pub actor: Option<String>,
    pub detail: Detail,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EntryKind {
    Started,
    /// A watched workflow's start, by its source's own time.
    Began,
    /// A watched workflow whose source keeps no time.
    FirstSeen,
    /// A watched workflow had ended before it was first seen.
    FoundEnded,
    /// A watched row was deleted while it was open.
    Deleted,
    /// A watched workflow ended as it stood.
    Closed,
    Done,
    Undone,
    /// The first failure of a call. Later ones only update its counter and last error.
    Failed,
    /// The service has taken the call, and its answer comes later.
    Pending,
    /// That answer did not come in time, which turns the workflow back.
    NoAnswer,
    /// Its `when` was false, or it is optional and the workflow went on without it.
    Skipped,
    Signal,
    /// A signal did not come in time, which turns the workflow back.
    NoSignal,
    /// A signal came that no step will take, since the workflow was undone or closed.
    UnusedSignal,
    /// A signal came that disagrees with how its step ended.
    ContrarySignal,
    /// A cancellation, which turns the workflow back once no call is in flight.
    Cancel,
    /// A hold was about to lapse, which turns the workflow back.
    Lapsing,
    /// A branch has turned back, which turns the workflow back.
    BranchFailed,
    /// An optional branch has turned back, and the workflow goes on without it.
    BranchLeftOut,
    /// The decision to confirm.
    Confirming,
    Compensating,
    Stuck,
    Completed,
    Compensated,
    Retry,
    Pause,
    Compensate,
    MarkDone,
    Resolve,
    Move,
    Skip,
}

impl EntryKind {
    /// Whether it is a signal that the workflow did not take, and that a person must deal with.
    pub fn is_untaken_signal(self) -> bool {
        matches!(self, Self::UnusedSignal | Self::ContrarySignal)
    }
}

impl From<Action> for EntryKind {
    fn from(action: Action) -> Self {
        match action {
            Action::Retry => Self::Retry,
            Action::Pause => Self::Pause,
            Action::Compensate => Self::Compensate,
            Action::MarkDone => Self::MarkDone,
            Action::Resolve => Self::Resolve,
            Action::Move => Self::Move,
            Action::Skip => Self::Skip,
        }
    }
}

// What a timeline entry holds besides its kind. Each kind sets only some of the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Detail {
    /// Which of the step's calls the entry is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub op: Option<Op>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The beginning of the service's reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<String>,
    /// The version that it was moved to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub not_applied: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub past_keys: bool,
    /// The rule that judged the reply or the signal. That of a failure is in `failure`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Ruling>,
    /// The step was skipped because it is optional, rather than by its `when`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_optional: bool,
    /// The name of the branch that the entry is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}
