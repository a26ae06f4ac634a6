//! `/signals` and `/workflows/{id}/signals`.

use axum::{Json, extract::State, http::StatusCode};
use engine::Engine;
use model::{access::Right, json::Json as RawJson, problem::Problem};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    bearer::Bearer,
    body::{JsonBody, OptionalJsonBody},
    parameters::{Query, Segment},
    problem::ApiError,
    workflows::{key_schema, key_text},
};

#[derive(Serialize, ToSchema)]
pub struct Signalled {
    /// It repeats one that came before: one with its body or, for a wait with no `replies`, any of its name.
    repeated: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Why {
    /// For the timeline and the audit. An operator or a manager must give one.
    reason: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SignalRequest {
    flow: String,
    #[schema(schema_with = key_schema)]
    key: RawJson,
    name: String,
    /// An empty object by default.
    #[serde(default = "RawJson::empty_object")]
    body: RawJson,
    /// For the timeline and the audit. An operator or a manager must give one.
    reason: Option<String>,
}

/// Send a signal
///
/// It is kept until its step is reached. It then ends a wait or answers a pending call, by their `replies` and `save`.
#[utoipa::path(
    post, path = "/workflows/{id}/signals/{name}", tag = "workflows", operation_id = "signal_workflow",
    params(("id" = String, Path), ("name" = String, Path), Why), request_body = Option<Object>,
    responses(
        (status = 202, description = "The signal is durable", body = Signalled),
        (status = 404, description = "There is no such workflow, or its flow waits for no such signal"),
        (status = 409, description = "The workflow has ended or turned back, or staff may not send this signal alone"),
        (status = 422, description = "The reason, or a value that the wait saves, is missing"),
    ),
)]
pub async fn send(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment((id, name)): Segment<(String, String)>,
    Query(Why { reason }): Query<Why>,
    OptionalJsonBody(body): OptionalJsonBody<RawJson>,
) -> Result<(StatusCode, Json<Signalled>), ApiError> {
    let id = id.parse().map_err(|_| Problem::invalid("The path has no workflow's id. Pass the `id` of one."))?;
    let body = body.unwrap_or_else(RawJson::empty_object);
    let is_first = engine.desk.actions.signal(&caller, id, &name, body, reason.as_deref()).await?;
    Ok((StatusCode::ACCEPTED, Json(Signalled { repeated: !is_first })))
}

/// Send a signal by key
///
/// The same, for a sender that knows the flow and the key rather than the workflow's id.
#[utoipa::path(
    post, path = "/signals", tag = "workflows", operation_id = "signal_by_key",
    request_body = SignalRequest,
    responses(
        (status = 202, description = "The signal is durable", body = Signalled),
        (status = 404, description = "There is no such workflow, or its flow waits for no such signal"),
        (status = 409, description = "The workflow has ended or turned back, or staff may not send this signal alone"),
        (status = 422, description = "The reason, or a value that the wait saves, is missing"),
    ),
)]
pub async fn send_by_key(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    JsonBody(SignalRequest { flow, key, name, body, reason }): JsonBody<SignalRequest>,
) -> Result<(StatusCode, Json<Signalled>), ApiError> {
    caller.require(Right::Start)?;
    let id = engine.desk.search.find(&caller, &flow, &key_text(&key)?).await?;
    let is_first = engine.desk.actions.signal(&caller, id, &name, body, reason.as_deref()).await?;
    Ok((StatusCode::ACCEPTED, Json(Signalled { repeated: !is_first })))
}
