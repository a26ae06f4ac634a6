//! Breaks a service on purpose.

use std::time::Duration;

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde_json::json;
use strum::{EnumIter, EnumString, IntoStaticStr};
use tokio::sync::watch;

/// Longer than a step's time-out, so the desk gives up on a call that has had its effect.
const SLOW_REPLY: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Health {
    Up,
    Slow,
    Down,
}

pub async fn apply(State(mut health): State<watch::Receiver<Health>>, request: Request, next: Next) -> Response {
    if *health.borrow() == Health::Down {
        return (StatusCode::SERVICE_UNAVAILABLE, Json(json!({ "code": "ServiceDown" }))).into_response();
    }
    let response = next.run(request).await;
    // Mending the service lets the held replies go at once.
    let _ = tokio::time::timeout(SLOW_REPLY, health.wait_for(|health| *health != Health::Slow)).await;
    response
}
