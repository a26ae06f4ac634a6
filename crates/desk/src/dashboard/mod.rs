//! The figures that managers see, and the lists behind them.

mod figures;
mod history;
mod stakes;
mod tallies;

use std::sync::Arc;

use store::{Clock, Flows, Pool};

use crate::{Amounts, Calendar, Causes, Search};

/// Works the dashboard out, in the time zone of whoever reads it.
pub struct Figures {
    pub(crate) pool: Pool,
    pub(crate) clock: Arc<Clock>,
    pub(crate) flows: Arc<Flows>,
    pub(crate) search: Arc<Search>,
    pub(crate) amounts: Arc<Amounts>,
    pub(crate) causes: Arc<Causes>,
    pub(crate) calendar: Arc<Calendar>,
}
