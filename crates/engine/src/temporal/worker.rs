//! What the activities of our workflows on Temporal do.

use std::sync::Arc;

use model::{limits, machine::Response};
use sqlx::PgPool;

use super::{Call, Made, Namespaces, Report};
use crate::{Engine, Result, config::Config, sinks::Sinks, trace::Trace};

/// A node that only makes calls for Temporal and records its reports.
#[derive(Clone)]
pub struct Worker(Engine);

impl Worker {
    /// The database must be migrated.
    pub async fn launch(pool: PgPool, config: Arc<Config>) -> Result<Self> {
        Engine::bare(pool, config, Sinks::from_iter([]), Namespaces::default()).await.map(Self)
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub async fn call(&self, Call { id, request, started_at, traceparent }: Call) -> Made {
        let (engine, service) = (&self.0, request.service.clone());
        let mut response = match engine.services.0.get(&service).map(|service| service.place(true)) {
            Some(Some(place)) => {
                Some(place.call(request, id, Trace::new(traceparent.as_deref(), id), engine.now()).await)
            }
            Some(None) => None,
            None => {
                let cause = format!("the worker's configuration has no service {service:?}");
                Some(Response::Fault(model::machine::Fault::NoConnection, cause))
            }
        };
        if let Some(Response::Reply(reply)) = &mut response {
            reply.over_limit |= reply.body.len() > limits::TEMPORAL_BYTES;
            reply.body.truncate(limits::TEMPORAL_BYTES);
        }
        let mut pauses = engine.pauses.read().clone();
        pauses.retain(|pause| pause.service == service && pause.until.is_none_or(|until| until > started_at));
        Made { response, pauses }
    }

    pub async fn record(&self, report: &Report) -> Result<()> {
        self.0.record_report(report).await
    }

    pub async fn shutdown(&self) {
        self.0.shutdown().await;
    }
}
