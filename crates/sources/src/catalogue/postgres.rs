//! Reading a table's description from PostgreSQL's catalogue.

use config::TableName;
use sqlx::{PgConnection, postgres::types::Oid};
use store::Result;

use super::{
    column::Column,
    policies::Policies,
    table::{Table, quoted},
};
use crate::database::Dialect;

/// A length of -1 keeps `char(36)` from being spelled `character`, which a cast takes for `char(1)`. The index of a
/// table that others inherit from does not cover their rows.
const COLUMNS: &str = r#"
    select attname::text as name, format_type(base.oid, -1) as type_name, not attnotnull as is_nullable,
           attgenerated = '' and pg_column_is_updatable(attrelid, attnum, true) as is_writable,
           not (relkind = 'r' and relhassubclass) and exists (
               select from pg_index where indrelid = attrelid and indnkeyatts = 1 and indkey[0] = attnum
                  and indisunique and indisvalid and indpred is null) as has_unique_index,
           (select min(indexrelid::regclass::text) from pg_index
            where indrelid = attrelid and indkey[0] = attnum and indisvalid and indpred is null) as index,
           array(select enumlabel::text from pg_enum where enumtypid = base.oid order by enumsortorder) as labels,
           attidentity <> '' as is_identity,
           coalesce((select pg_get_expr(adbin, adrelid) from pg_attrdef where (adrelid, adnum) = (attrelid, attnum)), '') as "default"
    from pg_attribute join pg_class c on c.oid = attrelid, lateral (
        with recursive types as (
            select oid, typbasetype from pg_type where oid = atttypid
            union all select t.oid, t.typbasetype from pg_type t join types on t.oid = types.typbasetype)
        select oid from types where typbasetype = 0) as base
    where attrelid = $1 and attnum > 0 and not attisdropped order by attnum"#;

#[derive(sqlx::FromRow)]
struct Described {
    name: String,
    type_name: String,
    is_nullable: bool,
    is_writable: bool,
    has_unique_index: bool,
    index: Option<String>,
    labels: Vec<String>,
    is_identity: bool,
    default: String,
}

/// The table of this name, if there is one.
pub(super) async fn describe(name: &TableName, connection: &mut PgConnection) -> Result<Option<Table>> {
    let find = sqlx::query_as("select oid, relkind = 'v', relrowsecurity from pg_class where oid = to_regclass($1)");
    let found: Option<(Oid, bool, bool)> = find.bind(quoted(name)).fetch_optional(&mut *connection).await?;
    let Some((oid, is_view, has_row_security)) = found else { return Ok(None) };
    let columns =
        sqlx::query_as(COLUMNS).bind(oid).fetch_all(&mut *connection).await?.into_iter().map(column).collect();
    let policies =
        if is_view || has_row_security { Policies::read(oid, connection).await? } else { Policies::default() };
    Ok(Some(Table { oid, is_view, policies, ..Table::new(Dialect::Postgres, name.clone(), columns) }))
}

fn column(described: Described) -> Column {
    let Described { name, type_name, is_nullable, is_writable, has_unique_index, index, labels, is_identity, default } =
        described;
    let is_flag = type_name == "boolean";
    Column {
        name,
        type_name,
        is_nullable,
        is_writable,
        has_unique_index,
        index,
        labels,
        is_identity,
        default,
        is_flag,
        ..Column::default()
    }
}

/// A table's size on disk, with its partitions and indexes.
pub(super) async fn bytes(table: Oid, connection: &mut PgConnection) -> Result<i64> {
    let query = sqlx::query_scalar(
        "with recursive part as (
             select $1::oid as id union all select inhrelid from pg_inherits join part on inhparent = part.id)
         select coalesce(sum(pg_total_relation_size(id)), 0)::int8 from part",
    );
    Ok(query.bind(table).fetch_one(connection).await?)
}
