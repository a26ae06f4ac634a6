//! Causes that last: what each holds up now, what it has done before, and what people have written of it.

mod describe;
mod notes;
mod record;
mod rules;
mod show;

use std::sync::Arc;

use config::Config;
use store::{Clock, Flows, Pool};

pub(crate) use self::{describe::Described, rules::RULE_MARK};
use crate::{Amounts, Calendar};

/// The history of every cause.
pub struct Causes {
    pub(crate) pool: Pool,
    pub(crate) config: Arc<Config>,
    pub(crate) clock: Arc<Clock>,
    pub(crate) flows: Arc<Flows>,
    pub(crate) amounts: Arc<Amounts>,
    pub(crate) calendar: Arc<Calendar>,
}
