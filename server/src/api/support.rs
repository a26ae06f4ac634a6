//! A workflow's notes, and revealing and erasing its personal data.

use axum::{Json, extract::State, http::StatusCode};
use engine::Engine;
use model::{
    ids::WorkflowId,
    json::{Json as RawJson, Path},
    view::Note,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{bearer::Bearer, body::JsonBody, parameters::Id, problem::ApiError};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NoteRequest {
    text: String,
    /// Also opens a case, or hands the open one to the next team now.
    #[serde(default)]
    escalate: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RevealRequest {
    field: Path,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EraseRequest {
    /// It is kept, so it should name nobody.
    reason: String,
}

#[derive(Serialize, ToSchema)]
pub struct Revealed {
    #[schema(value_type = Value)]
    value: RawJson,
}

/// Add a note, or escalate
#[utoipa::path(
    post, path = "/workflows/{id}/notes", tag = "workflows", operation_id = "add_note",
    params(("id" = WorkflowId, Path)),
    request_body = NoteRequest,
    responses(
        (status = 201, description = "The note", body = Note),
        (status = 404, description = "There is no such workflow"),
        (status = 413, description = "The text is over its limit"),
        (status = 422, description = "The text is blank"),
    ),
)]
pub async fn note(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Id(id): Id,
    JsonBody(NoteRequest { text, escalate }): JsonBody<NoteRequest>,
) -> Result<(StatusCode, Json<Note>), ApiError> {
    Ok((StatusCode::CREATED, Json(engine.desk.cases.add_note(&caller, id, &text, escalate).await?)))
}

/// Reveal a private field
///
/// Each reveal is audited.
#[utoipa::path(
    post, path = "/workflows/{id}/reveals", tag = "workflows", operation_id = "reveal",
    params(("id" = WorkflowId, Path)),
    request_body = RevealRequest,
    responses(
        (status = 200, description = "The field's value", body = Revealed),
        (status = 404, description = "There is no such workflow, or no such private field"),
    ),
)]
pub async fn reveal(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Id(id): Id,
    JsonBody(RevealRequest { field }): JsonBody<RevealRequest>,
) -> Result<Json<Revealed>, ApiError> {
    Ok(Json(Revealed { value: engine.desk.workflows.reveal(&caller, id, &field).await? }))
}

/// Erase a workflow's personal data
///
/// It cannot be undone, and is audited.
#[utoipa::path(
    post, path = "/workflows/{id}/erasures", tag = "workflows", operation_id = "erase",
    params(("id" = WorkflowId, Path)),
    request_body = EraseRequest,
    responses(
        (status = 204, description = "Erased"),
        (status = 404, description = "There is no such workflow"),
        (status = 409, description = "It has not ended, or a confirm that it emitted is undelivered"),
        (status = 422, description = "The reason is missing"),
    ),
)]
pub async fn erase(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Id(id): Id,
    JsonBody(EraseRequest { reason }): JsonBody<EraseRequest>,
) -> Result<StatusCode, ApiError> {
    engine.desk.actions.erase(&caller, id, &reason).await?;
    Ok(StatusCode::NO_CONTENT)
}
