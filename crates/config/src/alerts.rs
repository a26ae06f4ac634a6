//! When alerts fire, and who hears of it.

use bytesize::ByteSize;
use model::{escalation::Names, time::Span};
use serde::Deserialize;

/// The thresholds of the alerts.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    /// The sinks that are told when an alert starts and stops.
    pub notify: Names,
    pub oldest_unpublished: Span,
    pub slot_lag: ByteSize,
    pub relay_silent: Span,
    pub housekeeping_silent: Span,
    pub idempotency_size: ByteSize,
    pub expired_keys: Span,
    pub stuck: u32,
    pub oldest_stuck: Span,
    pub oldest_transaction: Span,
    /// A prepared transaction that is older gets a case.
    pub oldest_prepared: Span,
    /// By how many percentage points a flow's share of refused workflows may rise above its usual share.
    pub refusal_jump: u8,
    /// A cause that is seen after being away for this long is back again.
    pub back_after: Span,
}

impl Default for Alerts {
    fn default() -> Self {
        Self {
            notify: Names::default(),
            oldest_unpublished: Span::seconds(5 * 60),
            slot_lag: ByteSize::gib(1),
            relay_silent: Span::seconds(60),
            housekeeping_silent: Span::seconds(30 * 60),
            idempotency_size: ByteSize::gib(10),
            expired_keys: Span::seconds(86_400),
            stuck: 10,
            oldest_stuck: Span::seconds(3600),
            oldest_transaction: Span::seconds(2 * 60),
            oldest_prepared: Span::seconds(60),
            refusal_jump: 20,
            back_after: Span::seconds(3600),
        }
    }
}
