//! Ended rows and executions are not all copied. One is read through when somebody asks for it by its id.

use std::time::Duration;

use futures::future::{join, join_all};
use model::{limits, text::storable};

use crate::Engine;

/// A search waits no longer than this for a source.
const PATIENCE: Duration = Duration::from_secs(1);

impl Engine {
    /// A source that does not answer is left out; its own health says so.
    pub(crate) async fn read_through(&self, typed: &str) {
        let typed = storable(typed.trim());
        let bare = typed.trim_start_matches('#').trim();
        let mut keys = vec![typed.clone(), bare.to_owned(), bare.to_lowercase(), bare.to_uppercase()];
        keys.retain(|key| (1..=limits::KEY_BYTES).contains(&key.len()));
        keys.sort();
        keys.dedup();
        // One spelling at a time, since one that cannot be an id would fail the others with it.
        let looks =
            self.saga_tables().iter().flat_map(|table| keys.chunks(1).map(|key| self.refresh(table, key, PATIENCE)));
        let executions = keys.iter().map(|key| self.look_up_executions(key));
        let all = join(join_all(looks.collect::<Vec<_>>()), join_all(executions.collect::<Vec<_>>()));
        let _ = tokio::time::timeout(PATIENCE, all).await;
    }
}
