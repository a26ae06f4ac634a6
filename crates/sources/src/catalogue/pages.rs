//! Reading a table of any size at a fixed cost, with no index to help: a slice of its pages at a time.

use sqlx::PgConnection;
use store::Result;

use super::table::Table;

/// 4 MiB at PostgreSQL's usual page size.
const SLICE_PAGES: i64 = 512;

/// How large a table is, from the catalogue and the lengths of its files.
#[derive(Clone, Copy, sqlx::FromRow)]
pub(crate) struct Extent {
    /// Of the largest partition, since a slice takes the same pages of each.
    pages: i64,
    /// None until PostgreSQL has analysed the table.
    pub estimated_rows: Option<i64>,
}

pub(crate) struct Slice {
    /// Selects the slice's rows.
    pub condition: String,
    /// The page that the next slice begins at, or None at the end of the table.
    pub next: Option<i64>,
}

impl Table {
    /// How large the table is now.
    pub async fn extent(&self, connection: &mut PgConnection) -> Result<Extent> {
        let query = sqlx::query_as(
            "select coalesce(max(pages), 0) as pages,
                    sum(reltuples::float8 / relpages * pages) filter (where relpages > 0 and reltuples > 0)::int8
                        as estimated_rows
             from pg_class, lateral (select pg_relation_size(oid) / current_setting('block_size')::int8) as size (pages)
             where oid = any(array(select relid::oid from pg_partition_tree($1::oid)) || $1::oid)",
        );
        Ok(query.bind(self.oid).fetch_one(connection).await?)
    }
}

impl Extent {
    /// Whether reading all of it costs no more than a slice.
    pub fn is_small(self) -> bool {
        self.pages <= SLICE_PAGES
    }

    /// How many slices the table has.
    pub fn slices(self) -> f64 {
        self.pages as f64 / SLICE_PAGES as f64
    }

    /// The slice that begins at this page.
    pub fn slice_from(self, page: i64) -> Slice {
        if self.is_small() {
            return Slice { condition: "true".to_owned(), next: None };
        }
        let end = page + SLICE_PAGES;
        Slice {
            condition: format!("ctid >= '({page},0)' and ctid < '({end},0)'"),
            next: (end < self.pages).then_some(end),
        }
    }
}
