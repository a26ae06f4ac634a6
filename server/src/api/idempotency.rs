//! `/idempotency`.

use axum::{Json, extract::State, http::StatusCode};
use engine::Engine;
use model::view::{Found, IdempotencyHealth, Key, Page};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{bearer::Bearer, body::JsonBody, parameters::Segment, problem::ApiError};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeyAction {
    Release,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyRequest {
    action: KeyAction,
    /// A reference to where it was checked that the claim guards no effect.
    reason: String,
}

/// Read the health of every idempotency table
#[utoipa::path(
    get, path = "/idempotency", tag = "idempotency", operation_id = "list_idempotency_tables",
    responses((status = 200, description = "One item for each source", body = Page<IdempotencyHealth>)),
)]
pub async fn health(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
) -> Result<Json<Page<IdempotencyHealth>>, ApiError> {
    Ok(Json(engine.desk.keys.tables(&caller).await?.into()))
}

/// Look a key up in every source
#[utoipa::path(
    get, path = "/idempotency/{key}", tag = "idempotency", operation_id = "look_up_key",
    params(("key" = String, Path)),
    responses((status = 200, description = "The key in each source that has it", body = Found<Key>)),
)]
pub async fn look_up(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment(key): Segment,
) -> Result<Json<Found<Key>>, ApiError> {
    Ok(Json(engine.desk.keys.look_up(&caller, &key).await?))
}

/// Release a hung key
#[utoipa::path(
    post, path = "/idempotency/{source}/{key}/actions", tag = "idempotency", operation_id = "act_on_key",
    params(("source" = String, Path), ("key" = String, Path)),
    request_body = KeyRequest,
    responses(
        (status = 204, description = "Released"),
        (status = 404, description = "There is no such source or key"),
        (status = 409, description = "The key is not hung, or the source is not writable"),
        (status = 413, description = "The reason is over its limit"),
        (status = 422, description = "The reason is missing"),
    ),
)]
pub async fn act(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment((source, key)): Segment<(String, String)>,
    JsonBody(KeyRequest { action: KeyAction::Release, reason }): JsonBody<KeyRequest>,
) -> Result<StatusCode, ApiError> {
    engine.desk.keys.release(&caller, &source, &key, &reason).await?;
    Ok(StatusCode::NO_CONTENT)
}
