use std::collections::BTreeMap;

use http::{HeaderName, HeaderValue, StatusCode};
use serde::Serialize;
use serde_json::json;
use sqlx::{FromRow, Row, postgres::PgRow, types::Json};

use crate::Error;

/// A service's answer to a call. Its status decides what becomes of the handler's writes and of the key:
///
/// | status | writes | key |
/// | --- | --- | --- |
/// | 2xx | kept | replays this reply |
/// | 400, 402, 410, 412, 422; 409 without `Retry-After` | rolled back | replays this reply, marked final |
/// | any other | rolled back | free for the next try |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: Vec<u8>,
}

impl Reply {
    /// A reply with no body.
    pub fn empty(status: StatusCode) -> Self {
        Self { status, headers: BTreeMap::new(), body: Vec::new() }
    }

    /// A reply with any bytes as its body.
    pub fn bytes(status: StatusCode, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: [("content-type".into(), content_type.into())].into(), body: body.into() }
    }

    /// A JSON reply. Fails only if `body` cannot be serialized.
    pub fn json(status: StatusCode, body: impl Serialize) -> Result<Self, Error> {
        let body = serde_json::to_vec(&body).map_err(|error| Error::Handler(error.into()))?;
        Ok(Self::bytes(status, "application/json", body))
    }

    /// Sets a header, which is stored and replayed with the rest. Its value is kept as UTF-8 text.
    pub fn with_header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.headers.insert(name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned());
        self
    }

    /// The HTTP status.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The headers to send, with their names in lower case.
    pub fn headers(&self) -> &BTreeMap<String, String> {
        &self.headers
    }

    /// The body to send.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Whether this is a stored refusal: the call had no effect, and never will under this key.
    pub fn is_final(&self) -> bool {
        self.headers.contains_key("sagadesk-final")
    }

    pub(crate) fn problem(status: StatusCode, code: &str, detail: &str) -> Self {
        let problem = json!({ "status": status.as_u16(), "code": code, "detail": detail });
        Self::bytes(status, "application/problem+json", problem.to_string())
    }

    pub(crate) fn bad_request(detail: &str) -> Self {
        Self::problem(StatusCode::BAD_REQUEST, "BadRequest", detail)
    }
}

impl FromRow<'_, PgRow> for Reply {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let number: i32 = row.try_get("status")?;
        let status = u16::try_from(number).ok().and_then(|number| StatusCode::from_u16(number).ok());
        let status = status.ok_or_else(|| sqlx::Error::Decode(format!("{number} is not an HTTP status").into()))?;
        let Json(headers) = row.try_get("headers")?;
        Ok(Self { status, headers, body: row.try_get("body")? })
    }
}
