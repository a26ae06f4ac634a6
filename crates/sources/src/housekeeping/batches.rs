//! Deleting rows a few at a time, each batch in a short transaction of its own.

use std::{
    sync::atomic::{AtomicI64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use sqlx::AssertSqlSafe;
use store::Result;

use super::LIMIT;
use crate::{Source, catalogue::Table};

const BATCH: u64 = 1000;
/// A run ends by then, so that a backlog leaves heartbeats and gives the database a rest.
const LONGEST_RUN: Duration = Duration::from_secs(10);
/// A run reads no more of a table in vain.
const EMPTY_SLICES: u32 = 4;

/// The page that the next run goes on from.
#[derive(Default)]
pub struct Cursor(AtomicI64);

pub(super) struct Batches<'a> {
    pub table: &'a Table,
    /// Selects the rows to delete.
    pub condition: &'a str,
    /// An indexed expression that sorts those rows first. Without one, the table is walked a slice at a time.
    pub indexed_by: Option<&'a str>,
}

impl Batches<'_> {
    /// Deletes for some seconds at most, from where the last run ended.
    pub async fn delete(&self, source: &Source, Cursor(cursor): &Cursor) -> Result<()> {
        let extent = source.within(LIMIT, async |db| self.table.extent(db).await).await?;
        let (began, mut empty_slices) = (Instant::now(), 0);
        while began.elapsed() < LONGEST_RUN && empty_slices < EMPTY_SLICES {
            let (narrowing, next) = match (self.indexed_by, extent.slice_from(cursor.load(Relaxed))) {
                (Some(order), _) => (format!("order by {order}"), None),
                (None, slice) => (format!("and {}", slice.condition), slice.next),
            };
            let deleted = self.delete_one(source, &narrowing).await?;
            if deleted < BATCH {
                cursor.store(next.unwrap_or(0), Relaxed);
                empty_slices += u32::from(deleted == 0);
                if next.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// A row that a service is writing is passed over, and one that it has just written is judged as it now is. The
    /// condition stands twice because partitions number their rows alike.
    async fn delete_one(&self, source: &Source, narrowing: &str) -> Result<u64> {
        let Self { table, condition, .. } = self;
        let delete = format!(
            "delete from {table} where ({condition}) is true and ctid = any(array(
                 select ctid from {table} where {condition} {narrowing} limit {BATCH} for update skip locked))"
        );
        source.within(LIMIT, async |db| Ok(sqlx::query(AssertSqlSafe(delete)).execute(db).await?.rows_affected())).await
    }
}
