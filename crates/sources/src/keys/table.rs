//! An idempotency table's columns, as the pieces of SQL that read them.

use model::{
    text,
    time::{Span, Time},
};
use store::Result;

use crate::{
    Document, Source,
    catalogue::{Column, ColumnKind, Extent, Table, TimeColumn, any_of},
    database::{Db, Dialect},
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
    /// A column that may say that a claim is running, in a word that nobody has told us.
    unexplained: Option<Column>,
    pub(super) created_at: Option<String>,
    pub expires_at: Option<TimeColumn>,
    /// An expression for a [`KeyRow`]'s version.
    pub(super) version: String,
    /// The select list of a [`KeyRow`].
    fields: String,
}

/// One row of an idempotency table.
#[derive(Clone, sqlx::FromRow)]
pub struct KeyRow {
    pub key: String,
    /// Tells a claim from a later one under the same key: the transaction that wrote it, or on MySQL a digest of its row.
    pub version: String,
    pub is_running: bool,
    pub step: Option<String>,
    pub status: Option<String>,
    reply: Option<Document>,
    pub created_at: Option<Time>,
    pub expires_at: Option<Time>,
}

impl KeyRow {
    /// As much of the stored reply as a page shows.
    pub fn reply(&self) -> Option<String> {
        let reply = self.reply.clone().map(Document::shown).filter(|reply| !reply.is_empty())?;
        Some(text::clip(&text::storable(&reply), REPLY_CHARACTERS))
    }
}

impl KeyTable {
    /// Describes the table from the catalogue.
    pub async fn read(source: &Source, config: &config::Idempotency, db: &mut Db) -> Result<Self> {
        let table = source.table(db, &config.table, &config.layout).await?;
        let (mapped, dialect) = (&config.columns, table.dialect);
        let key = table.column("key", &mapped.key)?;
        let state = table.optional_column("state", &mapped.state)?;
        let running = running(&table, state.as_ref(), config)?;
        let status = table.optional_column("status", &mapped.status)?;
        let unexplained = match state {
            Some(state) => Some(state).filter(|_| config.running.is_none()),
            None if running.is_some() => None,
            None => status.clone().filter(|status| mapped.status.is_none() && status.kind() == ColumnKind::Other),
        };
        let created_at = table.optional_time("created_at", &mapped.created_at)?;
        let expires_at = table.optional_time("expires_at", &mapped.expires_at)?;
        let reply = REPLY_COLUMNS.iter().find_map(|role| table.optional_column(role, &mapped.reply).transpose());
        let version = match dialect {
            Dialect::Postgres => "xmin::text".to_owned(),
            Dialect::MySql => dialect.digest(table.columns()),
        };
        let text = |column: Option<Column>| column.map_or(dialect.no_text(), |column| column.text());
        let fields = format!(
            r#"coalesce({}, '') as "key", {version} as version, {} as is_running, {} as step, {} as status, {} as reply,
               {} as created_at, {} as expires_at"#,
            key.text(),
            running.as_deref().unwrap_or("false"),
            text(table.optional_column("step", &mapped.step)?),
            text(status),
            reply.transpose()?.as_ref().map_or(dialect.no_text(), beginning),
            created_at.as_ref().map_or(dialect.no_time(), |at| claimed_at(at, running.as_deref(), config.hung_after)),
            expires_at.as_ref().map_or(dialect.no_time(), TimeColumn::shown),
        );
        let extent = table.extent(db).await?;
        let workflow = table.optional_column("workflow", &mapped.workflow)?;
        let created_at = created_at.map(|at| at.instant);
        Ok(Self { table, extent, key, workflow, running, unexplained, created_at, expires_at, version, fields })
    }

    /// The keys that may be removed. A running claim is never one of them: it may guard a real charge.
    pub fn expired(&self) -> Option<String> {
        let is_past = self.expires_at.as_ref()?.is_before(self.table.dialect.now());
        let running = self.running.as_deref().unwrap_or("false");
        let has_finished = self.unexplained.as_ref().map_or("true".to_owned(), has_plainly_finished);
        Some(format!("{is_past} and not ({running}) and {has_finished}"))
    }

    /// Why a hung claim could not be deleted, and no other with it.
    pub async fn why_not_release(&self, db: &mut Db) -> Result<Option<String>> {
        let table = &self.table;
        if table.dialect == Dialect::MySql && self.created_at.is_none() && self.expires_at.is_none() {
            let fault = "keeps no time, so a hung claim cannot be told from a new one under its key. Map `created_at`.";
            return Ok(Some(table.sentence(fault)));
        }
        table.why_not(&format!("delete from {table}"), db).await
    }

