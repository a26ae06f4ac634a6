//! Cases: what needs a person.

mod actions;
mod escalation;
mod handling;
mod load;
mod notes;
mod notices;
mod queue;
mod subject;

use std::sync::Arc;

use config::Config;
use store::{Clock, Flows, Pauses, Pool, Workflows};

use crate::Search;

/// The queue of cases, what people do with them, and their escalation.
pub struct Cases {
    pub(crate) pool: Pool,
    pub(crate) config: Arc<Config>,
    pub(crate) clock: Arc<Clock>,
    pub(crate) pauses: Arc<Pauses>,
    pub(crate) flows: Arc<Flows>,
    pub(crate) workflows: Arc<Workflows>,
    pub(crate) search: Arc<Search>,
}
