//! `/bulk-actions`.

use axum::{Json, extract::State, http::StatusCode};
use engine::Engine;
use model::view::{Bulk, BulkFilter, BulkPreview, BulkRequest, Page};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    bearer::Bearer,
    body::JsonBody,
    parameters::{Number, Query},
    problem::ApiError,
};

#[derive(Deserialize, ToSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum BulkChange {
    Cancel { reason: String },
}

/// Preview a bulk action
///
/// Changes no workflow. Send its `id` as `preview` to act on exactly what it covered.
#[utoipa::path(
    post, path = "/bulk-previews", tag = "bulk", operation_id = "preview_bulk_action",
    request_body = BulkRequest,
    responses(
        (status = 200, description = "What it would cover", body = BulkPreview),
        (status = 413, description = "It covers over 100,000 workflows"),
    ),
)]
pub async fn preview(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    JsonBody(request): JsonBody<BulkRequest>,
) -> Result<Json<BulkPreview>, ApiError> {
    Ok(Json(engine.desk.bulk.preview(&caller, &request).await?))
}

/// Begin a bulk action
#[utoipa::path(
    post, path = "/bulk-actions", tag = "bulk", operation_id = "begin_bulk_action",
    request_body = BulkRequest,
    responses(
        (status = 201, description = "Begun", body = Bulk),
        (status = 409, description = "It covers no workflow"),
        (status = 413, description = "It covers over 100,000 workflows"),
        (status = 422, description = "The reason is missing"),
    ),
)]
pub async fn begin(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    JsonBody(request): JsonBody<BulkRequest>,
) -> Result<(StatusCode, Json<Bulk>), ApiError> {
    Ok((StatusCode::CREATED, Json(engine.desk.bulk.begin(&caller, &request).await?)))
}

/// List the latest bulk actions
#[utoipa::path(
    get, path = "/bulk-actions", tag = "bulk", operation_id = "list_bulk_actions",
    responses((status = 200, description = "The latest twenty, newest first", body = Page<Bulk>)),
)]
pub async fn list(State(engine): State<Engine>, Bearer(caller): Bearer) -> Result<Json<Page<Bulk>>, ApiError> {
    Ok(Json(engine.desk.bulk.list(&caller).await?.into()))
}

/// Read a bulk action's progress and results
#[utoipa::path(
    get, path = "/bulk-actions/{id}", tag = "bulk", operation_id = "get_bulk_action",
    params(("id" = i64, Path), BulkFilter),
    responses(
        (status = 200, description = "The counts, and a page of the results", body = Bulk),
        (status = 404, description = "There is no such bulk action"),
    ),
)]
pub async fn show(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Number(id): Number,
    Query(filter): Query<BulkFilter>,
) -> Result<Json<Bulk>, ApiError> {
    Ok(Json(engine.desk.bulk.show(&caller, id, &filter).await?))
}

/// Cancel a bulk action
#[utoipa::path(
    post, path = "/bulk-actions/{id}/actions", tag = "bulk", operation_id = "act_on_bulk_action",
    params(("id" = i64, Path)),
    request_body = BulkChange,
    responses(
        (status = 200, description = "Cancelled", body = Bulk),
        (status = 404, description = "There is no such bulk action"),
        (status = 409, description = "It has ended or been cancelled"),
        (status = 422, description = "The reason is missing"),
    ),
)]
pub async fn act(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Number(id): Number,
    JsonBody(request): JsonBody<BulkChange>,
) -> Result<Json<Bulk>, ApiError> {
    let BulkChange::Cancel { reason } = request;
    Ok(Json(engine.desk.bulk.cancel(&caller, id, &reason).await?))
}
