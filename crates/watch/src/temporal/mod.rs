//! A team's workflows on Temporal.

mod act;
mod look;
mod record;

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use model::problem::{Problem, ProblemKind};
use sources::temporal::{Namespace, Namespaces};
use store::{Acted, Clock, Error, Instruction, Jobs, Pool, Result, Run, Store, Stored, Workflows};

pub use self::look::NamespaceMemory;
use crate::{Sightings, sightings::Watched};

/// Keeps the workflows of every Temporal source in step with their executions.
pub struct Executions {
    pool: Pool,
    clock: Arc<Clock>,
    jobs: Arc<Jobs>,
    workflows: Arc<Workflows>,
    namespaces: Arc<Namespaces>,
    sightings: Arc<Sightings>,
    /// By source, steps and workflow type.
    watched: parking_lot::Mutex<HashMap<Vec<String>, Arc<Watched>>>,
}

impl Executions {
    pub fn new(store: &Store, sightings: &Arc<Sightings>, namespaces: &Arc<Namespaces>) -> Self {
        Self {
            pool: store.pool.clone(),
            clock: store.clock.clone(),
            jobs: store.jobs.clone(),
            workflows: store.workflows.clone(),
            namespaces: namespaces.clone(),
            sightings: sightings.clone(),
            watched: Default::default(),
        }
    }
}

#[async_trait]
impl Run for Executions {
    /// One at a time for each workflow, since Temporal has nothing like a revision to make the second fail.
    async fn act(
        self: Arc<Self>,
        stored: &Stored,
        Instruction { caller, request, .. }: Instruction<'_>,
    ) -> Result<Acted> {
        let id = stored.workflow.id;
        if !self.workflows.reserve(id).await? {
            stored.allows(request.action).map_err(|why| why.refusal_of(request.action))?;
            let detail = "Another action is under way, and nothing was changed. Try again shortly.";
            return Err(Problem::new(ProblemKind::Busy, detail).into());
        }
        let (this, caller, stored, request) = (self.clone(), caller.clone(), stored.clone(), request.clone());
        // In a task, so that a caller who hangs up cannot leave a request sent and its result unrecorded.
        let work = self.jobs.spawn(async move {
            let result = this.send_and_confirm(&caller, &stored, &request).await;
            this.workflows.end_reservation(id).await?;
            result.map(|()| Acted::Observed)
        });
        work.await.map_err(|_| Error::Internal("an action's task failed".to_owned()))?
    }

    async fn refresh(&self, stored: &Stored) -> Result<()> {
        match stored.workflow.tracked() {
            Some(tracked) if !tracked.is_closed => self.look_again(stored, tracked, None).await,
            _ => Ok(()),
        }
    }

    /// The latest run of each namespace's workflow with this id.
    async fn look_up(&self, id: &str) {
        let look = async |namespace: &Namespace| {
            let at = self.clock.now();
            let described = namespace.in_turn().await.describe(id, "").await.ok()?;
            self.record_execution(namespace, described, at, None).await.ok()
        };
        // A `query` says what the desk is to show, and only Temporal's lists can apply it.
        let whole = self.namespaces.0.values().filter(|namespace| namespace.settings.query.is_none());
        futures::future::join_all(whole.map(|namespace| look(namespace)).collect::<Vec<_>>()).await;
    }
}
