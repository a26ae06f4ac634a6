//! What a workflow left in the services' own databases.

use model::{
    access::{Caller, Right},
    ids::WorkflowId,
    view::Related,
};
use store::Result;

use super::WorkflowViews;

/// A step that is refused for an hour leaves a key for every try.
const KEYS_PER_STEP: usize = 3;

impl WorkflowViews {
    /// The messages and idempotency keys that the workflow has left.
    pub async fn related(&self, caller: &Caller, id: WorkflowId) -> Result<Related> {
        caller.require(Right::Read)?;
        let key = &self.workflows.load(id).await?.header.key;
        let (messages, mut keys) =
            tokio::try_join!(self.messages.with_key(caller, key), self.keys.keys_of(caller, id, key))?;
        keys.items.sort_by_key(|held| held.since);
        let is_among_latest = |(index, held): &(usize, &model::view::Key)| {
            let later = keys.items[index + 1..]
                .iter()
                .filter(|later| (&later.source, &later.step) == (&held.source, &held.step));
            held.step.is_none() || later.count() < KEYS_PER_STEP
        };
        let latest = keys.items.iter().enumerate().filter(is_among_latest).map(|(_, held)| held.clone()).collect();
        let unanswered: std::collections::BTreeSet<_> =
            messages.unanswered.into_iter().chain(keys.unanswered).collect();
        Ok(Related { messages: messages.items, keys: latest, unanswered: unanswered.into_iter().collect() })
    }
}
