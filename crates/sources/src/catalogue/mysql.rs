//! Reading a table's description from MySQL's catalogue.

use config::TableName;
use store::Result;

use super::{column::Column, table::Table};
use crate::database::{Db, Dialect};

/// What MySQL's statistics say of a table. They follow its rows some seconds late.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub rows: i64,
    pub data_bytes: i64,
    pub index_bytes: i64,
}

#[derive(sqlx::FromRow)]
struct Described {
    name: String,
    type_name: String,
    /// With its length or its values.
    whole_type: String,
    is_nullable: bool,
    extra: String,
    fill: Option<String>,
    charset: Option<String>,
    collated: Option<String>,
    comment: String,
}

/// One column of an index: the index's name, whether it is unique, and the column's name unless it is an expression.
type IndexPart = (String, bool, Option<String>);

/// The table of this name, if there is one that we may see. A name with a dot may be all one name, as CAP's are.
pub(super) async fn describe(name: &TableName, db: &mut Db) -> Result<Option<Table>> {
    let whole = TableName { schema: None, name: name.to_string() };
    for name in name.schema.iter().map(|_| &whole).chain([name]) {
        if let Some(table) = describe_exactly(name, db).await? {
            return Ok(Some(table));
        }
    }
    Ok(None)
}

async fn describe_exactly(name: &TableName, db: &mut Db) -> Result<Option<Table>> {
    let literal = |text: &String| Dialect::MySql.literal(text);
    let schema = name.schema.as_ref().map_or("database()".to_owned(), literal);
    let is_its = format!("table_schema = {schema} and table_name = {}", literal(&name.name));
    let table = format!(
        "select table_type = 'VIEW', cast(engine as char), cast(coalesce(table_rows, 0) as signed),
                cast(coalesce(data_length, 0) as signed), cast(coalesce(index_length, 0) as signed)
         from information_schema.tables where {is_its}"
    );
    let found: Option<(bool, Option<String>, i64, i64, i64)> = db.all(table).await?.pop();
    let Some((is_view, engine, rows, data_bytes, index_bytes)) = found else { return Ok(None) };
    let indexes = format!(
        "select cast(index_name as char), non_unique = 0, cast(column_name as char) from information_schema.statistics
         where {is_its} and index_type = 'BTREE' order by index_name <> 'PRIMARY', non_unique, index_name, seq_in_index"
    );
    let parts: Vec<IndexPart> = db.all(indexes).await?;
    let indexes: Vec<&[IndexPart]> = parts.chunk_by(|one, other| one.0 == other.0).collect();
    let columns = format!(
        "select cast(column_name as char) as name, cast(data_type as char) as type_name, cast(column_type as char) as whole_type,
                is_nullable = 'YES' as is_nullable, cast(coalesce(extra, '') as char) as extra, cast(column_default as char) as fill,
                cast(character_set_name as char) as charset, cast(collation_name as char) as collated,
                cast(column_comment as char) as comment
         from information_schema.columns where {is_its} order by ordinal_position"
    );
    let columns = db.all(columns).await?.into_iter().map(|described| column(described, &indexes)).collect();
    Ok(Some(Table {
        is_view,
        primary_key: parts
            .iter()
            .filter(|(index, ..)| index == "PRIMARY")
            .filter_map(|(.., name)| name.clone())
            .collect(),
        engine_without_transactions: engine.filter(|engine| !["InnoDB", "ROCKSDB"].contains(&engine.as_str())),
        size: Size { rows, data_bytes, index_bytes },
        ..Table::new(Dialect::MySql, name.clone(), columns)
    }))
}

fn column(described: Described, indexes: &[&[IndexPart]]) -> Column {
    let Described { name, type_name, whole_type, is_nullable, extra, fill, charset, collated, comment } = described;
    let mut own = indexes.iter().filter(|parts| parts[0].2.as_ref() == Some(&name));
    let labels = whole_type.strip_prefix("enum('").and_then(|labels| labels.strip_suffix("')"));
    Column {
        dialect: Dialect::MySql,
        is_writable: !["VIRTUAL GENERATED", "STORED GENERATED"].iter().any(|kind| extra.contains(kind)),
        has_unique_index: own.clone().any(|parts| parts.len() == 1 && parts[0].1),
        index: own.next().map(|parts| parts[0].0.clone()),
        labels: labels.iter().flat_map(|labels| labels.split("','")).map(|label| label.replace("''", "'")).collect(),
        is_flag: ["tinyint(1)", "bit(1)"].iter().any(|flag| whole_type.starts_with(flag)),
        is_identity: extra.contains("auto_increment"),
        default: fill.unwrap_or_default(),
        is_packed_uuid: whole_type.ends_with("binary(16)"),
        narrow_charset: charset.filter(|charset| charset != "utf8mb4").zip(collated),
        is_utc: comment == "UTC",
        name,
        type_name,
        is_nullable,
    }
}
