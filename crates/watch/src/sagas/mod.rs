//! Workflows in teams' own saga tables.

mod act;
mod look;
mod refresh;

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::join_all;
use model::problem::Problem;
use sources::{SagaTable, Sources};
use store::{Acted, Clock, Instruction, LOOK_UP_TIMEOUT, Pool, Result, Run, Store, Stored, Workflows};

pub use self::look::TableMemory;
use crate::{Sightings, sightings::Watched};

/// Every saga table that is watched.
pub struct SagaTables(pub Vec<Arc<TableWatcher>>);

/// Keeps the workflows of one saga table in step with its rows.
pub struct TableWatcher {
    pool: Pool,
    clock: Arc<Clock>,
    workflows: Arc<Workflows>,
    sightings: Arc<Sightings>,
    pub table: SagaTable,
    watched: Watched,
}

impl SagaTables {
    /// Stores the flow of each.
    pub async fn open(store: &Store, sightings: &Arc<Sightings>, sources: &Sources) -> Result<Self> {
        let mut watchers = Vec::new();
        for source in sources.values() {
            for settings in &source.config.sagas {
                let watched = sightings.watched_flow(&source.name, &settings.flow, settings.content()).await?;
                let table = SagaTable { source: source.clone(), settings: settings.clone() };
                watchers.push(Arc::new(TableWatcher {
                    pool: store.pool.clone(),
                    clock: store.clock.clone(),
                    workflows: store.workflows.clone(),
                    sightings: sightings.clone(),
                    table,
                    watched,
                }));
            }
        }
        Ok(Self(watchers))
    }
}

#[async_trait]
impl Run for SagaTables {
    async fn act(
        self: Arc<Self>,
        stored: &Stored,
        Instruction { caller, request, .. }: Instruction<'_>,
    ) -> Result<Acted> {
        stored.allows(request.action).map_err(|why| why.refusal_of(request.action))?;
        let is_its = |it: &Watched| it.source == stored.header.source && it.flow.name == stored.workflow.flow.name;
        let watcher = self.0.iter().find(|watcher| is_its(&watcher.watched));
        watcher.ok_or_else(|| Problem::not_found("such saga table"))?.act(caller, stored, request).await?;
        Ok(Acted::Observed)
    }

    async fn look_up(&self, key: &str) {
        let keys = [key.to_owned()];
        join_all(self.0.iter().map(|watcher| watcher.refresh(&keys, LOOK_UP_TIMEOUT)).collect::<Vec<_>>()).await;
    }
}
