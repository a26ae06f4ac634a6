//! Reads that many open consoles repeat, made once for all of them.

use std::{
    any::{Any, TypeId},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use model::access::{Caller, Right};
use moka::future::Cache;
use store::{Error, Result};

/// Shorter than the time between a console's pulses, so one that is alone never sees a read twice.
const FRESH_FOR: Duration = Duration::from_millis(1800);

/// The last moment's reads, by their keys.
pub struct ReadCache {
    reads: Cache<(u64, TypeId, String), Arc<dyn Any + Send + Sync>>,
    /// Part of every key, so that a read that was under way during a change is not given out after it.
    changes: AtomicU64,
}

impl Default for ReadCache {
    fn default() -> Self {
        Self { reads: Cache::builder().max_capacity(200).time_to_live(FRESH_FOR).build(), changes: AtomicU64::new(0) }
    }
}

impl ReadCache {
    /// The result of `read`, or of a recent one with this key and type. It must be the same for all who may read.
    pub async fn get<T: Clone + Send + Sync + 'static>(
        &self,
        caller: &Caller,
        key: String,
        read: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        caller.require(Right::Read)?;
        let key = (self.changes.load(Relaxed), TypeId::of::<T>(), key);
        let found =
            self.reads.try_get_with(key, async { Ok::<_, Error>(Arc::new(read.await?) as Arc<dyn Any + Send + Sync>) });
        let found = found.await.map_err(Arc::unwrap_or_clone)?;
        found.downcast_ref().cloned().ok_or_else(|| Error::Internal("a shared read has another type".to_owned()))
    }

    /// A person has changed something, and must see it at once.
    pub fn clear(&self) {
        self.changes.fetch_add(1, Relaxed);
    }
}
