//! A saga table's columns, and reading its rows.

use std::time::Duration;

use model::{
    json::Json,
    limits,
    time::Time,
    watch::{RowPhase, SagaRow},
};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use store::Result;

use super::SagaTable;
use crate::{
    Document,
    catalogue::{Column, ColumnKind, Table, TimeColumn, literal},
};

pub(super) struct Shape {
    pub table: Table,
    pub id: Column,
    pub step: Column,
    pub phase: Column,
    pub payload: Option<Column>,
    pub last_error: Option<Column>,
    created_at: Option<TimeColumn>,
    /// An expression for the column's name and type, and on a second line that time as the table spells it.
    pub created: String,
    /// An expression that changes whenever anything that we show of the row does.
    pub digest: String,
    /// A condition with its values written out, so that the planner can match it to a partial index.
    pub is_open: String,
    pub is_stuck: String,
}

/// A row as its table has it, before the mapping gives it a meaning.
#[derive(sqlx::FromRow)]
pub struct RawRow {
    pub key: String,
    pub digest: String,
    step: Option<i64>,
    pub phase: Option<String>,
    payload: Option<Document>,
    error: Option<String>,
    created_at: Option<Time>,
    pub created: Option<String>,
}

impl RawRow {
    /// Stands for the rows that share its id. None of them is known to be the workflow's.
    pub fn one_of_several(self) -> Self {
        let (digest, phase) = (SEVERAL.to_owned(), Some(SEVERAL.to_owned()));
        Self { digest, phase, step: None, payload: None, error: None, created_at: None, created: None, ..self }
    }
}

const SEVERAL: &str = "(several rows have this id)";

impl SagaTable {
    /// The rows that have these ids.
    pub async fn rows(&self, keys: &[String], limit: Duration) -> Result<Vec<RawRow>> {
        let read = self.source.within(limit, async |connection| {
            let shape = self.shape(connection).await?;
            let rows = shape.rows(connection, keys).await?;
            if rows.len() < keys.len() {
                // RawRow security may have been turned on just before the rows were read.
                self.source.table(connection, &self.settings.table).await?;
            }
            Ok(rows)
        });
        read.await
    }

    pub(super) async fn shape(&self, connection: &mut PgConnection) -> Result<Shape> {
        let table = self.source.table(connection, &self.settings.table).await?;
        let names = &self.settings.columns;
        let id = table.column("id", &names.id)?;
        let step = table.column("step", &names.step)?;
        let phase = table.column("phase", &names.phase)?;
        if step.kind() != ColumnKind::Number {
            return Err(table.unfit(format!(
                "has {step} of type {}. Map `step` to a count of finished steps, in a view if need be.",
                step.type_name
            )));
        }
        let payload = table.optional_column("payload", &names.payload)?;
        let last_error = table.optional_column("last_error", &names.last_error)?;
        let shown: Vec<String> = [&step, &phase]
            .into_iter()
            .chain(&payload)
            .chain(&last_error)
            .map(|column| format!("{column}::text"))
            .collect();

        use RowPhase::*;
        let ended = self.literals(&phase, &[Done, Completed, Compensated, Resolved], connection).await?;
        let stuck = self.literals(&phase, &[Stuck, StuckForward], connection).await?;
        if ended.is_empty() {
            return Err(
                table.unfit(format!("can hold none of the ended `phases` in {phase}. Name the values that it has."))
            );
        }
        let created = table.optional_column("created_at", &names.created_at)?;
        Ok(Shape {
            created_at: table.optional_time("created_at", &names.created_at)?,
            digest: format!("md5(row({})::text)", shown.join(", ")),
            created: created.map_or("null::text".to_owned(), |created| {
                format!("({} || {created}::text)", literal(&format!("{created} {}\n", created.type_name)))
            }),
            is_open: is_open(&phase, &ended),
            is_stuck: format!("({phase} in ({})) is true", [&stuck[..], &["null".to_owned()]].concat().join(", ")),
            table,
            id,
            step,
            phase,
            payload,
            last_error,
        })
    }

