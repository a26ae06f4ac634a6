//! One action on many workflows.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::{IntoParams, ToSchema};

use super::{CaseFilter, WorkflowSummary};
use crate::{
    action::{Action, WhyNot},
    ids::WorkflowId,
    problem::Problem,
};

/// Workflows a second.
pub const USUAL_PACE: u16 = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BulkRequest {
    /// `retry`, `compensate`, or `move` to the current version.
    pub action: Action,
    #[serde(default)]
    pub reason: String,
    /// The workflows, unless `filter` or `on_version` finds them.
    #[serde(default)]
    pub workflows: Vec<Chosen>,
    /// Rows of the queue, as `GET /cases` narrows them.
    pub filter: Option<CaseFilter>,
    /// The open workflows on one version of a flow.
    pub on_version: Option<OnVersion>,
    /// Leaves out workflows that started later, such as after a preview.
    pub started_before: Option<DateTime<Utc>>,
    /// From 1 to 1,000; 10 by default.
    pub per_second: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OnVersion {
    pub flow: String,
    pub version: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Chosen {
    pub id: WorkflowId,
    /// The revision that was looked at; by default the one that it has when the bulk action begins.
    pub revision: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BulkPreview {
    pub at: DateTime<Utc>,
    pub count: usize,
    /// The first of them, each with why the action would skip it.
    #[schema(value_type = Vec<Vec<Object>>)]
    pub sample: Vec<(WorkflowSummary, Option<WhyNot>)>,
    /// The request's `workflows`, each with its revision.
    pub workflows: Vec<Chosen>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BulkResult {
    Done,
    /// It waits for a second person's approval.
    Asked,
    Skipped,
    Cancelled,
    Waiting,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Bulk {
    pub id: i64,
    pub action: Action,
    pub reason: String,
    pub actor: String,
    pub per_second: i32,
    pub created_at: DateTime<Utc>,
    pub cancelled_by: Option<String>,
    pub ended_at: Option<DateTime<Utc>>,
    pub done: i64,
    pub asked: i64,
    pub skipped: i64,
    pub cancelled: i64,
    pub waiting: i64,
    /// A page of the results. Lists leave it empty.
    pub items: Vec<BulkItem>,
    pub next: Option<String>,
}

impl Bulk {
    pub fn count(&self, result: BulkResult) -> i64 {
        [self.done, self.asked, self.skipped, self.cancelled, self.waiting][result as usize]
    }

    pub fn total(&self) -> i64 {
        BulkResult::VARIANTS.iter().map(|result| self.count(*result)).sum()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BulkItem {
    pub id: WorkflowId,
    /// As it is now. Null if there is no such workflow.
    pub workflow: Option<WorkflowSummary>,
    pub result: BulkResult,
    /// Why it was skipped.
    #[schema(value_type = Option<Object>)]
    pub problem: Option<Problem>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct BulkFilter {
    #[param(inline)]
    pub result: Option<BulkResult>,
    /// The `next` of the page before.
    pub after: Option<WorkflowId>,
}
