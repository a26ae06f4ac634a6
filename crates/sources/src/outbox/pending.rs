//! Reading the pending messages of an outbox, for the relay.

use std::time::Instant;

use sqlx::AssertSqlSafe;
use store::{Heading, Result};

use super::{BRIEF, LONG, Outbox, marking::VERSION, marks::Marks, table::OutboxTable};
use crate::Document;

/// Each scan walks past the rows of the keys that have lanes, so it pays to take many at once.
pub const SCAN_ROWS: usize = 4000;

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
    pub bytes: i32,
}

/// A key, its sink, how many of its messages are pending, and which of those were asked about.
pub type PendingOfKey = (String, Option<String>, i64, Option<Vec<String>>);

impl Outbox {
    /// The oldest pending messages of `keys`, or of all keys but those. Only our own outbox takes a sink.
    pub async fn scan(&self, of_sink: Option<&str>, keys: &[&str], is_wanted: bool) -> Result<Vec<Queued>> {
        let table = self.table_to_relay().await?;
        let OutboxTable { name, event_id, key, payload, sink, .. } = &*table;
        let (is_pending, document) = (&table.marks.is_pending, payload.document());
        let (heading, order) = (table.heading(), table.oldest_first());
        let is_for_sink = if self.is_own() { format!("{sink} = $2") } else { "$2::text is null".to_owned() };
        // Spelt out, since with a parameter the planner would expect few rows and sort the whole backlog.
        let among = if is_wanted { "in" } else { "not in" };
        // The stored size comes first because it is known without unpacking the value.
        let select = format!(
            "select {heading}, {event_id} as event_id, sagadesk_version as version,
                 case when {payload} is null then 'null' when pg_column_size({payload}) > {SMALL_PAYLOAD_BYTES} then null
                      when octet_length({document}) <= {SMALL_PAYLOAD_BYTES} then {document} end as payload
             from (select *, {VERSION} as sagadesk_version from {name} m
                   where {is_pending} and {is_for_sink} and {key} {among} (select unnest($1::text[]))
                   order by {order} limit {SCAN_ROWS}) m
             order by {order}"
        );
        let query = sqlx::query_as(AssertSqlSafe(select)).bind(keys).bind(of_sink);
        self.within(LONG, async |connection| Ok(query.fetch_all(connection).await?)).await
    }

    /// The pending row, with its payload if that has no more than `room` bytes. One that has been written to since the
    /// scan is left to the next scan, which knows its place in the order.
    pub async fn reread(&self, id: &str, version: &str, room: usize) -> Result<Option<Reread>> {
        let table = self.table_to_relay().await?;
        let select = format!(
            "select {}, $2 as version from {} where {} and {} and {VERSION} = $2",
            table.message_within(room),
            table.name,
            table.is_among("$1"),
            table.marks.is_pending,
        );
        let query = sqlx::query_as(AssertSqlSafe(select)).bind([id]).bind(version);
        self.within(BRIEF, async |connection| Ok(query.fetch_optional(connection).await?)).await
    }

    /// What is pending under each of `keys`, and which of `ids` are. Nothing if the table does not say.
    pub async fn pending_of_keys(&self, keys: &[&str], ids: &[&str]) -> Result<Option<Vec<PendingOfKey>>> {
        let table = self.table().await?;
        let OutboxTable { name, id, key, sink, marks: Marks { is_pending, is_unsettled: Some(_), .. }, .. } = &*table
        else {
            return Ok(None);
        };
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "select {key}, {sink}, count(*), array_agg({id}::text) filter (where {id}::text in (select unnest($1::text[])))
             from {name} where {is_pending} and {key} in (select unnest($2::text[])) group by 1, 2"
        )));
        let query = query.bind(ids).bind(keys);
        self.within(LONG, async |connection| Ok(Some(query.fetch_all(connection).await?))).await
    }
}
