//! Values in the path and the query.

use std::borrow::Cow;

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};
use chrono::DateTime;
use model::{ids::WorkflowId, problem::Problem, text::clip};
use serde::de::DeserializeOwned;
use url::form_urlencoded;

use super::{body::in_plain_words, problem::ApiError};

/// The value in a route's path, or a tuple of them.
pub struct Segment<T = String>(pub T);

pub struct Id(pub WorkflowId);

/// The id of a case, an approval, a bulk action or a token.
pub struct Number(pub i64);

/// A parameter with no value is absent, as forms and URL templates send it.
pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Segment<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let wrong = |_| Problem::invalid("The path is not UTF-8. Percent-encode it from UTF-8.");
        Ok(Self(Path::from_request_parts(parts, state).await.map_err(wrong)?.0))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let Segment(text) = Segment::<String>::from_request_parts(parts, state).await?;
        let remedy = "To find a workflow by its key, use GET /api/v1/workflows?q=KEY.";
        let wrong = |_| Problem::invalid(format!("{:?} in the path is not a workflow's id. {remedy}", clip(&text, 80)));
        Ok(Self(text.parse().map_err(wrong)?))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Number {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let Segment(text) = Segment::<String>::from_request_parts(parts, state).await?;
        let wrong = |_| {
            Problem::invalid(format!(
                "{:?} in the path is not an id. Pass the `id`, which is a number.",
                clip(&text, 80)
            ))
        };
        Ok(Self(text.parse().map_err(wrong)?))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Ok(Self(parse(parts.uri.query().unwrap_or_default())?))
    }
}

fn parse<T: DeserializeOwned>(query: &str) -> Result<T, Problem> {
    let mut given = form_urlencoded::Serializer::new(String::new());
    for (name, value) in form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.is_empty()) {
        let is_time = matches!(&*name, "since" | "until");
        given.append_pair(&name, &if is_time { time(&name, &value)? } else { value });
    }
    let given = given.finish();
    let reader = serde_urlencoded::Deserializer::new(form_urlencoded::parse(given.as_bytes()));
    serde_path_to_error::deserialize(reader)
        .map_err(|error| explain(&error.path().to_string(), &error.inner().to_string()))
}

/// An offset such as `+09:00` that was not percent-encoded arrives with a space for its `+`, and can mean nothing else.
fn time(name: &str, value: &str) -> Result<Cow<'static, str>, Problem> {
    let mended = value.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}"));
    let mut readings = std::iter::once(value).chain(mended.as_deref());
    let time = readings.find_map(|text| DateTime::parse_from_rfc3339(text).ok()).ok_or_else(|| {
        let remedy = "Write a date, a time and an offset, such as 2026-03-01T09:00:00+09:00 or 2026-03-01T00:00:00Z.";
        Problem::invalid(format!("In the query, at `{name}`: {:?} is not an RFC 3339 time. {remedy}", clip(value, 80)))
    })?;
    Ok(time.to_rfc3339().into())
}

fn explain(name: &str, message: &str) -> Problem {
    let cause = match name {
        _ if name == "." || message.starts_with("unknown field") => {
            return Problem::invalid(format!("In the query: {}", in_plain_words(message)));
        }
        "after" => "this is not a cursor. Pass the `next` of the page before.".to_owned(),
        "limit" => "this is not a page's size. Write a whole number from 1 to 200.".to_owned(),
        "workflow" => "this is not a workflow's id. Pass the `id` of one.".to_owned(),
        _ => in_plain_words(message),
    };
    Problem::invalid(format!("In the query, at `{name}`: {cause}"))
}
