//! Reading the pending messages of an outbox, for the relay.

use std::{
    collections::{HashMap, HashSet},
    time::Instant,
};

use store::{Heading, Result};

use super::{BRIEF, LONG, Outbox, marks::Marks, table::OutboxTable};
use crate::{
    Document,
    database::{Db, Dialect, Values},
};

/// A larger payload is read only when its turn has come.
const SMALL_PAYLOAD_BYTES: usize = 4096;

/// A pending message, as a scan found it.
#[derive(sqlx::FromRow)]
pub struct Queued {
    #[sqlx(flatten)]
    pub heading: Heading,
    pub event_id: String,
    pub version: String,
    /// None unless it is small.
    pub payload: Option<Document>,
    #[sqlx(skip)]
    pub has_failed: bool,
    #[sqlx(skip)]
    pub found_at: Option<Instant>,
}

/// A pending message that was read again, and the size of its payload.
#[derive(sqlx::FromRow)]
pub struct Reread {
    #[sqlx(flatten)]
    pub message: Queued,
    pub bytes: i64,
}

/// What is pending under some keys.
pub struct PendingOfKeys {
    /// How many messages, by key and sink.
    pub counts: HashMap<(String, Option<String>), i64>,
    /// Those of the ids that were asked about.
    pub ids: HashSet<String>,
}

impl Outbox {
    /// The `most` oldest pending messages of `keys`, or of all keys but those. Only our own outbox takes a sink.
    pub async fn scan(
        &self,
        of_sink: Option<&str>,
        keys: &[&str],
        is_wanted: bool,
        most: usize,
    ) -> Result<Vec<Queued>> {
        let table = self.table_to_relay().await?;
        let OutboxTable { name, event_id, key, payload, sink, version, .. } = &*table;
        let (is_pending, document, mut values) =
            (&table.marks.is_pending, payload.document(), Values::new(name.dialect));
        let (heading, order) = (table.heading(), table.oldest_first());
        let is_for_sink = of_sink.map_or("true".to_owned(), |name| format!("{sink} = {}", values.text(name)));
        // Spelt out, since with a parameter the planner would expect few rows and sort the whole backlog.
        let has_key = format!("{}({})", if is_wanted { "" } else { "not " }, values.has(key, keys));
        let rows =
            format!("from {name} m where {is_pending} and {is_for_sink} and {has_key} order by {order} limit {most}");
        let if_small = format!("when octet_length({document}) <= {SMALL_PAYLOAD_BYTES} then {document}");
        let select = match name.dialect {
            // The stored size comes first because it is known without unpacking the value.
            Dialect::Postgres => format!(
                "select {heading}, {event_id} as event_id, sagadesk_version as version,
                     case when {payload} is null then 'null' when pg_column_size({payload}) > {SMALL_PAYLOAD_BYTES} then null
                          {if_small} end as payload
                 from (select *, {version} as sagadesk_version {rows}) m order by {order}"
            ),
            Dialect::MySql => format!(
                "select {heading}, {event_id} as event_id, {version} as version,
                     case when {payload} is null then 'null' {if_small} end as payload {rows}"
            ),
        };
        self.within(LONG, async |db| db.all(values.statement(select)).await).await
    }

    /// The pending row, with its payload if that has no more than `room` bytes. One that has been written to since the
    /// scan is left to the next scan, which knows its place in the order.
    pub async fn reread(&self, id: &str, version: &str, room: usize) -> Result<Option<Reread>> {
        let table = self.table_to_relay().await?;
        let mut values = Values::new(table.name.dialect);
        let version = values.text(version);
        let select = format!(
            "select {}, {version} as version from {} where {} and {} and {} = {version}",
            table.message_within(room),
            table.name,
            table.is_among(&[id], &mut values),
            table.marks.is_pending,
            table.version,
        );
        self.within(BRIEF, async |db| Ok(db.all(values.statement(select)).await?.pop())).await
    }

    /// What is pending under each of `keys`, and which of `ids` are. Nothing if the table does not say.
    pub async fn pending_of_keys(&self, keys: &[&str], ids: &[&str]) -> Result<Option<PendingOfKeys>> {
        let table = self.table().await?;
        let OutboxTable { name, id, key, sink, marks: Marks { is_pending, is_unsettled: Some(_), .. }, .. } = &*table
        else {
            return Ok(None);
        };
        let read = async |db: &mut Db| {
            let mut values = db.values();
            let of_keys = format!("from {name} where {is_pending} and {}", values.has(key, keys));
            let counts =
                format!("select min({key}), {sink}, count(*) {of_keys} group by {}, 2", name.dialect.exact(key));
            let counts: Vec<(String, Option<String>, i64)> = db.all(values.clone().statement(counts)).await?;
            let asked = format!("select {} {of_keys} and {}", id.text(), table.is_among(ids, &mut values));
            Ok(Some(PendingOfKeys {
                counts: counts.into_iter().map(|(key, sink, count)| ((key, sink), count)).collect(),
                ids: db.all(values.statement(asked)).await?.into_iter().map(|(id,): (String,)| id).collect(),
            }))
        };
        self.within(LONG, read).await
    }
}
