//! Request bodies. The content type is not read: a route takes one format, and curl sends another type unless told.

use axum::extract::{FromRequest, Request};
use model::{document::reword, limits, problem::Problem};
use serde::de::DeserializeOwned;

use super::problem::ApiError;
use crate::body::read;

/// A payload or patch, and room for the members around it.
pub const JSON_BYTES: usize = limits::PAYLOAD_BYTES + (64 << 10);

pub struct JsonBody<T>(pub T);

pub struct OptionalJsonBody<T>(pub Option<T>);

pub struct FlowFile(pub Vec<u8>);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        Ok(Self(parse(&json_bytes(request).await?)?))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for OptionalJsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let bytes = json_bytes(request).await?;
        Ok(Self((!bytes.is_empty()).then(|| parse(&bytes)).transpose()?))
    }
}

async fn json_bytes(request: Request) -> Result<Vec<u8>, Problem> {
    read(request.into_body(), JSON_BYTES).await?.ok_or_else(|| Problem::too_large("The body", "1 MiB"))
}

impl<S: Sync> FromRequest<S> for FlowFile {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let bytes = read(request.into_body(), limits::DOCUMENT_BYTES).await?;
        Ok(Self(bytes.ok_or_else(|| Problem::too_large("The flow", "256 KiB"))?))
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    let not_utf8 = |error: std::str::Utf8Error| {
        Problem::invalid(format!("The body is not UTF-8 at byte {}. Encode it as UTF-8.", error.valid_up_to() + 1))
    };
    let text = str::from_utf8(bytes).map_err(not_utf8)?.trim_start_matches('\u{feff}');
    // serde would also fill a struct from a list, by position.
    if !text.trim_start().starts_with('{') {
        return Err(Problem::invalid("The body is not a JSON object. Send one, beginning with {."));
    }
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| explain(error.inner(), error.path()))?;
    reader.end().map_err(|error| explain(&error, "."))?;
    Ok(value)
}

fn explain(error: &serde_json::Error, path: impl ToString) -> Problem {
    let message = error.to_string();
    if !error.is_data() {
        return Problem::invalid(format!("The body is not valid JSON: {message}. Correct it there."));
    }
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    let place = match path.to_string().as_str() {
        "." => "In the body".to_owned(),
        path => format!("In the body, at `{path}`"),
    };
    Problem::invalid(format!("{place}: {}", in_plain_words(cause)))
}

/// One of serde's messages as a cause and a remedy on one line.
pub fn in_plain_words(message: &str) -> String {
    match message.strip_prefix("duplicate field ") {
        Some(name) => format!("{name} is given twice. Give it once."),
        None => reword(message).replace('\n', " "),
    }
}
