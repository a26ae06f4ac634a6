//! What staff need beside a workflow's own story.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::WorkflowSummary;
use crate::{json::Path, money::Money};

/// What is at stake in a workflow, and where to look further.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Context {
    /// Null if it has none, or if that is private and the caller may not read it.
    pub amount: Option<Money>,
    /// The flow's links, but for those whose values are missing or are private to the caller.
    pub links: Vec<TeamLink>,
    /// The W3C trace id of its calls. Null for a workflow that something else runs.
    pub trace_id: Option<String>,
    /// The newest workflows that share one of its `related` values.
    pub related: Vec<RelatedWorkflow>,
    /// The id of the cause that holds it up, or else of the one that compensated it.
    pub cause_id: Option<String>,
    /// How many other rows of the queue have the cause that holds it up.
    pub others_queued: i64,
    /// How many other workflows were compensated by the cause that compensated it.
    pub others_compensated: i64,
    /// The runbook of the step that holds it up.
    pub runbook: Option<String>,
    /// The name of the signal that its current step is waiting for.
    pub awaited_signal: Option<String>,
    /// The values that its step saves from that signal.
    pub signal_paths: Vec<String>,
    /// For support: what they can do for a customer who wants it cancelled.
    pub cancel: Option<CancelOffer>,
}

/// One of a team's own pages about a workflow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TeamLink {
    pub label: String,
    pub url: String,
}

/// A workflow that shares a value with another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RelatedWorkflow {
    pub workflow: WorkflowSummary,
    /// Where the other has that value.
    pub field: Path,
}

/// What support can do about cancelling a workflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CancelOffer {
    Cancel,
    /// Escalate it, with a note that asks an operator to.
    Ask,
}
