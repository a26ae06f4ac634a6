//! Services' idempotency keys.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::Heartbeat;

/// One source's idempotency table as it was last measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct IdempotencyHealth {
    pub source: String,
    pub measured_at: Option<DateTime<Utc>>,
    /// Why the source cannot be read. The figures are then the last ones known.
    pub down: Option<String>,
    /// What keeps the expiry from removing keys, and the remedy.
    pub unfit: Option<String>,
    /// Exact for a small table, and PostgreSQL's estimate for a large one.
    pub keys: i64,
    pub bytes: i64,
    /// Null until it has been measured for long enough.
    pub growth_bytes_per_day: Option<i64>,
    /// Keys past their expiry that are still there.
    pub expired: i64,
    pub oldest_expired_at: Option<DateTime<Utc>>,
    /// Claims that have been running too long; the oldest few.
    pub hung: Vec<Key>,
    /// Null where the job is not ours to run.
    pub expiry: Option<Heartbeat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum KeyState {
    Running,
    /// Running for too long. Only a team's own table can hold such a claim.
    Hung,
    /// The reply is stored.
    Stored,
}

// One idempotency key in a service's table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Key {
    pub source: String,
    pub key: String,
    pub state: KeyState,
    pub step: Option<String>,
    pub status: Option<i32>,
    /// The beginning of the stored reply.
    pub reply: Option<String>,
    /// When it was claimed, or for a table with no such column when we first saw it running.
    pub since: Option<DateTime<Utc>>,
    pub expires_at: Option<DateTime<Utc>>,
    pub can_release: bool,
}

/// What the sources that answered hold, and the names of those that did not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Found<T> {
    pub items: Vec<T>,
    pub unanswered: Vec<String>,
}

impl<T> Default for Found<T> {
    fn default() -> Self {
        Self { items: Vec::new(), unanswered: Vec::new() }
    }
}

/// The messages with a workflow's key, and the latest idempotency keys of each of its steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Related {
    pub messages: Vec<super::Message>,
    pub keys: Vec<Key>,
    /// The sources that did not answer.
    pub unanswered: Vec<String>,
}
