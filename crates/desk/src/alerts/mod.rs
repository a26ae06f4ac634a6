//! Alerts: readings that have passed their thresholds.

mod firing;
mod readings;
mod refusals;

use std::sync::Arc;

use config::Config;
use store::{Clock, Pool};

use crate::{Inbounds, Keys, Messages, Watches};

/// Takes the readings, and keeps the alerts that they raise.
pub struct Alerts {
    pub(crate) pool: Pool,
    pub(crate) config: Arc<Config>,
    pub(crate) clock: Arc<Clock>,
    pub(crate) keys: Arc<Keys>,
    pub(crate) messages: Arc<Messages>,
    pub(crate) watches: Arc<Watches>,
    pub(crate) inbound: Arc<Inbounds>,
}
