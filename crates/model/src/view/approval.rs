//! Actions that wait for a second person.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::{action::Action, ids::WorkflowId, json::Change};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    pub id: i64,
    pub workflow: WorkflowId,
    pub action: Action,
    pub reason: String,
    pub changes: Vec<Change>,
    pub not_applied: bool,
    pub asked_by: String,
    pub asked_at: DateTime<Utc>,
    /// The workflow has moved on since, so it can no longer be approved.
    pub has_lapsed: bool,
    /// The actions open to the caller now.
    pub actions: Vec<ApprovalAction>,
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
pub enum ApprovalAction {
    Approve,
    Decline,
    /// By the person who asked.
    Withdraw,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApprovalRequest {
    pub action: ApprovalAction,
    pub reason: String,
}
