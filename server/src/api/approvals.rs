//! `/approvals`.

use axum::{Json, extract::State};
use engine::Engine;
use model::view::{ApprovalRequest, WorkflowView};

use super::{bearer::Bearer, body::JsonBody, parameters::Number, problem::ApiError};

/// Approve, decline or withdraw an action
///
/// The id is the workflow's `situation.approval.id`.
#[utoipa::path(
    post, path = "/approvals/{id}/actions", tag = "workflows", operation_id = "act_on_approval",
    params(("id" = i64, Path)),
    request_body = ApprovalRequest,
    responses(
        (status = 200, description = "The workflow as the decision left it", body = WorkflowView),
        (status = 409, description = "The request has lapsed, or been decided or replaced"),
        (status = 422, description = "The reason is missing"),
    ),
)]
pub async fn act(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Number(id): Number,
    JsonBody(request): JsonBody<ApprovalRequest>,
) -> Result<Json<WorkflowView>, ApiError> {
    Ok(Json(engine.desk.actions.act_on_approval(&caller, id, request).await?))
}
