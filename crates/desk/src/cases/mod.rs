//! Cases: what needs a person.

mod actions;
mod approvers;
mod board;
mod escalation;
mod handling;
mod load;
mod notes;
mod notices;
mod pages;
mod queue;
mod subject;

use std::sync::Arc;

use config::Config;
use store::{Clock, Flows, Pauses, Pool, Workflows};

use crate::{Amounts, Causes, Search};

/// The queue of cases, what people do with them, and their escalation.
pub struct Cases {
    pub(crate) amounts: Arc<Amounts>,
    pub(crate) causes: Arc<Causes>,
    pub(crate) pool: Pool,
    pub(crate) config: Arc<Config>,
    pub(crate) clock: Arc<Clock>,
    pub(crate) pauses: Arc<Pauses>,
    pub(crate) flows: Arc<Flows>,
    pub(crate) workflows: Arc<Workflows>,
    pub(crate) search: Arc<Search>,
}
