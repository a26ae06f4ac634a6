//! Outboxes: relaying their messages, measuring them and acting on them.

mod act;
mod act_on_parked;
mod duty;
mod events;
mod failures;
mod fitness;
mod list;
mod marking;
mod marks;
mod measure;
mod own;
mod relay;
mod review;
mod slot;
mod table;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use model::{ids::OWN_SOURCE, problem::Problem};
pub(crate) use own::{Announcement, announce};
use parking_lot::Mutex;
pub use slot::drop_slot;
use sqlx::{PgConnection, PgPool};
pub(crate) use table::OutboxTable;

use crate::{
    Engine, Result,
    config::{self, Config},
    sources::{Source, Sources, down},
};

/// For a statement that touches few rows.
const BRIEF: Duration = Duration::from_secs(5);
/// For a statement that may walk every pending row.
const LONG: Duration = Duration::from_secs(30);

/// How long what the catalogue said of a table is relied on.
const CATALOGUE_LASTS: Duration = Duration::from_secs(3);

pub(crate) struct Outbox {
    source: Arc<Source>,
    settings: config::Outbox,
    /// Each has a relay of its own. Only our own outbox has more than one, and one that is only watched has none.
    sinks: Vec<String>,
    catalogued: Mutex<Option<Catalogued>>,
}

/// The table as it was last read from the catalogue.
#[derive(Clone)]
struct Catalogued {
    table: Arc<OutboxTable>,
    why_not_relay: Option<String>,
    at: Instant,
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
        Some(Arc::new(Outbox { source: source.clone(), settings, sinks, catalogued: Mutex::default() }))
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

    pub fn max_message_bytes(&self) -> usize {
        self.settings.max_message_size.0 as usize
    }

    pub async fn table(&self) -> Result<Arc<OutboxTable>> {
        Ok(self.catalogued().await?.table)
    }

    /// The table, if it has all that relaying needs.
    async fn table_to_relay(&self) -> Result<Arc<OutboxTable>> {
        let Catalogued { table, why_not_relay, .. } = self.catalogued().await?;
        why_not_relay.map_or(Ok(table), |why| Err(down(self.name(), why)))
    }

    async fn catalogued(&self) -> Result<Catalogued> {
        let known = self.catalogued.lock().clone();
        match known.filter(|known| known.at.elapsed() < CATALOGUE_LASTS) {
            Some(known) => Ok(known),
            None => self.read_catalogue().await,
        }
    }

    async fn read_catalogue(&self) -> Result<Catalogued> {
        let read = self.within(BRIEF, async |connection| {
            let table = self.source.table(connection, &self.settings.table).await?;
            let table = OutboxTable::new(table, &self.settings, self.is_own())?;
            let why_not_relay = match self.settings.relay_to {
                Some(_) => table.why_not_relay(&self.settings, connection).await?,
                None => None,
            };
            Ok(Catalogued { table: Arc::new(table), why_not_relay, at: Instant::now() })
        });
        read.await.inspect(|read| *self.catalogued.lock() = Some(read.clone()))
    }

    /// After a failure the table is read again, since a change to it may be the cause.
    pub async fn within<T>(
        &self,
        limit: Duration,
        work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>,
    ) -> Result<T> {
        self.source.within(limit, work).await.inspect_err(|_| *self.catalogued.lock() = None)
    }
}

impl Engine {
    pub(crate) fn outbox(&self, source: &str) -> Result<&Arc<Outbox>> {
        let found = self.outboxes.iter().find(|outbox| outbox.name() == source);
        Ok(found.ok_or_else(|| Problem::not_found(format!("source {source:?} with an outbox")))?)
    }
}
