//! `/causes`.

use axum::{Json, extract::State, http::StatusCode};
use engine::Engine;
use model::view::{CauseDetail, CauseFilter, CauseNote, CauseSummary, CausesFilter, Page};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    bearer::Bearer,
    body::JsonBody,
    parameters::{Query, Segment},
    problem::ApiError,
};

/// List the causes
///
/// Those that have opened a case or compensated a workflow, the latest seen first.
#[utoipa::path(
    get, path = "/causes", tag = "cases", operation_id = "list_causes",
    params(CausesFilter),
    responses((status = 200, description = "A page of causes", body = Page<CauseSummary>)),
)]
pub async fn list(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Query(filter): Query<CausesFilter>,
) -> Result<Json<Page<CauseSummary>>, ApiError> {
    Ok(Json(engine.desk.causes.list(&caller, &filter).await?))
}

/// Read a cause
#[utoipa::path(
    get, path = "/causes/{id}", tag = "cases", operation_id = "get_cause",
    params(("id" = String, Path), CauseFilter),
    responses(
        (status = 200, description = "The cause, with its chart and notes", body = CauseDetail),
        (status = 404, description = "There is no such cause"),
    ),
)]
pub async fn show(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment(id): Segment,
    Query(filter): Query<CauseFilter>,
) -> Result<Json<CauseDetail>, ApiError> {
    Ok(Json(engine.desk.causes.show(&caller, &id, &filter).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CauseNoteRequest {
    text: String,
}

/// Add a note to a cause
#[utoipa::path(
    post, path = "/causes/{id}/notes", tag = "cases", operation_id = "add_cause_note",
    params(("id" = String, Path)),
    request_body = CauseNoteRequest,
    responses(
        (status = 201, description = "The note", body = CauseNote),
        (status = 404, description = "There is no such cause"),
        (status = 413, description = "The note is over its limit"),
        (status = 422, description = "The note is empty"),
    ),
)]
pub async fn add_note(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment(id): Segment,
    JsonBody(CauseNoteRequest { text }): JsonBody<CauseNoteRequest>,
) -> Result<(StatusCode, Json<CauseNote>), ApiError> {
    Ok((StatusCode::CREATED, Json(engine.desk.causes.add_note(&caller, &id, &text).await?)))
}
