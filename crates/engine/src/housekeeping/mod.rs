//! Keeping outboxes and idempotency tables from growing for ever, where the configuration hands them over.

mod batches;
mod clean_up;
mod days;
mod fence;

use std::{sync::Arc, time::Duration};

use self::batches::{Batches, Place};
use crate::{
    Engine, Result, config,
    idempotency::KeyTable,
    sources::{Job, Source, down},
};

const PERIOD: Duration = Duration::from_secs(10);
/// For a transaction that holds no lock which a service could be waiting for.
const LIMIT: Duration = Duration::from_secs(10);

impl Engine {
    pub(crate) fn begin_housekeeping(&self) {
        for source in self.sources.values() {
            if source.config.outbox.as_ref().is_some_and(|outbox| outbox.keep_for.is_some()) {
                let place = Arc::new(Place::default());
                self.every_on_source(source, Job::CleanUp, PERIOD, move |engine, source| {
                    clean_up::run(source, place.clone(), engine.now())
                });
            }
            if let Some(keys) = source.config.idempotency.clone().filter(|keys| keys.expire) {
                let place = Arc::new(Place::default());
                self.every_on_source(source, Job::Expiry, PERIOD, move |_, source| {
                    expire(source, keys.clone(), place.clone())
                });
            }
        }
    }
}

async fn expire(source: Arc<Source>, config: config::Idempotency, place: Arc<Place>) -> Result<()> {
    let read = source.within(LIMIT, async |db| {
        let keys = KeyTable::read(&source, &config, db).await?;
        keys.why_not_expire(db).await?.map_or(Ok(keys), |why| Err(down(&source.name, why)))
    });
    let keys = read.await?;
    let Some(condition) = keys.expired() else { return Ok(()) };
    let indexed_by = keys.expires_at.as_deref().filter(|_| keys.is_expiry_indexed);
    Batches { table: &keys.table, condition: &condition, indexed_by }.delete(&source, &place).await
}
