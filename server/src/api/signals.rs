//! `/workflows/{id}/signals`.

use axum::{Json, extract::State, http::StatusCode};
use engine::Engine;
use model::{json::Json as RawJson, problem::Problem};
use serde::Serialize;
use utoipa::ToSchema;

use super::{bearer::Bearer, body::OptionalJsonBody, parameters::Segment, problem::ApiError};

#[derive(Serialize, ToSchema)]
pub struct Signalled {
    /// One of this name had come before, and stands.
    repeated: bool,
}

/// Send a signal
///
/// It is kept until its step is reached, and its body is then merged into the payload.
#[utoipa::path(
    post, path = "/workflows/{id}/signals/{name}", tag = "workflows", operation_id = "signal_workflow",
    params(("id" = String, Path), ("name" = String, Path)), request_body = Option<Object>,
    responses(
        (status = 202, description = "The signal is durable", body = Signalled),
        (status = 404, description = "There is no such workflow, or its flow waits for no such signal"),
        (status = 409, description = "The workflow has ended"),
    ),
)]
pub async fn send(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment((id, name)): Segment<(String, String)>,
    OptionalJsonBody(body): OptionalJsonBody<RawJson>,
) -> Result<(StatusCode, Json<Signalled>), ApiError> {
    let id = id.parse().map_err(|_| Problem::invalid("The path has no workflow's id. Pass the `id` of one."))?;
    let is_first =
        engine.signal(&caller, id, &name, body.unwrap_or_else(|| RawJson::of(&serde_json::Map::new()))).await?;
    Ok((StatusCode::ACCEPTED, Json(Signalled { repeated: !is_first })))
}
