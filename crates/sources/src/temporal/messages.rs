//! What passes between a node, a workflow of ours on Temporal, and its activities. Temporal stores these in histories:
//! add fields with defaults, and rename nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use model::{
    action::ActionRequest,
    flow::{ReplyRule, ServiceRules},
    ids::WorkflowId,
    json::Json,
    machine::{Cancellation, Edit, Emit, Letter, Pause, Post, Record, Request, Response, Rules, Signal, State},
    time::Time,
};
use serde::{Deserialize, Serialize};

/// All that a run needs, so that it reads nothing from our database.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Begin {
    pub id: WorkflowId,
    pub flow: Json,
    pub version: i32,
    pub started_at: Time,
    pub traceparent: Option<String>,
    /// As first sent.
    pub payload: Json,
    pub edits: Vec<Edit>,
    /// Under a name that a worker of the first release cannot read, since that worker would send other keys.
    #[serde(rename = "progress", alias = "state")]
    pub state: State,
    #[serde(default)]
    pub rules: Rules,
    pub signals: Vec<Signal>,
    /// Mail that it has yet to take, and the id of each letter that it has been sent, since one may come again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub letters: Vec<Letter>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub taken: BTreeSet<i64>,
    pub keys_last: BTreeMap<String, Duration>,
    /// As each service had them when it was last called.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub replies: ServiceRules,
    /// How long a silent worker keeps a call.
    pub lease: Duration,
}

/// Where a workflow stands, with what our database may not yet have. Each item has the revision that it belongs to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub id: WorkflowId,
    pub version: i32,
    pub state: State,
    pub records: Vec<(u32, Record)>,
    pub emits: Vec<(u32, Emit)>,
    /// Each with the serial number of its decision.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub posts: Vec<(u64, Post)>,
}

/// A person's action.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Act {
    pub actor: String,
    pub approved_by: Option<String>,
    pub request: ActionRequest,
    /// For a move: the version to move to.
    pub flow: Option<Json>,
    /// Past this the person has been told that nothing was changed.
    pub until: Time,
}

/// A cancellation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cancel {
    pub cancellation: Cancellation,
    /// Past this the sender has been told that nothing was changed.
    pub until: Time,
}

/// Asks what a workflow must know before it gives something up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Look {
    pub id: WorkflowId,
    pub started_at: Time,
}

/// The answer to a [`Look`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outlook {
    /// Pauses and outages since the workflow started.
    pub pauses: Vec<Pause>,
    pub read_at: Time,
    pub keys_last: BTreeMap<String, Duration>,
    /// A node may have kept one and then failed to pass it on.
    pub signals: Vec<Signal>,
    /// It gets the signal `wake` when one of the pauses ends.
    #[serde(default)]
    pub will_be_woken: bool,
}

/// Asks a worker to make a step's call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub id: WorkflowId,
    pub request: Request,
    pub started_at: Time,
    pub traceparent: Option<String>,
    /// For a branch's forward call: it is not made if any of these workflows is halted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub halted_by: Vec<WorkflowId>,
}

/// The answer to a [`Call`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Made {
    /// None if the call was not made, because its service is paused, has no room or is not this worker's.
    pub response: Option<Response>,
    /// The service that responded, and the rules that it has now.
    #[serde(default)]
    pub replies: Option<(String, Vec<ReplyRule>)>,
    /// The service's pauses and our outages, since the workflow started.
    pub pauses: Vec<Pause>,
    /// When those were known.
    #[serde(default)]
    pub read_at: Option<Time>,
    /// No running worker declares the service.
    #[serde(default)]
    pub is_unserved: bool,
    /// A restore has taken the workflow out of our database, so its run must end.
    #[serde(default)]
    pub is_forgotten: bool,
    /// It is a branch of a workflow that is halted.
    #[serde(default)]
    pub is_halted: bool,
    /// Its service has as many calls out as it may.
    #[serde(default)]
    pub is_full: bool,
    /// Its service is paused, and it gets the signal `wake` when that ends.
    #[serde(default)]
    pub will_be_woken: bool,
}
