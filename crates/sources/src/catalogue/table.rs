//! A configured table as the catalogue describes it. Names reach a statement only from here, and only quoted.

use std::fmt;

use config::TableName;
use sqlx::postgres::types::Oid;
use store::{Error, Result};

use super::{column::Column, mysql, policies::Policies, postgres, zone::Zone};
use crate::{
    Source,
    database::{Db, Dialect, quote},
    down,
};

/// Displays as its quoted name.
#[derive(Clone)]
pub struct Table {
    pub dialect: Dialect,
    pub name: TableName,
    pub is_view: bool,
    /// The time zone of its local times.
    pub zone: Zone,
    /// A layout describes it. Only the columns that are mapped count, in any spelling, and it may lack some of them.
    pub is_a_librarys: bool,
    /// On PostgreSQL.
    pub oid: Oid,
    pub(super) policies: Policies,
    /// On MySQL.
    pub(super) primary_key: Vec<String>,
    pub(super) engine_without_transactions: Option<String>,
    pub(super) size: mysql::Size,
    pub(super) source: String,
    pub(super) columns: Vec<Column>,
}

pub(super) fn quoted(table: &TableName) -> String {
    table.schema.iter().chain([&table.name]).map(|part| quote(part)).collect::<Vec<_>>().join(".")
}

/// A name as it is compared in any spelling: `created_at` is `"CreatedAt"` too.
pub fn plain(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}

impl Source {
    /// Fails if row security hides any of its rows from our role, since a hidden row would read as one that is gone.
    pub(crate) async fn table(&self, db: &mut Db, name: &TableName, layout: &Option<String>) -> Result<Table> {
        let table = Table { is_a_librarys: layout.is_some(), ..self.describe(db, name).await? };
        table.check_nothing_is_hidden()?;
        Ok(table)
    }

    /// What the catalogue says, whether or not we can read the rows.
    pub async fn describe(&self, db: &mut Db, name: &TableName) -> Result<Table> {
        let (found, remedy) = match db.dialect() {
            Dialect::Postgres => {
                (postgres::describe(name, db.postgres()?).await?, "Create it with `sagadesk sql`, or correct `table`.")
            }
            Dialect::MySql => (
                mysql::describe(name, db).await?,
                "Create it with `sagadesk sql --mysql`, grant `select` on it, or correct `table`.",
            ),
        };
        let mut table = found.ok_or_else(|| down(&self.name, format!("There is no table {name}. {remedy}")))?;
        if table.columns.iter().any(Column::is_local_time) {
            table.zone = Zone::of(&self.config, db).await?;
        }
        Ok(Table { source: self.name.clone(), ..table })
    }
}

impl Table {
    pub(super) fn new(dialect: Dialect, name: TableName, columns: Vec<Column>) -> Self {
        let (is_view, zone, is_a_librarys, oid, policies) = Default::default();
        let (primary_key, engine_without_transactions, size, source) = Default::default();
        Self {
            dialect,
            name,
            is_view,
            zone,
            is_a_librarys,
            oid,
            policies,
            primary_key,
            engine_without_transactions,
            size,
            source,
            columns,
        }
    }

    /// The column that `columns:` maps to `role`, or else the one named `role`.
    pub fn column(&self, role: &str, mapped: &Option<String>) -> Result<Column> {
        let name = mapped.as_deref().unwrap_or(role);
        self.find(name).ok_or_else(|| self.lacks(name, &format!("Set `columns: {{ {role}: … }}`")))
    }

    /// As `column`, for one that a table need not have unless it is mapped.
    pub fn optional_column(&self, role: &str, mapped: &Option<String>) -> Result<Option<Column>> {
        match mapped {
            None if !self.is_a_librarys => Ok(self.find(role)),
            _ => self.mapped_column(role, mapped),
        }
    }

    /// As `optional_column`, for a role that a column does not have by its name alone.
    pub fn mapped_column(&self, role: &str, mapped: &Option<String>) -> Result<Option<Column>> {
        match mapped {
            Some(name) if self.is_a_librarys => Ok(self.find(name)),
            Some(_) => self.column(role, mapped).map(Some),
            None => Ok(None),
        }
    }

    /// The column of this name. A layout may give several, with ` or ` between them.
    pub fn find(&self, name: &str) -> Option<Column> {
        let by = |is_it: &dyn Fn(&str) -> bool| self.columns.iter().find(|column| is_it(&column.name)).cloned();
        by(&|own| own == name).or_else(|| match self.dialect {
            _ if self.is_a_librarys => name.split(" or ").find_map(|name| by(&|own| plain(own) == plain(name))),
            Dialect::MySql => by(&|own| own.to_lowercase() == name.to_lowercase()),
            Dialect::Postgres => None,
        })
    }

    /// The error of a column that is not there. `remedy` is continued with those that are.
    pub(super) fn lacks(&self, name: &str, remedy: &str) -> Error {
        let names: Vec<&str> = self.columns.iter().map(|column| column.name.as_str()).collect();
        self.unfit(format!("has no column {name:?}. {remedy} to one of: {}.", names.join(", ")))
    }

    /// The error of a table that cannot be used. `fault` continues a sentence about it.
    pub fn unfit(&self, fault: String) -> Error {
        down(&self.source, self.sentence(&fault))
    }

    /// A sentence about this table, which `rest` continues.
    pub fn sentence(&self, rest: &str) -> String {
        format!("The table {} {rest}", self.name)
    }

    /// Its name, for a statement that people run.
    pub fn for_people(&self) -> String {
        let parts = self.name.schema.iter().chain([&self.name.name]);
        parts.map(|part| self.dialect.quote_for_people(part)).collect::<Vec<_>>().join(".")
    }

    /// The statement that indexes these columns while the table is in use. On PostgreSQL it may cover only some rows.
    pub fn index_on(&self, columns: &[&Column], rows: Option<&str>) -> String {
        let name = |column: &&Column| {
            let needs_length =
                self.dialect == Dialect::MySql && ["text", "blob"].iter().any(|it| column.type_name.ends_with(it));
            self.dialect.quote_for_people(&column.name) + if needs_length { "(64)" } else { "" }
        };
        let (table, names) = (self.for_people(), columns.iter().map(name).collect::<Vec<_>>().join(", "));
        match (self.dialect, rows) {
            (Dialect::Postgres, Some(rows)) => format!("create index concurrently on {table} ({names}) where {rows};"),
            (Dialect::Postgres, None) => format!("create index concurrently on {table} ({names});"),
            (Dialect::MySql, _) => format!("alter table {table} add index ({names});"),
        }
    }

    /// The table as a statement names it that locks rows by this column. MySQL locks each row that it looks at, and would
    /// rather look at all of a small table than use its index.
    pub fn by_index_on(&self, column: &Column) -> String {
        match column.index.as_ref().filter(|_| self.dialect == Dialect::MySql) {
            Some(index) => format!("{self} force index ({})", quote(index)),
            None => self.to_string(),
        }
    }

    /// Its size on disk, with its partitions and indexes.
    pub async fn bytes(&self, db: &mut Db) -> Result<i64> {
        match self.dialect {
            Dialect::Postgres => postgres::bytes(self.oid, db.postgres()?).await,
            Dialect::MySql => Ok(self.size.data_bytes + self.size.index_bytes),
        }
    }

    /// Its columns, in their order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// On MySQL, the columns of its primary key.
    pub fn primary_key(&self) -> Vec<Column> {
        self.primary_key.iter().filter_map(|name| self.find(name)).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quoted(&self.name))
    }
}
