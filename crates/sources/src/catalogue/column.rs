//! A column of a team's table, as the catalogue describes it.

use std::fmt;

use sqlx::{PgConnection, postgres::types::Oid};
use store::Result;

use super::table::quote;

/// Displays as its quoted name.
#[derive(Clone, sqlx::FromRow)]
pub(crate) struct Column {
    pub name: String,
    /// As a cast spells it. A domain has the name of the type beneath it.
    pub type_name: String,
    pub is_nullable: bool,
    /// An update may set it. A generated column, or one that a view computes, is only read.
    pub is_writable: bool,
    has_unique_index: bool,
    is_identity: bool,
    /// The expression that fills it, or nothing.
    default: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ColumnKind {
    Time,
    Number,
    Boolean,
    Other,
}

/// A length of -1 keeps `char(36)` from being spelled `character`, which a cast takes for `char(1)`. The index of a
/// table that others inherit from does not cover their rows.
const COLUMNS: &str = r#"
    select attname::text as name, format_type(base.oid, -1) as type_name, not attnotnull as is_nullable,
           attgenerated = '' and pg_column_is_updatable(attrelid, attnum, true) as is_writable,
           not (relkind = 'r' and relhassubclass) and exists (
               select from pg_index where indrelid = attrelid and indnkeyatts = 1 and indkey[0] = attnum
                  and indisunique and indisvalid and indpred is null) as has_unique_index,
           attidentity <> '' as is_identity,
           coalesce((select pg_get_expr(adbin, adrelid) from pg_attrdef where (adrelid, adnum) = (attrelid, attnum)), '') as "default"
    from pg_attribute join pg_class c on c.oid = attrelid, lateral (
        with recursive types as (
            select oid, typbasetype from pg_type where oid = atttypid
            union all select t.oid, t.typbasetype from pg_type t join types on t.oid = types.typbasetype)
        select oid from types where typbasetype = 0) as base
    where attrelid = $1 and attnum > 0 and not attisdropped order by attnum"#;

impl Column {
    pub(super) async fn all_of(table: Oid, connection: &mut PgConnection) -> Result<Vec<Self>> {
        Ok(sqlx::query_as(COLUMNS).bind(table).fetch_all(connection).await?)
    }

    /// Which of the types that we tell apart it has.
    pub fn kind(&self) -> ColumnKind {
        match self.type_name.as_str() {
            "timestamp with time zone" | "timestamp without time zone" | "date" => ColumnKind::Time,
            "smallint" | "integer" | "bigint" | "numeric" | "real" | "double precision" => ColumnKind::Number,
            "boolean" => ColumnKind::Boolean,
            _ => ColumnKind::Other,
        }
    }

    /// Whether it holds a time that means nothing without a time zone.
    pub fn is_local_time(&self) -> bool {
        matches!(self.type_name.as_str(), "timestamp without time zone" | "date")
    }

    /// Whether a sequence fills it.
    pub fn is_serial(&self) -> bool {
        self.is_identity || self.default.starts_with("nextval(")
    }

    /// Whether it tells every row from every other. A partitioned table cannot have a unique index on its id alone,
    /// so an id that the database makes up counts too.
    pub fn is_unique(&self) -> bool {
        let is_random_uuid = self.type_name == "uuid" && self.default.ends_with("()");
        !self.is_nullable && (self.has_unique_index || self.is_serial() || is_random_uuid)
    }

    /// Whether a row that is written later gets a greater value, even in the same transaction.
    pub fn grows_with_each_row(&self) -> bool {
        self.is_serial() || (self.default == "clock_timestamp()" && !self.is_local_time())
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quote(&self.name))
    }
}
