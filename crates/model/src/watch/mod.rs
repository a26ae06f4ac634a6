//! Workflows that something else runs. What is seen of one is put into the same state as ours, so that every page,
//! case and figure treats the two alike.

mod activities;
mod events;
mod execution;
mod observe;
mod place;
mod row;

pub use activities::{Execution, Mapped, OWN_CODE, latest_of_each};
pub use events::{Expected, Heard, sighting_of_events};
pub use execution::{Activity, Closed, Described, End, History, Pending, Signalled, Tracked};
pub use observe::observe;
pub use place::{NamedStep, Outcome, Position, ShownStep, StepIs, StepRow, StepRule, name_for};
pub use row::{Reading, RowPhase, SagaRow};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::{
    json::Json,
    machine::{Call, Op, Phase, Stop},
    time::Time,
};

/// What a watched workflow's state keeps of the last sighting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seen {
    /// When the source was asked. An answer that was asked for earlier is out of date.
    pub at: Time,
    /// Changes whenever anything seen does.
    pub digest: String,
    /// What the source says, where its mapping cannot place that.
    pub as_is: Option<String>,
    /// The source keeps no start, so ages count from when we first saw it.
    pub first_seen: bool,
    /// It had already ended when we first saw it, and the source does not say when.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_end_unknown: bool,
    /// Steps can be done and undone between two looks, leaving no trace.
    pub has_gaps: bool,
    /// An error that the row still holds from a step that it has got past.
    pub spent_error: Option<String>,
    pub is_deleted: bool,
    /// A row's time of creation, after a line that names its column. It tells the row from a later one with the same id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution: Option<Box<Tracked>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untold: Option<Untold>,
    /// The step of its flow that only stands for where a row is, and is not known to be a step of the saga.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marker: Option<String>,
    /// Its row has no count of steps that an action could move.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_uncounted: bool,
    /// Set for a row that its workflow's flow and key do not lead to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Box<Origin>>,
}

/// What a saga table does not say of one of its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum Untold {
    /// Which step it is at.
    Step,
    /// What became of the steps other than those that are shown.
    OtherSteps,
    /// What was undone after it failed.
    Undoing,
    /// How it ended.
    Outcome,
}

/// The row of a saga table that a workflow is read from. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// The `flow` of its table's settings. Its own may be another, by its type.
    pub table: String,
    /// What its type column holds.
    pub kind: Option<String>,
    pub id: String,
    pub business_key: Option<String>,
}

/// One look at a workflow.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub seen: Seen,
    pub started_at: Option<Time>,
    pub phase: Phase,
    /// Whole, from a source that keeps tries and times. The others give `finished`, `current` and `error`.
    pub calls: Vec<Call>,
    /// The calls that have finished, in order, each with its time if the source keeps that.
    pub finished: Vec<(usize, Op, Option<Time>)>,
    pub current: Option<(usize, Op)>,
    pub stop: Option<Stop>,
    pub error: Option<String>,
    pub payload: Json,
}
