//! An outbox table's columns, as the pieces that statements are made of.

use store::Result;

use super::marks::Marks;
use crate::catalogue::{Column, ColumnKind, Table, TimeColumn};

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
    pub created: Option<TimeColumn>,
    /// The two times as a person reads them, or null.
    pub created_at: String,
    pub delivered_at: String,
    pub marks: Marks,
    /// Null except in our own outbox.
    pub sink: &'static str,
    /// Whether `order` is the order in which the messages of each key were written.
    pub(super) has_order: bool,
    /// The columns that messages go out in the order of.
    order: Vec<String>,
}

impl OutboxTable {
    pub fn new(table: Table, settings: &config::Outbox, is_own: bool) -> Result<Self> {
        let columns = &settings.columns;
        let id = table.column("id", &columns.id)?;
        let topic = table.column("topic", &columns.topic)?;
        let key = table.column("key", &columns.key)?;
        let payload = table.column("payload", &columns.payload)?;
        let event_id = table.optional_column("event_id", &columns.event_id)?.unwrap_or_else(|| id.clone());
        let created = table.optional_time("created_at", &columns.created_at)?;
        let marks = Marks::new(&table, settings)?;

        let written_order = order_of_writing(&table, &id, columns)?;
        // Text sorts 10 before 9. Only an id that is text, such as a ULID, is made to sort.
        let sorts =
            |order: &Column| order.kind() != ColumnKind::Other || order.name == id.name || order.type_name == "uuid";
        let has_order = written_order.as_ref().is_some_and(sorts) || key.name == id.name;
        let first = written_order.or(table.optional_column("created_at", &columns.created_at)?);
        let first = first.filter(|first| first.name != id.name);
        let shown = |time: &Option<TimeColumn>| time.as_ref().map_or(NO_TIME.to_owned(), TimeColumn::shown);
        Ok(Self {
            event_id: format!("coalesce({event_id}::text, {id}::text)"),
            topic: format!("coalesce({topic}::text, '')"),
            key: format!("coalesce({key}::text, {id}::text)"),
            bare_key: format!("{key}::text"),
            created_at: shown(&created),
            delivered_at: shown(&marks.delivered_at),
            sink: if is_own { "sink" } else { "null::text" },
            order: first.iter().chain([&id]).map(|column| format!("m.{column}")).collect(),
            name: table,
            id,
            payload,
            created,
            marks,
            has_order,
        })
    }

    /// The latest time that a delivered message's age can count from, if the table keeps any time.
    pub fn aged_from(&self) -> Option<String> {
        let times: Vec<&str> = self.marks.delivered_at.iter().chain(&self.created).map(|time| &*time.latest).collect();
        (!times.is_empty()).then(|| format!("coalesce({})", times.join(", ")))
    }

    /// The select list of a [`Heading`].
    pub fn heading(&self) -> String {
        let Self { id, topic, key, created_at, .. } = self;
        format!("{id}::text as id, {topic} as topic, {key} as key, {created_at} as created_at")
    }

    /// A select list that reads a message again: its [`Heading`], its `event_id`, the `bytes` of its payload, and the
    /// `payload` itself if it has no more than `room`.
    pub fn message_within(&self, room: usize) -> String {
        let (heading, event_id) = (self.heading(), &self.event_id);
        let payload = format!("coalesce({}, 'null')", self.payload.document());
        format!(
            "{heading}, {event_id} as event_id, octet_length({payload}) as bytes,
             case when octet_length({payload}) <= {room} then {payload} end as payload"
        )
    }

    /// The table must be given the alias `m`, or PostgreSQL would sort by the text of a selected `id`.
    pub fn oldest_first(&self) -> String {
        self.order.join(", ")
    }

    /// The reverse of that order.
    pub fn newest_first(&self) -> String {
        self.order.join(" desc, ") + " desc"
    }

    /// A condition that the row comes before the one whose id is the text `parameter`.
    pub fn is_before(&self, parameter: &str) -> String {
        let (Self { name, id, .. }, order) = (self, self.oldest_first());
        let other = format!("{parameter}::text::{}", id.type_name);
        match self.order.len() {
            1 => format!("{id} < {other}"),
            _ => format!("({order}) < (select {order} from {name} m where {id} = {other} limit 1)"),
        }
    }

    /// A condition that the row's id is in the text array `parameter`.
    pub fn is_among(&self, parameter: &str) -> String {
        format!("{} = any({parameter}::text[]::{}[])", self.id, self.id.type_name)
    }
}

/// The column that grows from each message to the next, if there is one. A UUID says nothing of when its row was
/// written, and `now()` is the same for all the rows of a transaction.
fn order_of_writing(table: &Table, id: &Column, columns: &config::OutboxColumns) -> Result<Option<Column>> {
    if columns.order.is_some() {
        return table.column("order", &columns.order).map(Some);
    }
    let serial = table.columns().iter().find(|column| column.is_serial());
    let by_clock = table.optional_column("created_at", &columns.created_at)?.filter(Column::grows_with_each_row);
    Ok(Some(id).filter(|id| id.kind() == ColumnKind::Number).or(serial).cloned().or(by_clock))
}
