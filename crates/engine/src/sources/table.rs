//! A configured table as the catalogue describes it. Names reach a statement only from here, and only quoted.

use std::fmt;

use sqlx::{PgConnection, postgres::types::Oid};

use super::{Source, down};
use crate::{Error, Result, config::TableName};

pub(crate) fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Displays as its quoted name.
#[derive(Clone)]
pub(crate) struct Table {
    pub oid: Oid,
    source: String,
    name: TableName,
    columns: Vec<Column>,
}

/// Displays as its quoted name.
#[derive(Clone)]
pub(crate) struct Column {
    pub name: String,
    /// As a cast spells it.
    pub type_name: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Time,
    Number,
    Boolean,
    Other,
}

fn quoted(table: &TableName) -> String {
    table.schema.iter().chain([&table.name]).map(|part| quote(part)).collect::<Vec<_>>().join(".")
}

impl Source {
    pub async fn table(&self, connection: &mut PgConnection, name: &TableName) -> Result<Table> {
        // A length of -1 keeps `char(36)` from being spelled `character`, which a cast takes for `char(1)`.
        let query = sqlx::query_as(
            "select attrelid, attname::text, format_type(atttypid, -1), typcategory::text
             from pg_attribute join pg_type t on t.oid = atttypid
             where attrelid = to_regclass($1) and attnum > 0 and not attisdropped order by attnum",
        );
        let rows: Vec<(Oid, String, String, String)> = query.bind(quoted(name)).fetch_all(connection).await?;
        let Some(&(oid, ..)) = rows.first() else {
            let remedy = "Create it with `sagadesk sql`, or correct `table`.";
            return Err(down(&self.name, format!("There is no table {name}. {remedy}")));
        };
        let column = |(_, name, type_name, category): (Oid, String, String, String)| {
            let kind = match category.as_str() {
                "D" => Kind::Time,
                "N" => Kind::Number,
                "B" => Kind::Boolean,
                _ => Kind::Other,
            };
            Column { name, type_name, kind }
        };
        Ok(Table {
            oid,
            source: self.name.clone(),
            name: name.clone(),
            columns: rows.into_iter().map(column).collect(),
        })
    }
}

impl Table {
    /// The column that `columns:` maps to `role`, or else the one named `role`.
    pub fn column(&self, role: &str, mapped: &Option<String>) -> Result<Column> {
        let name = mapped.as_deref().unwrap_or(role);
        self.find(name).ok_or_else(|| {
            let names: Vec<&str> = self.columns.iter().map(|column| column.name.as_str()).collect();
            self.unfit(format!(
                "has no column {name:?}. Set `columns: {{ {role}: … }}` to one of: {}.",
                names.join(", ")
            ))
        })
    }

    /// As `column`, for one that a table need not have unless it is mapped.
    pub fn optional_column(&self, role: &str, mapped: &Option<String>) -> Result<Option<Column>> {
        if mapped.is_some() { self.column(role, mapped).map(Some) } else { Ok(self.find(role)) }
    }

    /// As `optional_column`, as an expression of type `timestamptz`. A time without a zone is taken for UTC, and a
    /// number for milliseconds since 1970.
    pub fn optional_time(&self, role: &str, mapped: &Option<String>) -> Result<Option<String>> {
        let time = |column: Column| match column.kind {
            Kind::Time => Ok(format!("{column}::timestamptz")),
            Kind::Number => Ok(format!("to_timestamp({column} / 1000.0)")),
            _ => Err(self.unfit(format!(
                "has {column} of type {}, which is not a time. Map `{role}` to another column.",
                column.type_name
            ))),
        };
        self.optional_column(role, mapped)?.map(time).transpose()
    }

    /// `fault` continues a sentence about this table.
    pub fn unfit(&self, fault: String) -> Error {
        down(&self.source, format!("The table {} {fault}", self.name))
    }

    /// On disk, with its partitions and indexes.
    pub async fn bytes(&self, connection: &mut PgConnection) -> Result<i64> {
        let query = sqlx::query_scalar(
            "with recursive part as (
                 select $1::oid as id union all select inhrelid from pg_inherits join part on inhparent = part.id)
             select coalesce(sum(pg_total_relation_size(id)), 0)::int8 from part",
        );
        Ok(query.bind(self.oid).fetch_one(connection).await?)
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn find(&self, name: &str) -> Option<Column> {
        self.columns.iter().find(|column| column.name == name).cloned()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quoted(&self.name))
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quote(&self.name))
    }
}
