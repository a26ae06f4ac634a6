//! The figures that managers see, and the lists behind them.

mod figures;
mod history;
mod tallies;
mod zones;

use std::{collections::HashSet, sync::Arc};

use store::{Clock, Flows, Pool};

use crate::Search;

/// Works the dashboard out, in the time zone of whoever reads it.
pub struct Figures {
    pub(crate) pool: Pool,
    pub(crate) clock: Arc<Clock>,
    pub(crate) flows: Arc<Flows>,
    pub(crate) search: Arc<Search>,
    /// The names of the time zones, once they have been read.
    pub(crate) zones: tokio::sync::OnceCell<HashSet<String>>,
}
