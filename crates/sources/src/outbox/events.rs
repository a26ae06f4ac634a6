//! Reading an outbox's messages as the events of a choreography.
//!
//! Ids and times are given out before commit, so a cursor would pass an event that commits late. Each look therefore
//! goes back over everything that was new within the last two minutes.

use futures::TryStreamExt;
use model::time::{Span, Time};
use sqlx::{AssertSqlSafe, PgConnection};
use store::Result;

use super::{LONG, Outbox, table::OutboxTable};
use crate::{Document, catalogue::ColumnKind};

const OVERLAP: Span = Span::seconds(120);

/// On first attaching, this many of the newest rows are read.
const HISTORY_ROWS: i64 = 1000;

/// How far an outbox has been read: the newest id or time at an earlier moment, and the one to take its place.
#[derive(Clone, Copy, sqlx::FromRow)]
pub struct Progress {
    pub settled: i64,
    pub pending: i64,
    pub pending_at: Time,
}

/// Which events to read.
pub enum Events<'a> {
    WithIds(&'a [String]),
    WithKeys(&'a [String]),
    /// Those whose payload has any of these texts in it.
    Mentioning(&'a [String]),
}

/// A message, as an event.
#[derive(sqlx::FromRow)]
pub struct Event {
    pub topic: String,
    pub key: String,
    pub at: Option<Time>,
    /// None if it is over the size that was asked for.
    pub payload: Option<Document>,
}

impl Outbox {
    /// The ids of these topics' rows past what is settled, and the progress to keep. An outbox with neither a number for
    /// its id nor a time is read whole each time; such tables are emptied as they are delivered.
    pub async fn recent_ids(
        &self,
        topics: &[String],
        last: Option<Progress>,
        now: Time,
    ) -> Result<(Vec<String>, Progress)> {
        let table = self.table().await?;
        let OutboxTable { name, id, topic, .. } = &*table;
        let created_at = table.created.as_ref().map_or("null::timestamptz", |at| &at.instant);
        let read = async |connection: &mut PgConnection| {
            let (newest, history, is_past) = if id.kind() == ColumnKind::Number {
                let newest =
                    sqlx::query_scalar(AssertSqlSafe(format!("select coalesce(max({id}), 0)::int8 from {name}")));
                (newest.fetch_one(&mut *connection).await?, HISTORY_ROWS, format!("{id} > $2"))
            } else {
                (now.timestamp(), 3600, format!("({created_at} is null or {created_at} > to_timestamp($2))"))
            };
            let last = last.unwrap_or(Progress { settled: newest - history, pending: newest, pending_at: now });
            let select = AssertSqlSafe(format!("select {id}::text from {name} where {topic} = any($1) and {is_past}"));
            let ids = sqlx::query_scalar(select).bind(topics).bind(last.settled).fetch_all(connection).await?;
            let is_settled = OVERLAP.after(last.pending_at) <= now;
            Ok((
                ids,
                if is_settled { Progress { settled: last.pending, pending: newest, pending_at: now } } else { last },
            ))
        };
        self.within(LONG, read).await
    }

    /// Passes each of these topics' events through `keep` as it comes, so that only one large payload is in memory.
    pub async fn events<T: Send>(
        &self,
        topics: &[String],
        which: Events<'_>,
        most_bytes: usize,
        keep: impl Fn(Event) -> T + Send,
    ) -> Result<Vec<T>> {
        let table = self.table().await?;
        let OutboxTable { name, topic, key, created_at, .. } = &*table;
        let (condition, values) = match which {
            Events::WithIds(ids) => (table.is_among("$1"), ids),
            Events::WithKeys(keys) => (format!("{} = any($1)", table.bare_key), keys),
            Events::Mentioning(texts) => (
                format!("exists (select from unnest($1::text[]) wanted where {})", table.payload.contains("wanted")),
                texts,
            ),
        };
        let payload = table.payload.document();
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "select {topic} as topic, {key} as key, {created_at} as at,
                    case when octet_length({payload}) <= {most_bytes} then {payload} end as payload
             from {name} where {condition} and {topic} = any($2)"
        )));
        let query = query.bind(values).bind(topics);
        self.within(LONG, async |connection| Ok(query.fetch(connection).map_ok(keep).try_collect().await?)).await
    }
}
