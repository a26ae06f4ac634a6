//! Measuring idempotency tables, so that no page waits for one.

use sources::IdempotencyTable;
use store::{Measured, Result, Store, measurement, store_measurement};

/// Takes the table's next figures, and stores them.
pub async fn measure_keys(store: &Store, table: &IdempotencyTable) -> Result<()> {
    let source = &table.source.name;
    let last = measurement(&store.pool, source, Measured::Idempotency).await?.figures;
    store_measurement(&store.pool, source, Measured::Idempotency, &table.measure(last, &store.clock).await).await
}
