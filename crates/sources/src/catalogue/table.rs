//! A configured table as the catalogue describes it. Names reach a statement only from here, and only quoted.

use std::fmt;

use config::TableName;
use sqlx::{PgConnection, postgres::types::Oid};
use store::{Error, Result};

use super::{column::Column, rights::Policies, time::Zone};
use crate::{Source, down};

/// A name as SQL spells it.
pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A value as SQL spells it, for a condition that the planner must match to a partial index.
pub(crate) fn literal(value: &str) -> String {
    let quoted = value.replace('\'', "''");
    if value.contains('\\') { format!("E'{}'", quoted.replace('\\', r"\\")) } else { format!("'{quoted}'") }
}

/// Displays as its quoted name.
#[derive(Clone)]
pub(crate) struct Table {
    pub oid: Oid,
    pub is_view: bool,
    /// The time zone of its local times.
    pub zone: Zone,
    pub(super) policies: Policies,
    source: String,
    name: TableName,
    columns: Vec<Column>,
}

fn quoted(table: &TableName) -> String {
    table.schema.iter().chain([&table.name]).map(|part| quote(part)).collect::<Vec<_>>().join(".")
}

impl Source {
    /// Fails if row security hides any of its rows from our role, since a hidden row would read as one that is gone.
    pub(crate) async fn table(&self, connection: &mut PgConnection, name: &TableName) -> Result<Table> {
        let table = self.describe(connection, name).await?;
        table.check_nothing_is_hidden()?;
        Ok(table)
    }

    /// What the catalogue says, whether or not we can read the rows.
    pub(crate) async fn describe(&self, connection: &mut PgConnection, name: &TableName) -> Result<Table> {
        let find =
            sqlx::query_as("select oid, relkind = 'v', relrowsecurity from pg_class where oid = to_regclass($1)");
        let found: Option<(Oid, bool, bool)> = find.bind(quoted(name)).fetch_optional(&mut *connection).await?;
        let Some((oid, is_view, has_row_security)) = found else {
            let remedy = "Create it with `sagadesk sql`, or correct `table`.";
            return Err(down(&self.name, format!("There is no table {name}. {remedy}")));
        };
        let columns = Column::all_of(oid, connection).await?;
        let policies =
            if is_view || has_row_security { Policies::read(oid, connection).await? } else { Policies::default() };
        let zone = match columns.iter().any(Column::is_local_time) {
            true => Zone::of(&self.config, connection).await?,
            false => Zone::default(),
        };
        Ok(Table { oid, is_view, zone, policies, columns, source: self.name.clone(), name: name.clone() })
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

    /// The error of a table that cannot be used. `fault` continues a sentence about it.
    pub fn unfit(&self, fault: String) -> Error {
        down(&self.source, self.sentence(&fault))
    }

    /// A sentence about this table, which `rest` continues.
    pub fn sentence(&self, rest: &str) -> String {
        format!("The table {} {rest}", self.name)
    }

    /// Its size on disk, with its partitions and indexes.
    pub async fn bytes(&self, connection: &mut PgConnection) -> Result<i64> {
        let query = sqlx::query_scalar(
            "with recursive part as (
                 select $1::oid as id union all select inhrelid from pg_inherits join part on inhparent = part.id)
             select coalesce(sum(pg_total_relation_size(id)), 0)::int8 from part",
        );
        Ok(query.bind(self.oid).fetch_one(connection).await?)
    }

    /// Its columns, in their order.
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
