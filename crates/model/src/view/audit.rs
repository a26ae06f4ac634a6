//! The audit record.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{ids::WorkflowId, json::Json};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AuditRecord {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub actor: String,
    /// Set if the actor is a token: who made it.
    pub made_by: Option<String>,
    pub action: String,
    /// What was acted on, such as `order 1042`.
    pub subject: String,
    pub workflow: Option<WorkflowId>,
    pub reason: Option<String>,
    pub detail: Json,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    /// Words that the record holds, in any letter case: in its actor, action, subject, reason or detail.
    pub q: Option<String>,
    pub action: Option<String>,
    /// Only what was done to the workflow with this id.
    pub workflow: Option<WorkflowId>,
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    pub after: Option<i64>,
}
