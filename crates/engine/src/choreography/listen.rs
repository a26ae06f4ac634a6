//! Copies a choreography's events from one outbox, the first of each kind for each key.
//!
//! Ids and times are given out before commit, so a cursor would pass an event that commits late. Each look therefore
//! goes back over everything that was new within the last two minutes.

use std::{collections::HashSet, time::Duration};

use futures::TryStreamExt;
use model::{
    json::Json,
    limits,
    time::{Span, Time},
    watch::Expected,
};
use sqlx::{AssertSqlSafe, PgConnection};

use crate::{
    Engine, Result,
    config::Choreography,
    outbox::OutboxTable,
    sources::{Document, Kind},
};

const OVERLAP: Span = Span::seconds(120);
const LIMIT: Duration = Duration::from_secs(30);
/// On first attaching, this many of the newest rows are read.
const HISTORY_ROWS: i64 = 1000;
const AT_ONCE: usize = 200;
const PAYLOAD_BYTES: usize = 64 << 10;

pub(super) struct Listener {
    source: String,
    topics: Vec<String>,
    /// The ids in the overlap that have been copied.
    copied: HashSet<String>,
}

/// How far an outbox has been read: the newest id or time at an earlier moment, and the one to take its place.
#[derive(Clone, Copy, sqlx::FromRow)]
struct Marks {
    settled: i64,
    pending: i64,
    pending_at: Time,
}

#[derive(sqlx::FromRow)]
struct Event {
    topic: String,
    key: String,
    at: Option<Time>,
    payload: Option<Document>,
}

impl Listener {
    pub fn new(source: &str, steps: &[Expected]) -> Self {
        let topics =
            steps.iter().flat_map(Expected::names).filter_map(|event| event.strip_prefix(source)?.strip_prefix('/'));
        Self { source: source.to_owned(), topics: topics.map(str::to_owned).collect(), copied: HashSet::new() }
    }

    pub async fn listen(&mut self, engine: &Engine, flow: &Choreography) -> Result<()> {
        let (outbox, now) = (engine.outbox(&self.source)?, engine.now());
        let table = outbox.table().await?;
        let marks =
            sqlx::query_as("select settled, pending, pending_at from outbox_marks where flow = $1 and source = $2");
        let marks: Option<Marks> = marks.bind(&flow.flow).bind(&self.source).fetch_optional(&engine.pool).await?;
        let (ids, marks) =
            outbox.within(LIMIT, async |connection| self.recent(connection, &table, marks, now).await).await?;

        let new: Vec<String> = ids.iter().filter(|id| !self.copied.contains(*id)).cloned().collect();
        for ids in new.chunks(AT_ONCE) {
            self.copy(engine, flow, &table.is_among("$1"), ids).await?;
        }
        self.copied = ids.into_iter().collect();
        let keep = sqlx::query(
            "insert into outbox_marks values ($1, $2, $3, $4, $5)
             on conflict (flow, source) do update set settled = $3, pending = $4, pending_at = $5",
        );
        keep.bind(&flow.flow)
            .bind(&self.source)
            .bind(marks.settled)
            .bind(marks.pending)
            .bind(marks.pending_at)
            .execute(&engine.pool)
            .await?;
        Ok(())
    }

    /// The ids of our topics' rows past the settled mark, and the marks to keep. An outbox with neither a number for its
    /// id nor a time is read whole each time; such tables are emptied as they are delivered.
    async fn recent(
        &self,
        connection: &mut PgConnection,
        table: &OutboxTable,
        marks: Option<Marks>,
        now: Time,
    ) -> Result<(Vec<String>, Marks)> {
        let OutboxTable { name, id, topic, .. } = table;
        let created_at = table.created.as_ref().map_or("null::timestamptz", |at| &at.instant);
        let (newest, history, is_past) = if id.kind() == Kind::Number {
            let newest = sqlx::query_scalar(AssertSqlSafe(format!("select coalesce(max({id}), 0)::int8 from {name}")));
            (newest.fetch_one(&mut *connection).await?, HISTORY_ROWS, format!("{id} > $2"))
        } else {
            (now.timestamp(), 3600, format!("({created_at} is null or {created_at} > to_timestamp($2))"))
        };
        let marks = marks.unwrap_or(Marks { settled: newest - history, pending: newest, pending_at: now });
        let select = format!("select {id}::text from {name} where {topic} = any($1) and {is_past}");
        let ids = sqlx::query_scalar(AssertSqlSafe(select))
            .bind(&self.topics)
            .bind(marks.settled)
            .fetch_all(connection)
            .await?;
        let is_settled = OVERLAP.after(marks.pending_at) <= now;
        Ok((ids, if is_settled { Marks { settled: marks.pending, pending: newest, pending_at: now } } else { marks }))
    }

    /// Finds events that are older than our first look, or that took longer than the overlap to commit.
    pub async fn ask_for(&self, engine: &Engine, flow: &Choreography, keys: &[String]) -> Result<()> {
        let table = engine.outbox(&self.source)?.table().await?;
        let condition = match flow.key {
            Some(_) => {
                format!("exists (select from unnest($1::text[]) wanted where {})", table.payload.contains("wanted"))
            }
            None => format!("{} = any($1)", table.bare_key),
        };
        self.copy(engine, flow, &condition, keys).await
    }

    /// Copies our topics' rows that meet the condition, in which `$1` is `values`.
    async fn copy(&self, engine: &Engine, flow: &Choreography, condition: &str, values: &[String]) -> Result<()> {
        let (outbox, now) = (engine.outbox(&self.source)?, engine.now());
        let table = outbox.table().await?;
        let OutboxTable { name, topic, key, created_at, .. } = &*table;
        let payload = table.payload.document();
        let most = if flow.key.is_some() { outbox.max_message_bytes() } else { PAYLOAD_BYTES };
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "select {topic} as topic, {key} as key, {created_at} as at,
                    case when octet_length({payload}) <= {most} then {payload} end as payload
             from {name} where {condition} and {topic} = any($2)"
        )));
        let query = query.bind(values).bind(&self.topics);
        let row = |event: Event| {
            let payload = event.payload.and_then(Document::text);
            let key = match &flow.key {
                Some(path) => model::text::storable(&Json::parse(payload.as_deref()?).ok()?.at(path)?.scalar_text()?),
                None => event.key,
            };
            let payload = payload.filter(|payload| payload.len() <= PAYLOAD_BYTES).unwrap_or_default();
            (key.len() <= limits::KEY_BYTES)
                .then(|| (key, format!("{}/{}", self.source, event.topic), event.at.unwrap_or(now), payload))
        };
        // One at a time, so that only one large payload is in memory.
        let read =
            outbox.within(LIMIT, async |connection| Ok(query.fetch(connection).map_ok(row).try_collect().await?));
        let rows: Vec<Option<_>> = read.await?;
        let (keys, names, times, payloads): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = rows.into_iter().flatten().collect();
        let insert = sqlx::query(
            "with heard as (
                 insert into heard_events select $1, * from unnest($2::text[], $3::text[], $4::timestamptz[], $5::text[]) order by 4
                 on conflict do nothing returning key)
             insert into awaited as a (flow, key) select distinct $1, key from heard
             on conflict (flow, key) do update set due_at = null, wakes = a.wakes + 1",
        );
        insert.bind(&flow.flow).bind(keys).bind(names).bind(times).bind(payloads).execute(&engine.pool).await?;
        Ok(())
    }
}
