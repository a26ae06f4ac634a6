//! `/healthz`, `/readyz` and `/metrics`. The last shows order volumes, so it needs a token on the console's address.

use std::time::Duration;

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    middleware,
    response::IntoResponse,
    routing::get,
};
use engine::Engine;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use model::problem::Problem;
use moka::future::Cache;
use tokio::time::timeout;

use crate::api;

const BUCKET_SECONDS: [f64; 14] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 10., 30.];
const UPKEEP_EVERY: Duration = Duration::from_secs(5);
/// Well inside the ten seconds that Prometheus gives a scrape.
const DATABASE_PATIENCE: Duration = Duration::from_secs(4);
/// Scrapes that come faster than this share one reading of the database.
const FRESH_FOR: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Metrics {
    handle: PrometheusHandle,
    /// Has an entry while the gauges that come from the database are fresh.
    measured: Cache<(), ()>,
}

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
        Ok(Self { handle, measured: Cache::builder().time_to_live(FRESH_FOR).build() })
    }
}

/// The demo lets anyone sign in, so its metrics are open too.
pub fn router(engine: Engine, metrics: Metrics, is_demo: bool) -> Router {
    let mut scrape = metrics_router(engine.clone(), metrics);
    if !is_demo {
        scrape = scrape.route_layer(middleware::from_fn_with_state(engine.clone(), api::staff_only));
    }
    scrape.route("/healthz", get(async || "ok\n")).route("/readyz", get(readiness).with_state(engine))
}

/// `/metrics` with no token, for the address of `--metrics-listen`.
pub fn metrics_router(engine: Engine, metrics: Metrics) -> Router {
    Router::new().route("/metrics", get(scrape).with_state((engine, metrics)))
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
    let measure = async {
        let is_up = matches!(timeout(DATABASE_PATIENCE, engine.measure()).await, Ok(Ok(())));
        metrics::gauge!("sagadesk_database_up").set(u8::from(is_up));
    };
    metrics.measured.get_with((), measure).await;
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], metrics.handle.render())
}
