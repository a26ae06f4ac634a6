//! Alerts.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AlertKind {
    OldestUnpublished,
    SlotLag,
    RelaySilent,
    CleanUpSilent,
    OutboxDown,
    IdempotencySize,
    ExpirySilent,
    ExpiredKeys,
    IdempotencyDown,
    Stuck,
    OldestStuck,
    WatchDown,
    OldestTransaction,
    /// Its `source` is the service.
    MissingService,
    OutboxUnfit,
    IdempotencyUnfit,
    WatchUnfit,
    /// Its `source` is the inbound, here and in the next.
    InboundUnmatched,
    InboundDown,
    /// Its `source` is the flow, and its reading a percentage.
    RefusalShare,
}

/// The page that shows what an alert is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AlertSubject {
    Outbox,
    Idempotency,
    Workflows,
    Database,
    Inbound,
}

/// The unit of an alert's reading and threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Seconds,
    Bytes,
    Count,
}

impl AlertKind {
    /// What alerts of this kind are about, which decides the page that they lead to.
    pub fn subject(self) -> AlertSubject {
        use AlertKind::*;
        match self {
            OldestUnpublished | SlotLag | RelaySilent | CleanUpSilent | OutboxDown | OutboxUnfit => {
                AlertSubject::Outbox
            }
            IdempotencySize | ExpirySilent | ExpiredKeys | IdempotencyDown | IdempotencyUnfit => {
                AlertSubject::Idempotency
            }
            Stuck | OldestStuck | WatchDown | WatchUnfit | MissingService | RefusalShare => AlertSubject::Workflows,
            InboundUnmatched | InboundDown => AlertSubject::Inbound,
            OldestTransaction => AlertSubject::Database,
        }
    }

    /// The unit of this kind's reading and threshold.
    pub fn unit(self) -> Unit {
        match self {
            Self::SlotLag | Self::IdempotencySize => Unit::Bytes,
            Self::Stuck | Self::OutboxDown | Self::IdempotencyDown | Self::WatchDown | Self::MissingService => {
                Unit::Count
            }
            Self::OutboxUnfit | Self::IdempotencyUnfit | Self::WatchUnfit => Unit::Count,
            Self::InboundUnmatched | Self::InboundDown | Self::RefusalShare => Unit::Count,
            _ => Unit::Seconds,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Alert {
    pub kind: AlertKind,
    pub source: String,
    /// The last reading, in seconds, bytes or as a count.
    pub value: i64,
    /// It fires while the reading is above this.
    pub threshold: i64,
    pub started_at: DateTime<Utc>,
    /// For `oldest_transaction`, whose it is.
    pub blocker: Option<String>,
    /// For a table that cannot be read or is unfit, or a job that keeps failing: why, and the remedy.
    pub cause: Option<String>,
}

impl Alert {
    /// The path of the console page that shows what the alert is about.
    pub fn path(&self) -> String {
        match self.kind.subject() {
            AlertSubject::Outbox => format!("/outbox/{}", self.source),
            AlertSubject::Idempotency => "/idempotency".to_owned(),
            AlertSubject::Inbound => "/services".to_owned(),
            AlertSubject::Database => "/dashboard".to_owned(),
            _ if matches!(self.kind, AlertKind::WatchDown | AlertKind::WatchUnfit) => {
                format!("/workflows?source={}", self.source)
            }
            _ if self.kind == AlertKind::MissingService => "/queue".to_owned(),
            _ if self.kind == AlertKind::RefusalShare => "/causes".to_owned(),
            AlertSubject::Workflows => "/workflows?status=stuck".to_owned(),
        }
    }
}