    /// Why the expiry cannot work on this table, if it cannot.
    pub async fn why_not_expire(&self, db: &mut Db) -> Result<Option<String>> {
        let table = &self.table;
        let Some(expired) = self.expired() else {
            return Ok(Some(table.sentence("has no column for the expiry. Map `expires_at`, or remove `expire`.")));
        };
        table.why_not_delete(&expired, db).await
    }

    /// Why some expired keys stay, if their state has a word that we do not know.
    pub(super) async fn unknown_state(&self, db: &mut Db) -> Result<Option<String>> {
        let (table, Some(state), Some(expires_at)) = (&self.table, &self.unexplained, &self.expires_at) else {
            return Ok(None);
        };
        let select = format!(
            "select true from {table} where {} and {} and {} <> 'running' and not {} limit 1",
            table.slice(self.extent, &[], db).await?.condition,
            expires_at.is_before(table.dialect.now()),
            state.text(),
            has_plainly_finished(state),
        );
        let found = db.all::<(bool,)>(select).await?.pop();
        Ok(found.map(|_| {
            table.sentence(&format!(
                "has expired keys whose {state} may mean a running claim, so they stay. Set `running` to \
                 the word for one, with `columns: {{ state: {} }}`.",
                state.name
            ))
        }))
    }

    /// The newest rows, where the table says which those are.
    pub(super) fn select(&self, condition: &str, most: usize) -> String {
        self.select_in_order(condition, &self.by_age("desc"), most)
    }

    /// An `order by` on the time of the claim. The sum keeps the database from walking an index on it in search of rows.
    pub(super) fn by_age(&self, direction: &str) -> String {
        let order = |at: &String| format!("order by {} {direction}", self.table.dialect.plus(at, 0));
        self.created_at.as_ref().map(order).unwrap_or_default()
    }

    pub(super) fn select_in_order(&self, condition: &str, order: &str, most: usize) -> String {
        format!("select {} from {} where {condition} {order} limit {most}", self.fields, self.table)
    }

    /// The rows that the service itself would find under these keys.
    pub(super) async fn rows_with(&self, keys: &[String], most: usize, db: &mut Db) -> Result<Vec<KeyRow>> {
        let mut values = db.values();
        let select = self.select(&self.key.is_like_one_of(keys, &mut values), most);
        db.all(values.statement(select)).await
    }
}

/// A condition that a claim is running, which is never null. None if the table cannot say so.
fn running(table: &Table, state: Option<&Column>, config: &config::Idempotency) -> Result<Option<String>> {
    let usual = config::Signs { values: vec!["running".to_owned()], filters: Vec::new() };
    let signs = config.running.as_ref().unwrap_or(&usual);
    let mut ways: Vec<String> =
        state.iter().map(|it| it.is_in(signs.values.iter().map(|value| Some(&**value)))).collect();
    for filter in &signs.filters {
        ways.push(table.condition("running", Some(filter))?);
    }
    Ok((!ways.is_empty()).then(|| format!("(({}) is true)", any_of(ways))))
}

/// As much of a reply as a page shows, and a little more. A character may take four bytes.
fn beginning(reply: &Column) -> String {
    let most = if reply.is_bytes() { 4 * REPLY_CHARACTERS } else { REPLY_CHARACTERS };
    format!("substring({} from 1 for {})", reply.document(), most + 1)
}

fn has_plainly_finished(state: &Column) -> String {
    let words = "^(done|complete|completed|finished|succeeded|success|processed|stored|failed|[1-5][0-9][0-9])$";
    state.dialect.matches(&format!("lower({})", state.text()), words)
}

/// A hung claim can be deleted, so its age must not rest on a guess at the time zone. While the claim may still be
/// new, it has no time, and its age counts from when we first saw it.
fn claimed_at(created_at: &TimeColumn, running: Option<&str>, hung_after: Span) -> String {
    let (TimeColumn { instant, latest, column, .. }, running) = (created_at, running.unwrap_or("false"));
    let hung_before = column.dialect.plus(column.dialect.now(), -(hung_after.duration().as_millis() as i128));
    format!(
        "case when not ({running}) or {latest} = {instant} or {latest} <= {hung_before} then {} end",
        created_at.shown()
    )
}
