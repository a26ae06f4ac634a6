//! `/healthz`, `/readyz` and `/metrics`. They need no token, and show no workflow's data.

use std::time::Duration;

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use engine::Engine;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use model::problem::Problem;
use tokio::time::timeout;

const BUCKET_SECONDS: [f64; 14] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 10., 30.];
const UPKEEP_EVERY: Duration = Duration::from_secs(5);
/// Well inside the ten seconds that Prometheus gives a scrape.
const DATABASE_PATIENCE: Duration = Duration::from_secs(4);

#[derive(Clone)]
pub struct Metrics(PrometheusHandle);

impl Metrics {
    /// Call it before launching the engine, or what that counts first is lost.
    pub fn record() -> anyhow::Result<Self> {
        let handle = PrometheusBuilder::new().set_buckets(&BUCKET_SECONDS)?.install_recorder()?;
        let kept = handle.clone();
        // Without this, samples pile up for as long as nobody scrapes.
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(UPKEEP_EVERY).await;
                kept.run_upkeep();
            }
        });
        metrics::gauge!("sagadesk_build_info", "version" => env!("CARGO_PKG_VERSION")).set(1);
        Ok(Self(handle))
    }
}

pub fn router(engine: Engine, metrics: Metrics) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness).with_state(engine.clone()))
        .route("/metrics", get(scrape).with_state((engine, metrics)))
}

async fn readiness(State(engine): State<Engine>) -> (StatusCode, String) {
    match timeout(DATABASE_PATIENCE, engine.check_ready()).await {
        Ok(Ok(())) => (StatusCode::OK, "ok\n".to_owned()),
        Ok(Err(error)) => (StatusCode::SERVICE_UNAVAILABLE, format!("{}\n", Problem::from(error))),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "The database does not answer.\n".to_owned()),
    }
}

/// With the database away, its gauges keep their last values and `sagadesk_database_up` says so.
async fn scrape(State((engine, metrics)): State<(Engine, Metrics)>) -> impl IntoResponse {
    let is_up = matches!(timeout(DATABASE_PATIENCE, engine.measure()).await, Ok(Ok(())));
    metrics::gauge!("sagadesk_database_up").set(u8::from(is_up));
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], metrics.0.render())
}
