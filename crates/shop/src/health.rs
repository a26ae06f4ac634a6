//! Breaks a service on purpose.

use std::time::Duration;

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderValue, StatusCode},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde_json::json;
use sqlx::PgPool;
use strum::{EnumIter, EnumString, IntoStaticStr};
use tokio::sync::watch;

/// Longer than a step's time-out, so the desk gives up on a call that has had its effect.
const SLOW_REPLY: Duration = Duration::from_secs(15);

const KEY: &str = "idempotency-key";

#[derive(Clone, Copy, PartialEq, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Health {
    Up,
    Slow,
    Down,
    /// The rest are faults for `sagadesk rehearse` to find. This one treats a repeat as a new call.
    Forgetful,
    /// It answers 404 to an undo with nothing to undo.
    Strict,
    /// It accepts such an undo, but forgets it, so the late call has its effect.
    Gullible,
    /// It answers every undo with 200, and undoes nothing.
    Leaky,
}

pub async fn apply(
    State((mut health, pool)): State<(watch::Receiver<Health>, PgPool)>,
    mut request: Request,
    next: Next,
) -> Response {
    let now = *health.borrow();
    let has_seen = async |key: Option<HeaderValue>| {
        let seen = sqlx::query_scalar("select exists (select from sagadesk.idempotency where key = $1)");
        seen.bind(key.as_ref().and_then(|key| key.to_str().ok())).fetch_one(&pool).await.unwrap_or(true)
    };
    let [key, forward_key] = [KEY, "sagadesk-forward-key"].map(|name| request.headers().get(name).cloned());
    match (now, forward_key.is_some()) {
        (Health::Down, _) => {
            return (StatusCode::SERVICE_UNAVAILABLE, Json(json!({ "code": "ServiceDown" }))).into_response();
        }
        (Health::Forgetful, _) if has_seen(key).await => {
            drop(request.headers_mut().insert(KEY, rand::random::<u64>().into()))
        }
        (Health::Strict, true) if !has_seen(forward_key.clone()).await => return StatusCode::NOT_FOUND.into_response(),
        (Health::Gullible, true) if !has_seen(forward_key).await => return StatusCode::OK.into_response(),
        (Health::Leaky, true) => return StatusCode::OK.into_response(),
        _ => {}
    }
    let response = next.run(request).await;
    // Mending the service lets the held replies go at once.
    let _ = tokio::time::timeout(SLOW_REPLY, health.wait_for(|health| *health != Health::Slow)).await;
    response
}
