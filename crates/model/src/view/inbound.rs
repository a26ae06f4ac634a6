//! Webhooks and brokers' topics, and their messages that no workflow has taken.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How one inbound is doing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct InboundHealth {
    pub name: String,
    pub flow: String,
    /// The path of its webhook, or its sink and topic.
    pub from: String,
    /// Messages that it accepted in the last day, repeats included.
    pub accepted: i64,
    /// Those that failed verification in that time.
    pub rejected: i64,
    /// The messages that it is keeping because no workflow has taken them.
    pub kept: i64,
    /// Those of them that are verified, and that were refused or have waited for over a minute.
    pub overdue: i64,
    /// Why its topic cannot be read.
    pub down: Option<String>,
}

/// A message that no workflow has taken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct InboundMessage {
    pub id: i64,
    pub inbound: String,
    pub flow: String,
    /// The key of the workflow that it is for, if it has one.
    pub key: Option<String>,
    pub received_at: DateTime<Utc>,
    /// When it is removed.
    pub expires_at: DateTime<Utc>,
    /// False while there is no payload to compare its secret with.
    pub is_verified: bool,
    /// Why it was not taken. Without one, it is waiting for its workflow.
    pub refusal: Option<String>,
    /// Its beginning. Null until it is verified, and hidden from those who may not read private values.
    pub body: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum InboundAction {
    Discard,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct InboundRequest {
    pub action: InboundAction,
    pub reason: String,
}
