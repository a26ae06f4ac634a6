//! An idempotency table's columns, as the pieces of SQL that read them.

use model::{text, time::Time};
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use crate::{
    Result, config,
    sources::{Column, Extent, Kind, Source, Table},
};

/// What the stored reply is called in our table and, usually, in teams' own.
const REPLY_COLUMNS: [&str; 4] = ["reply", "body", "result", "response"];
const REPLY_CHARACTERS: usize = 2000;

pub(crate) struct KeyTable {
    pub table: Table,
    pub extent: Extent,
    pub(super) key: Column,
    pub(super) workflow: Option<Column>,
    /// A condition that is never null. None for a table, like ours, that cannot hold a claim without its reply.
    pub(super) running: Option<String>,
    pub(super) created_at: Option<String>,
    pub expires_at: Option<String>,
    pub is_expiry_indexed: bool,
    /// The select list of a [`Row`].
    fields: String,
}

#[derive(Clone, sqlx::FromRow)]
pub(super) struct Row {
    pub key: String,
    /// The transaction that last wrote the row. It tells a claim from a later one under the same key.
    pub version: String,
    pub is_running: bool,
    pub step: Option<String>,
    pub status: Option<String>,
    reply: Option<Vec<u8>>,
    pub created_at: Option<Time>,
    pub expires_at: Option<Time>,
}

impl Row {
    pub fn reply(&self) -> Option<String> {
        let reply = self.reply.as_deref().filter(|reply| !reply.is_empty())?;
        Some(text::clip(&text::storable(&String::from_utf8_lossy(reply)), REPLY_CHARACTERS))
    }
}

impl KeyTable {
    pub async fn read(source: &Source, config: &config::Idempotency, connection: &mut PgConnection) -> Result<Self> {
        let (table, mapped) = (source.table(connection, &config.table).await?, &config.columns);
        let key = table.column("key", &mapped.key)?;
        let state = table.optional_column("state", &mapped.state)?;
        let running = state.map(|state| format!("({state}::text = {}) is true", literal(&config.running)));
        let created_at = table.optional_time("created_at", &mapped.created_at)?;
        let expires_at = table.optional_time("expires_at", &mapped.expires_at)?;
        let reply = REPLY_COLUMNS.iter().find_map(|role| table.optional_column(role, &mapped.reply).transpose());
        let reply = reply.transpose()?.map(|reply| match reply.type_name.as_str() {
            "bytea" => format!("substring({reply} for {})", 4 * REPLY_CHARACTERS + 1),
            _ => format!("convert_to(left({reply}::text, {}), 'UTF8')", REPLY_CHARACTERS + 1),
        });
        let quoted = |column: Option<Column>| or_null(column.map(|column| column.to_string()));
        let fields = format!(
            "coalesce({key}::text, '') as key, xmin::text as version, {} as is_running, {}::text as step,
             {}::text as status, {}::bytea as reply, {} as created_at, {} as expires_at",
            running.as_deref().unwrap_or("false"),
            quoted(table.optional_column("step", &mapped.step)?),
            quoted(table.optional_column("status", &mapped.status)?),
            or_null(reply),
            finite(&or_null(created_at.clone())),
            finite(&or_null(expires_at.clone())),
        );
        let is_expiry_indexed = match table.optional_column("expires_at", &mapped.expires_at)? {
            Some(column) => is_indexed_instant(&table, &column, connection).await?,
            None => false,
        };
        let (extent, workflow) =
            (table.extent(connection).await?, table.optional_column("workflow", &mapped.workflow)?);
        Ok(Self { table, extent, key, workflow, running, created_at, expires_at, is_expiry_indexed, fields })
    }

    /// The keys that may be removed. A running claim is never one of them: it may guard a real charge.
    pub fn expired(&self) -> Option<String> {
        let (expires_at, running) = (self.expires_at.as_ref()?, self.running.as_deref().unwrap_or("false"));
        // Seconds that were taken for milliseconds all fall in 1970, and would make every key look expired.
        Some(format!("{expires_at} < now() and {expires_at} > '1971-01-01' and not ({running})"))
    }

    /// The newest rows, where the table says which those are. The sum keeps PostgreSQL from walking an index on
    /// the time in search of them.
    pub(super) fn select(&self, condition: &str, most: usize) -> AssertSqlSafe<String> {
        let order = self.created_at.as_ref().map_or(String::new(), |at| format!("order by {at} + interval '0' desc"));
        self.select_in_order(condition, &order, most)
    }

    pub(super) fn select_in_order(&self, condition: &str, order: &str, most: usize) -> AssertSqlSafe<String> {
        AssertSqlSafe(format!("select {} from {} where {condition} {order} limit {most}", self.fields, self.table))
    }

    pub(super) async fn rows_with(&self, keys: &[String], most: usize, db: &mut PgConnection) -> Result<Vec<Row>> {
        let query = sqlx::query_as(self.select(&is_among(&self.key, "$1"), most));
        Ok(query.bind(fitting(&self.key, keys)).fetch_all(db).await?)
    }
}

/// Compares in the column's own type, so that its index serves. The parameter takes what [`fitting`] gives.
pub(super) fn is_among(column: &Column, parameter: &str) -> String {
    match (column.kind, column.type_name.as_str()) {
        (Kind::Number, _) => format!("{column} = any({parameter}::text[]::int8[])"),
        (_, own @ ("uuid" | "bpchar" | "citext")) => format!("{column} = any({parameter}::text[]::{own}[])"),
        _ => format!("{column}::text = any({parameter}::text[])"),
    }
}

/// The values that the column could hold. Any other would fail the whole statement.
pub(super) fn fitting(column: &Column, values: &[String]) -> Vec<String> {
    let fit = |value: &String| match (column.kind, column.type_name.as_str()) {
        (Kind::Number, _) => value.parse::<i64>().ok().map(|number| number.to_string()),
        (_, "uuid") => value.parse::<Uuid>().ok().map(|uuid| uuid.to_string()),
        _ => (!value.contains('\0')).then(|| value.clone()),
    };
    values.iter().filter_map(fit).collect()
}

/// `infinity` is a usual way to say never, and no Rust time can hold it.
fn finite(time: &str) -> String {
    format!("case when {time}::timestamptz between '0001-01-02' and '9999-12-30' then {time}::timestamptz end")
}

fn or_null(expression: Option<String>) -> String {
    expression.unwrap_or_else(|| "null".to_owned())
}

fn literal(value: &str) -> String {
    format!("E'{}'", value.replace('\\', r"\\").replace('\'', "''"))
}

async fn is_indexed_instant(table: &Table, column: &Column, connection: &mut PgConnection) -> Result<bool> {
    let query = sqlx::query_scalar(
        "select exists (
             select from pg_index
             join pg_attribute on attrelid = indrelid and attnum = indkey[0]
             join pg_class on pg_class.oid = indexrelid join pg_am on pg_am.oid = relam
             where indrelid = $1 and attname = $2 and atttypid = 'timestamptz'::regtype
                 and indisvalid and indpred is null and amname = 'btree')",
    );
    Ok(query.bind(table.oid).bind(&column.name).fetch_one(connection).await?)
}
