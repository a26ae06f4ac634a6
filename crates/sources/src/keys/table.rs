//! An idempotency table's columns, as the pieces of SQL that read them.

use model::{
    text,
    time::{Span, Time},
};
use sqlx::{AssertSqlSafe, PgConnection};
use store::Result;
use uuid::Uuid;

use crate::{
    Source,
    catalogue::{Column, ColumnKind, Extent, Table, TimeColumn, literal},
};

/// What the stored reply is called in our table and, usually, in teams' own.
const REPLY_COLUMNS: [&str; 4] = ["reply", "body", "result", "response"];
const REPLY_CHARACTERS: usize = 2000;
const NO_TIME: &str = "null::timestamptz";

pub(crate) struct KeyTable {
    pub table: Table,
    pub extent: Extent,
    pub(super) key: Column,
    pub(super) workflow: Option<Column>,
    /// A condition that is never null. None for a table, like ours, that cannot hold a claim without its reply.
    pub(super) running: Option<String>,
    /// A column that may say that a claim is running, in a word that nobody has told us.
    unexplained: Option<Column>,
    pub(super) created_at: Option<String>,
    /// The latest that a key's expiry can be.
    pub expires_at: Option<String>,
    pub is_expiry_indexed: bool,
    /// The select list of a [`KeyRow`].
    fields: String,
}

/// One row of an idempotency table.
#[derive(Clone, sqlx::FromRow)]
pub struct KeyRow {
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

impl KeyRow {
    /// As much of the stored reply as a page shows.
    pub fn reply(&self) -> Option<String> {
        let reply = self.reply.as_deref().filter(|reply| !reply.is_empty())?;
        Some(text::clip(&text::storable(&String::from_utf8_lossy(reply)), REPLY_CHARACTERS))
    }
}

impl KeyTable {
    /// Describes the table from the catalogue.
    pub async fn read(source: &Source, config: &config::Idempotency, connection: &mut PgConnection) -> Result<Self> {
        let table = source.table(connection, &config.table).await?;
        let mapped = &config.columns;
        let key = table.column("key", &mapped.key)?;
        let state = table.optional_column("state", &mapped.state)?;
        let is_running = literal(config.running.as_deref().unwrap_or("running"));
        let running = state.as_ref().map(|state| format!("({state}::text = {is_running}) is true"));
        let status = table.optional_column("status", &mapped.status)?;
        let unexplained = match state {
            Some(state) => Some(state).filter(|_| config.running.is_none()),
            None => status.clone().filter(|status| mapped.status.is_none() && status.kind() == ColumnKind::Other),
        };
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
            quoted(status),
            or_null(reply),
            created_at.as_ref().map_or(NO_TIME.to_owned(), |at| claimed_at(at, running.as_deref(), config.hung_after)),
            expires_at.as_ref().map_or(NO_TIME.to_owned(), TimeColumn::shown),
        );
        let is_expiry_indexed = match table.optional_column("expires_at", &mapped.expires_at)? {
            Some(column) => is_indexed_instant(&table, &column, connection).await?,
            None => false,
        };
        let extent = table.extent(connection).await?;
        let workflow = table.optional_column("workflow", &mapped.workflow)?;
        let created_at = created_at.map(|at| at.instant);
        let expires_at = expires_at.map(|at| at.latest);
        Ok(Self {
            table,
            extent,
            key,
            workflow,
            running,
            unexplained,
            created_at,
            expires_at,
            is_expiry_indexed,
            fields,
        })
    }

    /// The keys that may be removed. A running claim is never one of them: it may guard a real charge.
    pub fn expired(&self) -> Option<String> {
        let expires_at = self.expires_at.as_ref()?;
        let running = self.running.as_deref().unwrap_or("false");
        // A zero time is how some programs say that there is none.
        let is_past = format!("{expires_at} < now() and {expires_at} > '1971-01-01'");
        let has_finished = self.unexplained.as_ref().map_or("true".to_owned(), has_plainly_finished);
        Some(format!("{is_past} and not ({running}) and {has_finished}"))
    }

    /// Why the expiry cannot work on this table, if it cannot.
    pub async fn why_not_expire(&self, connection: &mut PgConnection) -> Result<Option<String>> {
        let table = &self.table;
        let Some(expired) = self.expired() else {
            return Ok(Some(table.sentence("has no column for the expiry. Map `expires_at`, or remove `expire`.")));
        };
        table.why_not_delete(&expired, connection).await
    }

    /// Why some expired keys stay, if their state has a word that we do not know.
    pub(super) async fn unknown_state(&self, connection: &mut PgConnection) -> Result<Option<String>> {
        let (table, Some(state), Some(expires_at)) = (&self.table, &self.unexplained, &self.expires_at) else {
            return Ok(None);
        };
        let select = format!(
            "select from {table} where {} and {expires_at} < now() and {state}::text <> 'running' and not {} limit 1",
            self.extent.slice_from(0).condition,
            has_plainly_finished(state),
        );
        let found = sqlx::query(AssertSqlSafe(select)).fetch_optional(connection).await?;
        Ok(found.map(|_| {
            table.sentence(&format!(
                "has expired keys whose {state} may mean a running claim, so they stay. Set `running` to \
                 the word for one, with `columns: {{ state: {} }}`.",
                state.name
            ))
        }))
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

    pub(super) async fn rows_with(&self, keys: &[String], most: usize, db: &mut PgConnection) -> Result<Vec<KeyRow>> {
        let query = sqlx::query_as(self.select(&is_among(&self.key, "$1"), most));
        Ok(query.bind(fitting(&self.key, keys)).fetch_all(db).await?)
    }
}

fn has_plainly_finished(state: &Column) -> String {
    format!(
        "(lower({state}::text) ~ '^(done|complete|completed|finished|succeeded|success|processed|stored|failed|[1-5][0-9][0-9])$')"
    )
}

/// Compares in the column's own type, so that its index serves. The parameter takes what [`fitting`] gives.
pub(super) fn is_among(column: &Column, parameter: &str) -> String {
    match (column.kind(), column.type_name.as_str()) {
        (ColumnKind::Number, _) => format!("{column} = any({parameter}::text[]::int8[])"),
        (_, own @ ("uuid" | "bpchar" | "citext")) => format!("{column} = any({parameter}::text[]::{own}[])"),
        _ => format!("{column}::text = any({parameter}::text[])"),
    }
}

/// The values that the column could hold. Any other would fail the whole statement.
pub(super) fn fitting(column: &Column, values: &[String]) -> Vec<String> {
    let fit = |value: &String| match (column.kind(), column.type_name.as_str()) {
        (ColumnKind::Number, _) => value.parse::<i64>().ok().map(|number| number.to_string()),
        (_, "uuid") => value.parse::<Uuid>().ok().map(|uuid| uuid.to_string()),
        _ => (!value.contains('\0')).then(|| value.clone()),
    };
    values.iter().filter_map(fit).collect()
}

/// A hung claim can be deleted, so its age must not rest on a guess at the time zone. While the claim may still be
/// new, it has no time, and its age counts from when we first saw it.
fn claimed_at(created_at: &TimeColumn, running: Option<&str>, hung_after: Span) -> String {
    let (TimeColumn { instant, latest, .. }, running) = (created_at, running.unwrap_or("false"));
    let is_surely_hung = format!("{latest} <= now() - interval '{} ms'", hung_after.duration().as_millis());
    format!("case when not ({running}) or {latest} = {instant} or {is_surely_hung} then {} end", created_at.shown())
}

fn or_null(expression: Option<String>) -> String {
    expression.unwrap_or_else(|| "null".to_owned())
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
