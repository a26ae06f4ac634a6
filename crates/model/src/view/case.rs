//! Cases, and the queue that lists them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cause, WorkflowSummary};
use crate::{escalation::Handover, flow::OnDeadline, text::Text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Case {
    pub id: i64,
    pub opened_at: DateTime<Utc>,
    pub closed_at: Option<DateTime<Utc>>,
    /// Each team that the case reaches while it stays open, and when.
    pub escalation: Vec<Handover>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct QueueRow {
    pub workflow: WorkflowSummary,
    /// Null for a workflow that is failing but not yet late.
    pub case: Option<Case>,
    pub late_at: Option<DateTime<Utc>>,
    pub fix_by: Option<DateTime<Utc>>,
    pub on_deadline: OnDeadline,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CauseGroup {
    /// Names the group in a URL.
    pub id: String,
    /// Null for workflows that are late though nothing is failing.
    pub cause: Option<Cause>,
    pub step_title: Option<Text>,
    pub count: i64,
    /// The most urgent of them.
    pub rows: Vec<QueueRow>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Queue {
    pub open_cases: i64,
    pub not_yet_late: i64,
    pub groups: Vec<CauseGroup>,
}
