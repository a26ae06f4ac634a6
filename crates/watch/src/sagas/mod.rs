//! Workflows in teams' own saga tables.

mod act;
mod look;
mod refresh;

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use futures::future::join_all;
use model::{problem::Problem, watch::ShownStep};
use parking_lot::Mutex;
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
    versions: Mutex<HashMap<Shape, Arc<Watched>>>,
}

/// The name of a flow, and the steps that rows have brought after its own.
type Shape = (String, Vec<ShownStep>);

impl SagaTables {
    /// Stores the flow of each.
    pub async fn open(store: &Store, sightings: &Arc<Sightings>, sources: &Sources) -> Result<Self> {
        let mut watchers = Vec::new();
        for source in sources.values() {
            for settings in &source.config.sagas {
                let watcher = TableWatcher {
                    pool: store.pool.clone(),
                    clock: store.clock.clone(),
                    workflows: store.workflows.clone(),
                    sightings: sightings.clone(),
                    table: SagaTable { source: source.clone(), settings: settings.clone() },
                    versions: Mutex::default(),
                };
                // With a type column, the table's own flow is only that of rows with no type.
                for flow in settings.flows().skip(settings.columns.kind.is_some().into()).collect::<Vec<_>>() {
                    watcher.version(&flow, &[]).await?;
                }
                watchers.push(Arc::new(watcher));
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
        let origin = stored.workflow.state.seen.as_ref().and_then(|seen| seen.origin.as_deref());
        let flow = origin.map_or(&stored.workflow.flow.name, |origin| &origin.table);
        let is_its = |table: &SagaTable| table.source.name == stored.header.source && table.settings.flow == *flow;
        let watcher = self.0.iter().find(|watcher| is_its(&watcher.table));
        watcher.ok_or_else(|| Problem::not_found("such saga table"))?.act(caller, stored, request).await?;
        Ok(Acted::Observed)
    }

    async fn look_up(&self, key: &str) {
        join_all(self.0.iter().map(|watcher| watcher.look_up(key)).collect::<Vec<_>>()).await;
    }
}

impl TableWatcher {
    async fn look_up(&self, key: &str) -> Result<()> {
        let at = self.clock.now();
        self.record(&[], self.table.find(key, LOOK_UP_TIMEOUT).await?, at).await
    }
}
