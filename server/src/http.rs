//! Everything that a node serves, as one router.

use std::time::Instant;

use axum::{
    Router,
    extract::{MatchedPath, Request},
    http::Uri,
    middleware::{self, Next},
    response::Response,
};
use engine::Engine;
use tower::ServiceExt;

use crate::{api, console, headers, health, health::Metrics, webhooks};

pub fn router(engine: Engine, metrics: Metrics, is_demo: bool, shop: Option<Router>) -> Router {
    let prefix = engine.desk.config.path_prefix().to_owned();
    let mut routes = api::router(engine.clone())
        .merge(webhooks::router(engine.clone()))
        .merge(health::router(engine.clone(), metrics, is_demo))
        .fallback_service(console::router(engine.clone(), is_demo))
        .layer(middleware::map_response_with_state(engine, headers::complete));
    if let Some(shop) = shop {
        routes = routes.nest_service("/shop", shop);
    }
    under_prefix(prefix, routes.layer(middleware::from_fn(observe)))
}

/// Some proxies pass the prefix of `public_url` on and some remove it, so a request may come either way.
fn under_prefix(prefix: String, routes: Router) -> Router {
    if prefix.is_empty() {
        return routes;
    }
    Router::new().fallback_service(routes.map_request(move |mut request: Request| {
        if let Some(uri) = without_prefix(request.uri(), &prefix) {
            *request.uri_mut() = uri;
        }
        request
    }))
}

fn without_prefix(uri: &Uri, prefix: &str) -> Option<Uri> {
    let rest = uri.path_and_query()?.as_str().strip_prefix(prefix)?;
    match rest.chars().next() {
        Some('/') => rest.parse().ok(),
        Some('?') | None => format!("/{rest}").parse().ok(),
        Some(_) => None,
    }
}

/// Logs neither the query nor the headers, which hold setup secrets, tokens and what staff search for.
async fn observe(request: Request, next: Next) -> Response {
    let (began, method, path) = (Instant::now(), request.method().clone(), request.uri().path().to_owned());
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let response = next.run(request).await;
    let (status, took) = (response.status().as_u16(), began.elapsed());
    tracing::debug!(%method, path, status, ms = took.as_millis() as u64, "request");
    metrics::counter!("sagadesk_requests_total", "route" => route.clone(), "status" => status.to_string()).increment(1);
    metrics::histogram!("sagadesk_request_seconds", "route" => route).record(took);
    response
}
