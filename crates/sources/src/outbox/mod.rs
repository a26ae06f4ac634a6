//! Outbox tables: reading, marking and measuring their messages.

mod events;
mod fitness;
mod list;
mod marking;
mod marks;
mod measure;
mod pending;
mod slot;
mod table;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use config::{Config, SourceUrl, TableName};
use model::{ids::OWN_SOURCE, problem::Problem};
use parking_lot::Mutex;
use store::{KEEP_ANNOUNCEMENTS_FOR, Pool, Result};

pub(crate) use self::table::OutboxTable;
pub use self::{
    events::{Event, Events},
    list::{MESSAGES_PER_PAGE, MessageRow, Rows},
    marking::{Delivery, fingerprint},
    measure::Pace,
    pending::{PendingOfKeys, Queued, Reread},
    slot::drop_slot,
};
use crate::{Source, Sources, database::Db, down};

/// For a statement that touches few rows.
const BRIEF: Duration = Duration::from_secs(5);
/// For a statement that may walk every pending row.
const LONG: Duration = Duration::from_secs(30);

/// How long what the catalogue said of a table is relied on.
const CATALOGUE_LASTS: Duration = Duration::from_secs(3);

/// A source's outbox.
pub struct Outbox {
    pub source: Arc<Source>,
    pub settings: config::Outbox,
    /// Each has a relay of its own. Only our own outbox has more than one, and one that is only watched has none.
    pub sinks: Vec<String>,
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
pub struct Outboxes(pub Vec<Arc<Outbox>>);

impl Outboxes {
    /// Connects to none of them yet.
    pub fn new(config: &Config, sources: &Sources, pool: &Pool) -> Self {
        let own = (!config.sinks.is_empty()).then(|| own_source(pool));
        let outbox = |source: &Arc<Source>| {
            let settings = source.config.outbox.clone()?;
            let sinks = match source.name.as_str() {
                OWN_SOURCE => config.sinks.keys().cloned().collect(),
                _ => settings.relay_to.iter().cloned().collect(),
            };
            Some(Arc::new(Outbox { sinks, ..Outbox::watched(source, settings) }))
        };
        Self(sources.values().chain(&own).filter_map(outbox).collect())
    }

    /// The outbox of this source.
    pub fn get(&self, source: &str) -> Result<&Arc<Outbox>> {
        let found = self.0.iter().find(|outbox| outbox.name() == source);
        Ok(found.ok_or_else(|| Problem::not_found(format!("source {source:?} with an outbox")))?)
    }
}

/// Our database, as a source with our own outbox.
fn own_source(pool: &Pool) -> Arc<Source> {
    let mut outbox = config::Outbox::default();
    outbox.table = TableName { schema: None, name: "announcements".to_owned() };
    outbox.keep_for = Some(KEEP_ANNOUNCEMENTS_FOR);
    let url = SourceUrl::Postgres(Box::new((*pool.connections.connect_options()).clone()));
    let config = config::Source { writable: true, outbox: Some(outbox), ..config::Source::at(url) };
    Arc::new(Source::new(OWN_SOURCE, &config))
}

impl Outbox {
    /// An outbox that no relay of ours delivers.
    pub fn watched(source: &Arc<Source>, settings: config::Outbox) -> Self {
        Self { source: source.clone(), settings, sinks: Vec::new(), catalogued: Mutex::default() }
    }

    /// The name of its source.
    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// Whether it is the one in our own database.
    pub fn is_own(&self) -> bool {
        self.name() == OWN_SOURCE
    }

    /// A sentence about its table, which `rest` continues.
    pub fn sentence(&self, rest: &str) -> String {
        format!("The table {} {rest}", self.settings.table)
    }

    /// The size of the largest payload that is relayed.
    pub fn max_message_bytes(&self) -> usize {
        self.settings.max_message_size.0 as usize
    }

    async fn table(&self) -> Result<Arc<OutboxTable>> {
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
        let read = self.within(BRIEF, async |db| {
            let table = self.source.table(db, &self.settings.table, &self.settings.layout).await?;
            let table = OutboxTable::new(table, &self.settings, self.is_own())?;
            let why_not_relay = match self.settings.relay_to {
                Some(_) => table.why_not_relay(&self.settings, db).await?,
                None => None,
            };
            Ok(Catalogued { table: Arc::new(table), why_not_relay, at: Instant::now() })
        });
        read.await.inspect(|read| *self.catalogued.lock() = Some(read.clone()))
    }

    /// After a failure the table is read again, since a change to it may be the cause.
    async fn within<T>(&self, limit: Duration, work: impl AsyncFnOnce(&mut Db) -> Result<T>) -> Result<T> {
        self.source.within(limit, work).await.inspect_err(|_| *self.catalogued.lock() = None)
    }
}