    /// The values of these phases that the column can hold, as SQL spells them. The default `done` is no value of an
    /// enum that lacks it, nor of a number.
    async fn literals(
        &self,
        column: &Column,
        phases: &[RowPhase],
        connection: &mut PgConnection,
    ) -> Result<Vec<String>> {
        let values = self.settings.phases.all().filter(|(phase, _)| phases.contains(phase)).map(|(_, value)| value);
        let literals = sqlx::query_scalar(
            "select quote_literal(value) from unnest($1::text[]) value join pg_type t on t.oid = $2::regtype
             where case t.typcategory when 'E' then value in (select enumlabel::text from pg_enum where enumtypid = t.oid)
                                      when 'N' then value ~ '^-?[0-9]+$' when 'B' then value in ('true', 'false') else true end",
        );
        Ok(literals.bind(values.collect::<Vec<_>>()).bind(&column.type_name).fetch_all(connection).await?)
    }

    /// What a row means, by the mapping.
    pub fn saga_row(&self, row: RawRow) -> SagaRow {
        let as_is = |value: Option<String>| value.unwrap_or_else(|| "null".to_owned());
        let parsed =
            |text: &String| Json::parse(text).ok().filter(|json| !json.is_too_deep()).unwrap_or_else(|| Json::of(text));
        SagaRow {
            phase: self
                .settings
                .phases
                .all()
                .find(|(_, value)| Some(*value) == row.phase.as_deref())
                .map(|(phase, _)| phase),
            as_is: format!("phase {}, step {}", as_is(row.phase), as_is(row.step.map(|step| step.to_string()))),
            payload: row
                .payload
                .map(Document::shown)
                .as_ref()
                .map_or_else(|| Json::of(&serde_json::Map::new()), parsed),
            error: row.error.filter(|error| !error.trim().is_empty()),
            digest: row.digest,
            step: row.step,
            created_at: row.created_at,
            created: row.created,
        }
    }
}

/// A condition that a row has none of the `ended` phases, which are literals. A row with no phase has not ended.
pub(crate) fn is_open(phase: &Column, ended: &[String]) -> String {
    let has_not_ended = format!("{phase} not in ({})", ended.join(", "));
    if phase.is_nullable { format!("({has_not_ended} or {phase} is null)") } else { has_not_ended }
}

impl Shape {
    /// The select list of a [`RawRow`]. A payload over the limit is shown as a sentence that says so.
    pub fn columns(&self) -> String {
        let Self { id, step, phase, digest, created, .. } = self;
        let payload = self.payload.as_ref().map_or("null::text".to_owned(), |payload| {
            let (payload, most) = (payload.document(), limits::PAYLOAD_BYTES);
            format!("case when octet_length({payload}) > {most} then 'The payload is over 1 MiB.' else {payload} end")
        });
        let error =
            self.last_error.as_ref().map_or("null::text".to_owned(), |error| format!("left({error}::text, 2000)"));
        let created_at = self.created_at.as_ref().map_or("null::timestamptz".to_owned(), TimeColumn::shown);
        format!(
            "{id}::text as key, {digest} as digest, {step}::int8 as step, {phase}::text as phase, {payload} as payload, {error} as error,
             {created_at} as created_at, {created} as created"
        )
    }

    /// A condition that the row's id is in the text array `$1`.
    pub fn is_among(&self) -> String {
        format!("{} = any($1::text[]::{}[])", self.id, self.id.type_name)
    }

    /// Text that cannot be an id of this table, such as a word where ids are numbers, finds nothing.
    pub async fn rows(&self, connection: &mut PgConnection, keys: &[String]) -> Result<Vec<RawRow>> {
        let select = format!("select {} from {} where {}", self.columns(), self.table, self.is_among());
        let mut savepoint = connection.begin().await?;
        match sqlx::query_as(AssertSqlSafe(select)).bind(keys).fetch_all(&mut *savepoint).await {
            Err(sqlx::Error::Database(error))
                if error.code().is_some_and(|code| ["22P02", "22003"].contains(&&*code)) =>
            {
                savepoint.rollback().await?;
                Ok(Vec::new())
            }
            rows => {
                let rows = rows?;
                savepoint.commit().await?;
                Ok(rows)
            }
        }
    }
}
