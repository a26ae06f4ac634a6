//! A CloudEvent that came by webhook, with its Standard Webhooks signature checked.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use axum::{
    extract::{FromRequest, Request},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use percent_encoding::percent_decode_str;
use sha2::Sha256;

use super::Sinks;

/// A signature older than this may have been overheard and sent again.
const TOLERANCE: Duration = Duration::from_secs(5 * 60);

#[derive(Clone)]
pub struct Message {
    /// Unique across sources, and the same at every delivery.
    pub id: String,
    pub topic: String,
    pub key: String,
    pub time: String,
    pub payload: String,
}

impl FromRequest<Arc<Sinks>> for Message {
    type Rejection = Response;

    async fn from_request(request: Request, sinks: &Arc<Sinks>) -> Result<Self, Response> {
        let headers = request.headers().clone();
        let payload = String::from_request(request, sinks).await.map_err(IntoResponse::into_response)?;
        if !is_signed(&headers, &payload, &sinks.secret) {
            return Err((StatusCode::UNAUTHORIZED, "The signature is missing, wrong or too old.").into_response());
        }
        let decoded = |name| percent_decode_str(header(&headers, name)).decode_utf8_lossy().into_owned();
        Ok(Self {
            id: header(&headers, "webhook-id").into(),
            topic: decoded("ce-type"),
            key: decoded("ce-subject"),
            time: decoded("ce-time"),
            payload,
        })
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn is_signed(headers: &HeaderMap, body: &str, secret: &str) -> bool {
    let (id, timestamp) = (header(headers, "webhook-id"), header(headers, "webhook-timestamp"));
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let is_fresh = timestamp.parse().is_ok_and(|sent| now.abs_diff(Duration::from_secs(sent)) <= TOLERANCE);
    let Ok(mac) = Hmac::<Sha256>::new_from_slice(secret.as_bytes()) else { return false };
    let mac = mac.chain_update(format!("{id}.{timestamp}.{body}"));

    let signatures = header(headers, "webhook-signature").split(' ');
    let mut signatures = signatures.filter_map(|signature| BASE64_STANDARD.decode(signature.strip_prefix("v1,")?).ok());
    is_fresh && signatures.any(|signature| mac.clone().verify_slice(&signature).is_ok())
}
