//! Reading an outbox's messages as the events of a choreography.
//!
//! Ids and times are given out before commit, so a cursor would pass an event that commits late. Each look therefore
//! goes back over everything that was new within the last two minutes.

use futures::TryStreamExt;
use model::time::{Span, Time};
use store::Result;

use super::{LONG, Outbox, table::OutboxTable};
use crate::{
    Document,
    catalogue::{Column, ColumnKind},
    database::{Db, Values},
};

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
        let OutboxTable { name, id, .. } = &*table;
        let dialect = name.dialect;
        let read = async |db: &mut Db| {
            let mut newest = None;
            if id.kind() == ColumnKind::Number {
                let (text,): (String,) =
                    db.one(format!("select {} from {name}", dialect.text(format!("coalesce(max({id}), 0)")))).await?;
                newest = text.parse::<i64>().ok();
            }
            let (is_numbered, history) = if newest.is_some() { (true, HISTORY_ROWS) } else { (false, 3600) };
            let newest = newest.unwrap_or(now.timestamp());
            let last = last.unwrap_or(Progress { settled: newest - history, pending: newest, pending_at: now });
            let is_past = match (&table.created, Time::from_timestamp(last.settled, 0)) {
                _ if is_numbered => format!("{id} > {}", last.settled),
                (Some(at), Some(settled)) => format!("({0} is null or {0} > {1})", at.instant, dialect.time(settled)),
                _ => "true".to_owned(),
            };
            let mut values = db.values();
            let select = format!(
                "select {} from {name} where {} and {is_past}",
                id.text(),
                table.has_topic(topics, &mut values)?
            );
            let ids = db.all(values.statement(select)).await?.into_iter().map(|(id,): (String,)| id).collect();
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
        let (OutboxTable { name, key, created_at, .. }, mut values) = (&*table, Values::new(table.name.dialect));
        let condition = match which {
            Events::WithIds(ids) => table.is_among(ids, &mut values),
            Events::WithKeys(keys) => table.key_column.is_among(keys, &mut values),
            Events::Mentioning(texts) => table.payload.mentions(texts, &mut values),
        };
        let (payload, has_topic) = (table.payload.document(), table.has_topic(topics, &mut values)?);
        let select = values.statement(format!(
            r#"select {} as topic, {key} as "key", {created_at} as at,
                      case when octet_length({payload}) <= {most_bytes} then {payload} end as payload
               from {name} where {condition} and {has_topic}"#,
            table.topic()?.text(),
        ));
        self.within(LONG, async |db| Ok(db.stream(select).map_ok(keep).try_collect().await?)).await
    }
}

impl OutboxTable {
    fn topic(&self) -> Result<&Column> {
        let lacking =
            || self.name.unfit("has no topics, by which a choreography knows its events. Map `topic`.".to_owned());
        self.topic.as_ref().ok_or_else(lacking)
    }

    fn has_topic(&self, topics: &[String], values: &mut Values) -> Result<String> {
        Ok(values.has(&self.topic()?.text(), topics))
    }
}
