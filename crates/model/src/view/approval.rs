//! Actions that wait for a second person.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::{action::Action, ids::WorkflowId, json::Change};

// An action that waits for a second person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Approval {
    pub id: i64,
    pub workflow: WorkflowId,
    pub action: Action,
    pub reason: String,
    pub changes: Vec<Change>,
    pub not_applied: bool,
    pub asked_by: String,
    /// The user who asked has been disabled since.
    pub asker_is_disabled: bool,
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

// A request to approve, decline or withdraw an action that waits for approval.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApprovalRequest {
    pub action: ApprovalAction,
    pub reason: String,
}

/// Something that happened to a request for approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ApprovalRecord {
    pub at: DateTime<Utc>,
    pub event: ApprovalEvent,
    pub actor: String,
    /// Set if the actor is a token: who made it.
    pub made_by: Option<String>,
    /// What was asked for. Erasing removes it.
    pub action: Option<Action>,
    pub reason: Option<String>,
    pub changes: Vec<Change>,
}

/// Each is stored as the audit record of this name.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ApprovalEvent {
    AskApproval,
    Approve,
    Decline,
    Withdraw,
    /// A newer request took its place.
    RequestReplaced,
    /// The workflow moved on before anyone decided.
    RequestLapsed,
    /// It was approved, and then could not be carried out.
    ApprovedNotDone,
    /// It was approved, and whether it was carried out is not known.
    ApprovedUnconfirmed,
}
