//! The headers that every answer carries, unless it has set its own.

use accounts::LOCK_SECONDS;
use axum::{
    extract::State,
    http::{HeaderName, HeaderValue, StatusCode, header},
    response::Response,
};
use engine::Engine;

const STRICT: [(HeaderName, &str); 6] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::REFERRER_POLICY, "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub async fn complete(State(engine): State<Engine>, mut response: Response) -> Response {
    let retry_after = match response.status() {
        StatusCode::SERVICE_UNAVAILABLE => Some(1),
        StatusCode::TOO_MANY_REQUESTS => Some(LOCK_SECONDS),
        _ => None,
    };
    let headers = response.headers_mut();
    if let Some(seconds) = retry_after {
        headers.entry(header::RETRY_AFTER).or_insert(seconds.into());
    }
    let only_https = engine.desk.config.is_https().then_some((header::STRICT_TRANSPORT_SECURITY, "max-age=31536000"));
    for (name, value) in STRICT.into_iter().chain(only_https) {
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
