//! What the state of a workflow that something else runs keeps of its source. This is a stored format.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::{action::WhyNot, time::Time};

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

/// What a workflow's state keeps of its execution. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracked {
    pub id: String,
    pub run: String,
    pub first_run: String,
    pub is_closed: bool,
    /// The latest of each kind of activity in the runs before this one.
    pub earlier: Vec<Activity>,
    /// The id of the pending activity that the workflow is at.
    pub activity: Option<String>,
    /// Its tries as the server counts them, which begins again at a reset.
    pub tries_since_reset: u32,
    /// Its time limit has all but passed. Temporal would begin a further try, and give it up at once.
    pub is_out_of_time: bool,
    pub is_cancelled: bool,
    pub why_no_fix: Option<WhyNot>,
    pub knows_undos: bool,
    /// The server can pause and reset activities.
    pub can_steer: bool,
}

/// One activity in a run's history, and how it ended if it has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub id: String,
    pub kind: String,
    pub at: Time,
    pub tries: u32,
    pub end: Option<(Time, End)>,
}

/// How an activity ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    Done,
    ByHand,
    Failed(String),
    Cancelled,
}
