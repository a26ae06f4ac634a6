//! Errors as RFC 9457 problem documents.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use model::{problem::Problem, text::clip};
use serde::Serialize;
use utoipa::ToSchema;

pub const MEDIA_TYPE: &str = "application/problem+json";
/// A detail may quote what was sent, and that may be a megabyte.
const DETAIL_CHARS: usize = 8000;

pub struct ApiError(Problem);

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ProblemDocument {
    /// Stable, so programs can match on it.
    #[serde(rename = "type")]
    #[schema(example = "urn:sagadesk:problem:stale")]
    kind: String,
    title: String,
    status: u16,
    /// The place, the cause and the remedy.
    detail: String,
}

impl From<Problem> for ApiError {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl From<store::Error> for ApiError {
    fn from(error: store::Error) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let (name, status): (&str, _) = (self.0.kind.into(), self.0.kind.http_status());
        let (initial, rest) = name.split_at(1);
        let document = ProblemDocument {
            kind: format!("urn:sagadesk:problem:{name}"),
            title: initial.to_uppercase() + &rest.replace('-', " "),
            status,
            detail: clip(&self.0.detail, DETAIL_CHARS),
        };
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(document)).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer realm=\"sagadesk\""));
        }
        response
    }
}
