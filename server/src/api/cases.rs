//! `/cases`.

use axum::{Json, extract::State};
use engine::Engine;
use model::view::{Case, CaseFilter, CaseRequest, Page, QueueRow};

use super::{
    bearer::Bearer,
    body::JsonBody,
    parameters::{Number, Query},
    problem::ApiError,
};

/// List the queue
///
/// Open cases, and failing workflows that are not yet late. Oldest first, with parked messages last.
#[utoipa::path(
    get, path = "/cases", tag = "cases", operation_id = "list_cases",
    params(CaseFilter),
    responses((status = 200, description = "A page of the queue", body = Page<QueueRow>)),
)]
pub async fn list(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Query(filter): Query<CaseFilter>,
) -> Result<Json<Page<QueueRow>>, ApiError> {
    Ok(Json(engine.desk.cases.list(&caller, &filter).await?))
}

/// Take, assign, snooze or close a case
#[utoipa::path(
    post, path = "/cases/{id}/actions", tag = "cases", operation_id = "act_on_case",
    params(("id" = i64, Path)),
    request_body = CaseRequest,
    responses(
        (status = 200, description = "The case as the action left it", body = Case),
        (status = 404, description = "There is no such case"),
        (status = 409, description = "The action does not apply, as when someone else has taken the case"),
        (status = 413, description = "The reason is over its limit"),
        (status = 422, description = "The reason is missing"),
    ),
)]
pub async fn act(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Number(id): Number,
    JsonBody(request): JsonBody<CaseRequest>,
) -> Result<Json<Case>, ApiError> {
    Ok(Json(engine.desk.cases.act(&caller, id, request).await?))
}
