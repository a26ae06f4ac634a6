//! What the activities of our workflows on Temporal do.

use std::{sync::Arc, time::Duration};

use config::Config;
use model::{
    ids::WorkflowId,
    limits,
    machine::{Pause, Response},
};
use sources::temporal::{Call, Look, Made, Outlook, Report};
use store::{Result, Store, Trace};

use super::reports::Reports;
use crate::Services;

/// Makes calls for Temporal and records its reports. Cloning gives another handle on the same worker.
#[derive(Clone)]
pub struct Worker {
    store: Arc<Store>,
    services: Arc<Services>,
    reports: Arc<Reports>,
}

impl Worker {
    /// How often to call [`Worker::mark_alive`].
    pub const MARK_EVERY: Duration = store::MARK_EVERY;

    pub fn new(store: Arc<Store>, services: Arc<Services>) -> Self {
        Self { reports: Arc::new(Reports::new(&store)), store, services }
    }

    /// The Temporal source that it works for.
    pub fn source(&self) -> &str {
        &self.store.lease.runner
    }

    /// Says that Temporal answers this worker. Time in which no worker says so counts against no deadline.
    pub async fn mark_alive(&self) -> Result<()> {
        self.store.pool.with_timeout(self.store.uptime.mark_alive()).await
    }

    /// The configuration that it was started with.
    pub fn config(&self) -> &Config {
        &self.store.config
    }

    /// Makes a step's call, if its service may be called now.
    pub async fn call(&self, Call { id, request, started_at, traceparent, halted_by }: Call) -> Made {
        let Store { pool, clock, lease, pauses, .. } = &*self.store;
        let service = request.service.clone();
        let is_declared = self.services.is_declared(&service);
        let is_unserved = !is_declared && matches!(lease.is_served(&service).await, Ok(false));
        // The permit is taken first, since none is given while the pause that follows a restore lasts.
        let permit = self.services.permit(&service, true);
        let is_full = is_declared && permit.is_none();
        let forgotten = pool.with_timeout(pauses.has_forgotten(id, started_at)).await;
        let is_forgotten = matches!(forgotten, Ok(true));
        if is_forgotten {
            tracing::warn!(%id, "a workflow that started after the restored backup was ended; it has no row");
        }
        let is_halted = match halted_by.as_slice() {
            [] => Some(false),
            ancestors => {
                let letters = pool.with_timeout(self.store.inbox.letters(id, ancestors)).await;
                letters.ok().map(|letters| letters.iter().any(|letter| letter.id.is_none()))
            }
        };
        let mut response = match permit.filter(|_| matches!(forgotten, Ok(false)) && is_halted == Some(false)) {
            Some(permit) => Some(permit.call(request, id, Trace::new(traceparent.as_deref(), id), clock.now()).await),
            None => None,
        };
        if let Some(Response::Reply(reply)) = &mut response {
            reply.over_limit |= reply.body.len() > limits::TEMPORAL_BYTES;
            reply.body.truncate(limits::TEMPORAL_BYTES);
        }
        let mut pauses = pauses.pauses_since(started_at);
        pauses.retain(|pause| pause.covers(Some(&service)));
        let will_be_woken = response.is_none() && !is_forgotten && self.wake_after(id, &pauses).await;
        let rules = self.store.config.service_rules.get(&service).cloned().unwrap_or_default();
        let replies = response.is_some().then_some((service, rules));
        Made {
            response,
            replies,
            pauses,
            read_at: Some(chrono::Utc::now()),
            is_unserved,
            is_forgotten,
            is_full,
            will_be_woken,
            is_halted: is_halted == Some(true),
        }
    }

    /// Tells a workflow of the pauses and signals that bear on its deadlines.
    pub async fn look(&self, Look { id, started_at }: Look) -> Result<Outlook> {
        let Store { config, pauses, inbox, .. } = &*self.store;
        let mut signals = inbox.pending_signals(id).await?;
        signals.retain(|signal| signal.body.as_str().len() <= limits::TEMPORAL_BYTES);
        pauses.read_pauses().await?;
        let (pauses, read_at) = (pauses.pauses_since(started_at), chrono::Utc::now());
        let will_be_woken = self.wake_after(id, &pauses).await;
        Ok(Outlook { pauses, read_at, keys_last: config.keys_last(), signals, will_be_woken })
    }

    /// Stores what is new in a workflow's report.
    pub async fn record(&self, report: &Report) -> Result<()> {
        self.reports.record_report(report).await
    }

    /// Returns, with the reason to stop, once a newer release has migrated the database.
    pub async fn until_outdated(&self) -> store::Error {
        self.store.lease.until_outdated().await
    }

    /// Ends its jobs, and gives up its lease.
    pub async fn shutdown(&self) {
        self.store.leave().await;
    }

    /// Has the run woken when one of these pauses ends. Returns whether it will be. An outage has nobody
    /// to end it, so no run sleeps through one.
    async fn wake_after(&self, id: WorkflowId, pauses: &[Pause]) -> bool {
        let pool = &self.store.pool;
        let mut paused = self.store.pauses.paused_now();
        paused.retain(|name| pauses.iter().any(|pause| pause.service == *name && pause.until.is_none()));
        if paused.is_empty() || pauses.iter().filter(|pause| pause.until.is_none()).count() > paused.len() {
            return false;
        }
        let insert = sqlx::query("insert into sleeping_runs (source, workflow_id, paused) values ($1, $2, $3)");
        let insert = insert.bind(self.source()).bind(id.0).bind(&paused);
        pool.with_timeout(insert.execute(pool)).await.is_ok()
    }
}
