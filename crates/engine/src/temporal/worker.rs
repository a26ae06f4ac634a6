//! What the activities of our workflows on Temporal do.

use std::{sync::Arc, time::Duration};

use model::{limits, machine::Response};
use sqlx::PgPool;

use super::{Call, Look, Made, Namespaces, Outlook, Report};
use crate::{Engine, Result, config::Config, sinks::Sinks, trace::Trace};

/// A node that only makes calls for Temporal and records its reports.
#[derive(Clone)]
pub struct Worker(Engine);

impl Worker {
    /// How often to call [`Worker::mark_alive`].
    pub const MARK_EVERY: Duration = crate::coordinator::MARK_EVERY;

    /// For the named Temporal source. The database must be migrated.
    pub async fn launch(pool: PgPool, config: Arc<Config>, source: &str) -> Result<Self> {
        Engine::bare(pool, config, Sinks::from_iter([]), Namespaces::default(), source).await.map(Self)
    }

    pub fn source(&self) -> &str {
        &self.0.coordinator.runner
    }

    /// Says that Temporal answers this worker. Time in which no worker says so counts against no deadline.
    pub async fn mark_alive(&self) -> Result<()> {
        self.0.in_time(self.0.mark_alive()).await
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub async fn call(&self, Call { id, request, started_at, traceparent }: Call) -> Made {
        let (engine, service) = (&self.0, request.service.clone());
        let declared = engine.services.0.get(&service);
        let is_unserved = declared.is_none() && matches!(engine.is_served(&service).await, Ok(false));
        // The place is taken first, since none is given while the pause that follows a restore lasts.
        let place = declared.and_then(|service| service.place(true));
        let is_full = declared.is_some() && place.is_none();
        let forgotten = engine.in_time(engine.has_forgotten(id, started_at)).await;
        let is_forgotten = matches!(forgotten, Ok(true));
        if is_forgotten {
            tracing::warn!(%id, "a workflow that started after the restored backup was ended; it has no row");
        }
        let mut response = match place.filter(|_| matches!(forgotten, Ok(false))) {
            Some(place) => Some(place.call(request, id, Trace::new(traceparent.as_deref(), id), engine.now()).await),
            None => None,
        };
        if let Some(Response::Reply(reply)) = &mut response {
            reply.over_limit |= reply.body.len() > limits::TEMPORAL_BYTES;
            reply.body.truncate(limits::TEMPORAL_BYTES);
        }
        let mut pauses = engine.pauses_since(started_at);
        pauses.retain(|pause| pause.covers(Some(&service)));
        let will_be_woken = response.is_none() && !is_forgotten && engine.wake_after(id, &pauses).await;
        Made { response, pauses, read_at: Some(chrono::Utc::now()), is_unserved, is_forgotten, is_full, will_be_woken }
    }

    pub async fn look(&self, Look { id, started_at }: Look) -> Result<Outlook> {
        let engine = &self.0;
        let mut signals = engine.kept_signals(id).await?;
        signals.retain(|signal| signal.body.as_str().len() <= limits::TEMPORAL_BYTES);
        engine.read_pauses().await?;
        let (pauses, read_at) = (engine.pauses_since(started_at), chrono::Utc::now());
        let will_be_woken = engine.wake_after(id, &pauses).await;
        Ok(Outlook { pauses, read_at, keys_last: engine.keys_last(), signals, will_be_woken })
    }

    pub async fn record(&self, report: &Report) -> Result<()> {
        self.0.record_report(report).await
    }

    pub async fn shutdown(&self) {
        self.0.shutdown().await;
    }
}
