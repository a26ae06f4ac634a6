//! Refuses requests that another site made a browser send.

use axum::{
    extract::{Request, State},
    http::StatusCode,
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::Console;

pub async fn guard(State(console): State<Console>, request: Request, next: Next) -> Response {
    match request.method().is_safe() || is_from_the_console(&console, &request) {
        true => next.run(request).await,
        false => {
            let text = super::pages::language(request.headers()).say("problem-cross-site", None);
            (StatusCode::FORBIDDEN, text).into_response()
        }
    }
}

/// A page cannot forge either header. Browsers send `Sec-Fetch-Site` only over HTTPS and to loopback, and `Origin`
/// with every post; a request with neither is not a browser's, and has the API to use.
fn is_from_the_console(console: &Console, request: &Request) -> bool {
    let text = |name: &str| request.headers().get(name).and_then(|value| value.to_str().ok());
    if let Some(site) = text("sec-fetch-site") {
        return site == "same-origin";
    }
    let public = console.engine.desk.config.public_url.as_ref().map(|url| url.0.origin().ascii_serialization());
    text("origin").is_some_and(|origin| {
        Some(origin) == public.as_deref()
            || origin.split_once("://").is_some_and(|(_, host)| Some(host) == text("host"))
    })
}
