//! Keeping outboxes and idempotency tables from growing for ever, where the configuration hands them over.

mod batches;
mod clean_up;
mod day;
mod exclusion;
mod partitions;

use std::time::Duration;

use store::Result;

use self::batches::Batches;
pub use self::{batches::Cursor, clean_up::clean_up_outbox};
use crate::{IdempotencyTable, down, keys::KeyTable};

/// For a transaction that holds no lock which a service could be waiting for.
const LIMIT: Duration = Duration::from_secs(10);

/// Removes some of the keys that are past their expiry.
pub async fn expire_keys(keys: &IdempotencyTable, cursor: &Cursor) -> Result<()> {
    let source = &keys.source;
    let read = source.within(LIMIT, async |db| {
        let table = KeyTable::read(source, &keys.settings, db).await?;
        table.why_not_expire(db).await?.map_or(Ok(table), |why| Err(down(&source.name, why)))
    });
    let keys = read.await?;
    let Some(condition) = keys.expired() else { return Ok(()) };
    let indexed_by = keys.expires_at.as_ref().filter(|at| at.is_indexed()).map(|at| &at.column);
    Batches { table: &keys.table, condition: &condition, indexed_by }.delete(source, cursor).await
}
