//! Outboxes and their messages.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::{IntoParams, ToSchema};

/// One source's outbox as it was last measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct OutboxHealth {
    pub source: String,
    pub measured_at: Option<DateTime<Utc>>,
    /// Why the source cannot be read. The figures are then the last ones known.
    pub down: Option<String>,
    /// What the table lacks for the work that we were given, and the remedy. That work waits meanwhile.
    pub unfit: Option<String>,
    /// The sink that our relay delivers to. Null where the team's own relay delivers.
    pub relay_to: Option<String>,
    /// Why the sink is taking no messages.
    pub sink_error: Option<String>,
    pub capture: Capture,
    /// The time between polls, of which half is added to each message's delay.
    pub poll_ms: u64,
    /// Null where the table does not say, or has not been read yet.
    pub pending: Option<i64>,
    pub oldest_pending_at: Option<DateTime<Utc>>,
    /// The median time from enqueue to delivery, over the last minute.
    pub delay_ms: Option<f64>,
    /// Null where the table does not say.
    pub delivered_last_minute: Option<i64>,
    pub bytes: i64,
    pub parked: i64,
    pub last_parked_at: Option<DateTime<Utc>>,
    /// Messages that the sink has refused, and that are still being tried.
    pub failing: i64,
    /// Its latest answer to one of those.
    pub refusal: Option<String>,
    /// Null where the job is not ours to run.
    pub relay: Option<Heartbeat>,
    pub clean_up: Option<Heartbeat>,
    pub slot: Option<Slot>,
}

// How the relay finds new messages: by polling, or by change data capture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Capture {
    #[default]
    Poll,
    Cdc,
}

/// A job that must keep running.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Heartbeat {
    /// When it last ran without a fault.
    pub at: Option<DateTime<Utc>>,
    /// When it was first configured, which silence counts from until it has run.
    pub since: DateTime<Utc>,
    pub error: Option<String>,
}

/// A replication slot of ours.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Slot {
    pub name: String,
    pub active: bool,
    /// WAL written since the position that we confirmed.
    pub lag_bytes: i64,
    /// WAL that the server keeps on disk for the slot.
    pub retained_bytes: i64,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MessageState {
    Pending,
    /// Refused, and backing off.
    Failing,
    /// Waiting for a person. The messages after it with its key wait too.
    Parked,
    Delivered,
    Discarded,
    /// Its table says that it is never to be sent.
    Cancelled,
    /// Its table does not say whether it was delivered.
    Unknown,
}

// One message in an outbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Message {
    pub source: String,
    pub id: String,
    pub topic: String,
    pub key: String,
    pub state: MessageState,
    pub created_at: Option<DateTime<Utc>>,
    pub delivered_at: Option<DateTime<Utc>>,
    pub tries: u32,
    pub last_error: Option<String>,
    pub next_try_at: Option<DateTime<Utc>>,
    pub parked_at: Option<DateTime<Utc>>,
    /// For a failing or parked message, the later ones of its key.
    pub waiting_behind: i64,
    /// The beginning of the payload. Lists leave it out.
    pub payload: Option<String>,
    /// Consumers may have forgotten it, so a replay could be acted on again.
    pub is_past_keys: bool,
    /// The actions open to the caller now.
    pub actions: Vec<MessageAction>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct MessageFilter {
    pub state: Option<MessageState>,
    pub key: Option<String>,
    /// The `next` of the page before.
    pub after: Option<String>,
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
pub enum MessageAction {
    /// Tries a failing or parked message now.
    Retry,
    /// Sends a delivered or discarded message again.
    Replay,
    /// Gives up a failing or parked message, which lets those behind it go.
    Discard,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MessageRequest {
    pub action: MessageAction,
    pub reason: String,
    /// Replay it although consumers may have forgotten it.
    #[serde(default)]
    pub past_keys: bool,
}

/// An action on all of an outbox's parked messages.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ParkedRequest {
    /// `retry` or `discard`.
    pub action: MessageAction,
    pub reason: String,
    /// The outbox's `last_parked_at` when you looked. A message that was parked since is left alone.
    pub parked_by: DateTime<Utc>,
    /// Narrows it to one topic.
    pub topic: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ParkedOutcome {
    /// How many were acted on.
    pub messages: i64,
}
