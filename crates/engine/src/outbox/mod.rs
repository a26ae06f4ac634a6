//! Outboxes: relaying their messages, measuring them and acting on them.

mod act;
mod duty;
mod events;
mod failures;
mod list;
mod measure;
mod own;
mod relay;
mod review;
mod slot;
mod table;

use std::{sync::Arc, time::Duration};

use model::{ids::OWN_SOURCE, problem::Problem};
pub(crate) use own::{Announcement, announce};
use parking_lot::Mutex;
pub use slot::drop_slot;
use sqlx::{PgConnection, PgPool};
pub(crate) use table::OutboxTable;

use crate::{
    Engine, Result,
    config::{self, Config},
    sources::{Source, Sources},
};

/// For a statement that touches few rows.
const BRIEF: Duration = Duration::from_secs(5);
/// For a statement that may walk every pending row.
const LONG: Duration = Duration::from_secs(30);

pub(crate) struct Outbox {
    source: Arc<Source>,
    settings: config::Outbox,
    /// Each has a relay of its own. Only our own outbox has more than one, and one that is only watched has none.
    sinks: Vec<String>,
    table: Mutex<Option<Arc<OutboxTable>>>,
}

/// The sources' outboxes by name, then ours if it has anywhere to deliver.
pub(crate) fn configured(config: &Config, sources: &Sources, pool: &PgPool) -> Vec<Arc<Outbox>> {
    let own = (!config.sinks.is_empty()).then(|| own::source(pool));
    let outbox = |source: &Arc<Source>| {
        let settings = source.config.outbox.clone()?;
        let sinks = match source.name.as_str() {
            OWN_SOURCE => config.sinks.keys().cloned().collect(),
            _ => settings.relay_to.iter().cloned().collect(),
        };
        Some(Arc::new(Outbox { source: source.clone(), settings, sinks, table: Mutex::default() }))
    };
    sources.values().chain(&own).filter_map(outbox).collect()
}

impl Outbox {
    fn name(&self) -> &str {
        &self.source.name
    }

    fn is_own(&self) -> bool {
        self.name() == OWN_SOURCE
    }

    /// The table as it was last read from the catalogue.
    pub async fn table(&self) -> Result<Arc<OutboxTable>> {
        let known = self.table.lock().clone();
        match known {
            Some(table) => Ok(table),
            None => self.read_table().await,
        }
    }

    async fn read_table(&self) -> Result<Arc<OutboxTable>> {
        let table = self.within(BRIEF, async |connection| self.source.table(connection, &self.settings.table).await);
        let table = table.await.and_then(|table| OutboxTable::new(table, &self.settings, self.is_own()));
        let table = table.map(Arc::new);
        *self.table.lock() = table.clone().ok();
        table
    }

    /// After a failure the table is read again, since a change to it may be the cause.
    pub async fn within<T>(
        &self,
        limit: Duration,
        work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>,
    ) -> Result<T> {
        self.source.within(limit, work).await.inspect_err(|_| *self.table.lock() = None)
    }
}

impl Engine {
    pub(crate) fn outbox(&self, source: &str) -> Result<&Arc<Outbox>> {
        let found = self.outboxes.iter().find(|outbox| outbox.name() == source);
        Ok(found.ok_or_else(|| Problem::not_found(format!("source {source:?} with an outbox")))?)
    }
}
