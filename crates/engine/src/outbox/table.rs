//! An outbox table's columns, as the pieces that statements are made of.

use model::time::Time;
use sqlx::{AssertSqlSafe, PgConnection};

use crate::{
    Result, config,
    sources::{Column, Kind, Table},
};

const NO_TIME: &str = "null::timestamptz";

/// Every field that is a string is an SQL expression on a row.
pub(crate) struct OutboxTable {
    pub name: Table,
    pub id: Column,
    pub event_id: String,
    pub topic: String,
    /// Never null: a message without a key waits for no other.
    pub key: String,
    /// The same as `key` where the row has one, in the form that an index serves.
    pub bare_key: String,
    pub payload: Column,
    pub created_at: String,
    pub delivered_at: String,
    pub is_pending: String,
    /// Null except in our own outbox.
    pub sink: &'static str,
    /// The columns that messages go out in the order of.
    order: Vec<String>,
    mark: String,
    unmark: String,
}

/// What the relay and the pages both know of a message.
#[derive(Clone, PartialEq, sqlx::FromRow)]
pub(super) struct Heading {
    pub id: String,
    pub topic: String,
    pub key: String,
    pub created_at: Option<Time>,
}

impl OutboxTable {
    pub fn new(table: Table, settings: &config::Outbox, is_own: bool) -> Result<Self> {
        let columns = &settings.columns;
        let id = table.column("id", &columns.id)?;
        let (topic, key) = (table.column("topic", &columns.topic)?, table.column("key", &columns.key)?);
        let payload = table.column("payload", &columns.payload)?;
        let event_id = table.optional_column("event_id", &columns.event_id)?.unwrap_or_else(|| id.clone());
        let created_at = table.optional_time("created_at", &columns.created_at)?;
        // An id that is not a number, such as a UUID, says nothing of when its row was written.
        let by_time = table.optional_column("created_at", &columns.created_at)?.filter(|_| id.kind != Kind::Number);
        let mark = settings.marks_delivery.then(|| table.column("published_at", &columns.published_at)).transpose()?;
        let marking = |mark: &Column, is_pending: String, [marked, unmarked]: [&str; 2]| {
            let delivered_at =
                if mark.kind == Kind::Time { format!("{mark}::timestamptz") } else { NO_TIME.to_owned() };
            (is_pending, delivered_at, format!("{mark} = {marked}"), format!("{mark} = {unmarked}"))
        };
        let (is_pending, delivered_at, mark, unmark) = match mark.as_ref().map(|mark| (mark, mark.kind)) {
            None => ("false".to_owned(), NO_TIME.to_owned(), String::new(), String::new()),
            Some((mark, Kind::Time)) => marking(mark, format!("{mark} is null"), ["now()", "null"]),
            Some((mark, Kind::Boolean)) => marking(mark, format!("{mark} is not true"), ["true", "false"]),
            Some((mark, Kind::Number)) => marking(mark, format!("({mark} = 0 or {mark} is null)"), ["1", "0"]),
            Some((mark, Kind::Other)) => {
                let remedy = "Map `published_at` to a time, a boolean or a number.";
                let fault = format!("has {mark} of type {}, which cannot mark delivery. {remedy}", mark.type_name);
                return Err(table.unfit(fault));
            }
        };
        Ok(Self {
            event_id: format!("coalesce({event_id}::text, {id}::text)"),
            topic: format!("coalesce({topic}::text, '')"),
            key: format!("coalesce({key}::text, {id}::text)"),
            bare_key: format!("{key}::text"),
            created_at: created_at.unwrap_or_else(|| NO_TIME.to_owned()),
            sink: if is_own { "sink" } else { "null::text" },
            order: by_time.iter().chain([&id]).map(|column| format!("m.{column}")).collect(),
            mark,
            unmark,
            name: table,
            id,
            payload,
            delivered_at,
            is_pending,
        })
    }

    /// What a delivered message's age counts from, if the table keeps any time.
    pub fn aged_from(&self) -> Option<&str> {
        [&self.delivered_at, &self.created_at].into_iter().map(String::as_str).find(|time| *time != NO_TIME)
    }

    /// The select list of a [`Heading`].
    pub fn heading(&self) -> String {
        let Self { id, topic, key, created_at, .. } = self;
        format!("{id}::text as id, {topic} as topic, {key} as key, {created_at} as created_at")
    }

    /// The table must be given the alias `m`, or PostgreSQL would sort by the text of a selected `id`.
    pub fn oldest_first(&self) -> String {
        self.order.join(", ")
    }

    pub fn newest_first(&self) -> String {
        self.order.join(" desc, ") + " desc"
    }

    /// A condition that the row comes before the one whose id is the text `parameter`.
    pub fn is_before(&self, parameter: &str) -> String {
        let (Self { name, id, .. }, order) = (self, self.oldest_first());
        let other = format!("{parameter}::text::{}", id.type_name);
        match self.order.len() {
            1 => format!("{id} < {other}"),
            _ => format!("({order}) < (select {order} from {name} m where {id} = {other})"),
        }
    }

    /// A condition that the row's id is in the text array `parameter`.
    pub fn is_among(&self, parameter: &str) -> String {
        format!("{} = any({parameter}::text[]::{}[])", self.id, self.id.type_name)
    }

    pub async fn mark(&self, connection: &mut PgConnection, ids: &[String]) -> Result<()> {
        let Self { name, mark, is_pending, .. } = self;
        let update = format!("update {name} set {mark} where {} and {is_pending}", self.is_among("$1"));
        sqlx::query(AssertSqlSafe(update)).bind(ids).execute(connection).await?;
        Ok(())
    }

    /// Makes the message pending again, and returns whether its row is still there.
    pub async fn unmark(&self, connection: &mut PgConnection, id: &str) -> Result<bool> {
        let update = format!("update {} set {} where {}", self.name, self.unmark, self.is_among("$1"));
        Ok(sqlx::query(AssertSqlSafe(update)).bind([id]).execute(connection).await?.rows_affected() > 0)
    }
}
