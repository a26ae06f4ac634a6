//! Reading a table of any size at a fixed cost, with no index to help: a slice at a time. On PostgreSQL that is some of
//! its pages, and on MySQL a range of its primary key.

use store::Result;

use super::{all_of, any_of, column::Column, table::Table};
use crate::database::{Db, Dialect};

/// 4 MiB at PostgreSQL's usual page size.
const SLICE_PAGES: i64 = 512;
const PAGE_BYTES: i64 = 8192;
const SLICE_ROWS: i64 = 10_000;

/// Where a slice begins: a page's number, or the values of a primary key. It is empty at the start of the table.
pub(crate) type Position = Vec<String>;

/// How large a table is, from the catalogue and the lengths of its files.
#[derive(Clone, Copy, sqlx::FromRow)]
pub struct Extent {
    /// Of the largest partition, since a slice takes the same pages of each.
    pages: i64,
    /// None until the database has analysed the table.
    pub estimated_rows: Option<i64>,
}

pub struct Slice {
    /// Selects the slice's rows.
    pub condition: String,
    /// Where the next slice begins, or None at the end of the table.
    pub next: Option<Position>,
}

impl Table {
    /// How large the table is now.
    pub async fn extent(&self, db: &mut Db) -> Result<Extent> {
        if self.dialect == Dialect::MySql {
            return Ok(Extent { pages: self.size.data_bytes / PAGE_BYTES, estimated_rows: Some(self.size.rows) });
        }
        let query = sqlx::query_as(
            "select coalesce(max(pages), 0) as pages,
                    sum(reltuples::float8 / relpages * pages) filter (where relpages > 0 and reltuples > 0)::int8
                        as estimated_rows
             from pg_class, lateral (select pg_relation_size(oid) / current_setting('block_size')::int8) as size (pages)
             where oid = any(array(select relid::oid from pg_partition_tree($1::oid)) || $1::oid)",
        );
        Ok(query.bind(self.oid).fetch_one(db.postgres()?).await?)
    }

    /// The slice that begins here. A table on MySQL that has no primary key is all one slice.
    pub async fn slice(&self, extent: Extent, from: &[String], db: &mut Db) -> Result<Slice> {
        let key = self.primary_key();
        if extent.is_small() || (self.dialect == Dialect::MySql && key.is_empty()) {
            return Ok(Slice { condition: "true".to_owned(), next: None });
        }
        if self.dialect == Dialect::Postgres {
            let page: i64 = from.first().and_then(|page| page.parse().ok()).unwrap_or(0);
            let end = page + SLICE_PAGES;
            let next = (end < extent.pages).then(|| vec![end.to_string()]);
            return Ok(Slice { condition: format!("ctid >= '({page},0)' and ctid < '({end},0)'"), next });
        }
        let each = |part: fn(&Column) -> String| key.iter().map(part).collect::<Vec<_>>().join(", ");
        let begun = if from.is_empty() { "true".to_owned() } else { compared(&key, ">", from, "true") };
        let (texts, order) = (each(Column::text), each(Column::to_string));
        let select = format!("select {texts} from {self} where {begun} order by {order} limit 1 offset {SLICE_ROWS}");
        let next: Option<Position> = db.texts(select).await?.pop().map(|key| key.into_iter().flatten().collect());
        let not_ended = next.iter().map(|next| compared(&key, "<", next, "false"));
        Ok(Slice { condition: all_of([begun].into_iter().chain(not_ended)), next })
    }
}

/// Compares a key with these values, column by column, since MariaDB uses no index to compare rows.
fn compared(key: &[Column], sign: &str, values: &[String], if_equal: &str) -> String {
    let by_column = |later: String, (column, value): (&Column, &String)| {
        let value = column.literal(value).unwrap_or_else(|| "null".to_owned());
        any_of([format!("{column} {sign} {value}"), all_of([format!("{column} = {value}"), later])])
    };
    key.iter().zip(values).rev().fold(if_equal.to_owned(), by_column)
}

impl Extent {
    /// Whether reading all of it costs no more than a slice.
    pub fn is_small(self) -> bool {
        self.pages <= SLICE_PAGES
    }

    /// How many slices a table on PostgreSQL has.
    pub fn slices(self) -> f64 {
        self.pages as f64 / SLICE_PAGES as f64
    }
}
