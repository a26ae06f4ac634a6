//! Deleting rows a few at a time, each batch in a short transaction of its own.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use store::Result;

use super::LIMIT;
use crate::{
    Source,
    catalogue::{Column, Position, Table, all_of, any_of},
    database::{Db, Dialect},
};

const BATCH: u64 = 1000;
/// A run ends by then, so that a backlog leaves heartbeats and gives the database a rest.
const LONGEST_RUN: Duration = Duration::from_secs(10);
/// A run reads no more of a table in vain.
const EMPTY_SLICES: u32 = 4;

/// Where the next run goes on from.
#[derive(Default)]
pub struct Cursor(Mutex<Position>);

pub(super) struct Batches<'a> {
    pub table: &'a Table,
    /// Selects the rows to delete.
    pub condition: &'a str,
    /// An indexed column that sorts those rows first. Without one, the table is walked a slice at a time.
    pub indexed_by: Option<&'a Column>,
}

impl Batches<'_> {
    /// Deletes for some seconds at most, from where the last run ended.
    pub async fn delete(&self, source: &Source, Cursor(cursor): &Cursor) -> Result<()> {
        let extent = source.within(LIMIT, async |db| self.table.extent(db).await).await?;
        let (began, mut empty_slices) = (Instant::now(), 0);
        while began.elapsed() < LONGEST_RUN && empty_slices < EMPTY_SLICES {
            let from = cursor.lock().clone();
            let batch = source.within(LIMIT, async |db| {
                if let Some(order) = self.indexed_by {
                    return Ok((self.delete_some(&format!("order by {order}"), db).await?, None));
                }
                let slice = self.table.slice(extent, &from, db).await?;
                Ok((self.delete_some(&format!("and {}", slice.condition), db).await?, slice.next))
            });
            let (deleted, next) = batch.await?;
            if deleted < BATCH {
                *cursor.lock() = next.clone().unwrap_or_default();
                empty_slices += u32::from(deleted == 0);
                if next.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// A row that a service is writing is passed over, and one that it has just written is judged as it now is.
    async fn delete_some(&self, narrowing: &str, db: &mut Db) -> Result<u64> {
        let Self { table, condition, .. } = self;
        let chosen = format!("from {table} where {condition} {narrowing} limit {BATCH} for update skip locked");
        if table.dialect == Dialect::Postgres {
            // The condition stands twice because partitions number their rows alike.
            let delete =
                format!("delete from {table} where ({condition}) is true and ctid = any(array(select ctid {chosen}))");
            return db.execute(delete).await;
        }
        let key = table.primary_key();
        let texts: Vec<String> = key.iter().map(Column::text).collect();
        let rows = db.texts(format!("select {} {chosen}", texts.join(", "))).await?;
        let Some(first) = key.first().filter(|_| !rows.is_empty()) else { return Ok(0) };
        let is_row = |row: &Vec<Option<String>>| {
            all_of(key.iter().zip(row).map(|(column, value)| column.is_in([value.as_deref()])))
        };
        db.execute(format!(
            "delete {table} from {} where {}",
            table.by_index_on(first),
            any_of(rows.iter().map(is_row))
        ))
        .await
    }
}
