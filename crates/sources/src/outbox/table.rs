//! An outbox table's columns, as the pieces that statements are made of.

use store::Result;

use super::marks::Marks;
use crate::{
    catalogue::{Column, ColumnKind, Table, TimeColumn, any_of},
    database::{Dialect, Values},
};

/// Every field that is a string is an SQL expression on a row.
pub(crate) struct OutboxTable {
    pub name: Table,
    pub id: Column,
    pub event_id: String,
    /// None where it is only watched, and has no such column.
    pub topic: Option<Column>,
    /// Never null: a message without a key waits for no other.
    pub key: String,
    pub key_column: Column,
    /// Tells the row that was read from any other that has had its id, or on MySQL from any with another place in the order.
    pub version: String,
    /// How often the team's relay has tried the message.
    pub tries: String,
    pub payload: Column,
    pub created: Option<TimeColumn>,
    /// The two times as a person reads them, or null.
    pub created_at: String,
    pub delivered_at: String,
    pub marks: Marks,
    /// Null except in our own outbox.
    pub sink: String,
    /// Whether `order` is the order in which the messages of each key were written.
    pub(super) has_order: bool,
    /// The columns that messages go out in the order of.
    order: Vec<String>,
}

impl OutboxTable {
    pub fn new(table: Table, settings: &config::Outbox, is_own: bool) -> Result<Self> {
        let columns = &settings.columns;
        let id = table.column("id", &columns.id)?;
        let topic = match settings.relay_to {
            Some(_) => Some(table.column("topic", &columns.topic)?),
            None => table.optional_column("topic", &columns.topic)?,
        };
        let key = match table.is_a_librarys {
            true => table.optional_column("key", &columns.key)?.unwrap_or_else(|| id.clone()),
            false => table.column("key", &columns.key)?,
        };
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
        let dialect = table.dialect;
        let shown = |time: &Option<TimeColumn>| time.as_ref().map_or(dialect.no_time(), TimeColumn::shown);
        let tries = table.mapped_column("tries", &columns.tries)?.filter(|tries| tries.kind() == ColumnKind::Number);
        Ok(Self {
            event_id: format!("coalesce({}, {})", event_id.text(), id.text()),
            key: format!("coalesce({}, {})", key.text(), id.text()),
            version: match dialect {
                Dialect::Postgres => "ctid::text || xmin::text".to_owned(),
                Dialect::MySql => dialect.digest(first.iter().chain([&key])),
            },
            tries: dialect.integer(tries.map_or("null".to_owned(), |tries| tries.to_string())),
            created_at: shown(&created),
            delivered_at: shown(&marks.delivered_at),
            sink: if is_own { "sink".to_owned() } else { dialect.no_text() },
            order: first.iter().chain([&id]).map(|column| format!("m.{column}")).collect(),
            topic,
            key_column: key,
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
        let (Self { key, created_at, .. }, id) = (self, self.id.text());
        let topic = self.topic.as_ref().map_or(self.name.dialect.no_text(), Column::text);
        format!(r#"{id} as id, coalesce({topic}, '') as topic, {key} as "key", {created_at} as created_at"#)
    }

    /// A select list that reads a message again: its [`Heading`], its `event_id`, the `bytes` of its payload, and the
    /// `payload` itself if it has no more than `room`.
    pub fn message_within(&self, room: usize) -> String {
        let (heading, event_id) = (self.heading(), &self.event_id);
        let payload = format!("coalesce({}, 'null')", self.payload.document());
        let bytes = self.name.dialect.integer(format!("octet_length({payload})"));
        format!(
            "{heading}, {event_id} as event_id, {bytes} as bytes,
             case when octet_length({payload}) <= {room} then {payload} end as payload"
        )
    }

    /// The table must be given the alias `m`, or the database would sort by the text of a selected `id`.
    pub fn oldest_first(&self) -> String {
        self.order.join(", ")
    }

    /// The reverse of that order.
    pub fn newest_first(&self) -> String {
        self.order.join(" desc, ") + " desc"
    }

    /// A condition that the row comes before the one with this id. None if no row can have that.
    pub fn is_before(&self, other: &str) -> Option<String> {
        let (Self { name, id, .. }, other) = (self, self.id.literal(other)?);
        let [first, _] = &self.order[..] else { return Some(format!("{id} < {other}")) };
        let its_first = format!("(select {first} from {name} m where {id} = {other} limit 1)");
        Some(format!(
            "{first} <= {its_first} and {}",
            any_of([format!("{first} < {its_first}"), format!("{id} < {other}")])
        ))
    }

    /// A condition that the row has one of these ids.
    pub fn is_among(&self, ids: &[impl AsRef<str>], values: &mut Values) -> String {
        self.id.is_among(ids, values)
    }

    /// The table, for a statement that locks rows by their ids.
    pub fn by_id(&self) -> String {
        self.name.by_index_on(&self.id)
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
