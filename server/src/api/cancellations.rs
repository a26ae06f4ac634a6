//! `/cancellations`.

use axum::{Json, extract::State, http::StatusCode};
use engine::Engine;
use model::{json::Json as RawJson, view::WorkflowView};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    bearer::Bearer,
    body::JsonBody,
    problem::ApiError,
    workflows::{key_schema, key_text},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CancellationRequest {
    flow: String,
    #[schema(schema_with = key_schema)]
    key: RawJson,
    reason: String,
}

/// Cancel a workflow
///
/// No forward call starts after the answer, and the workflow is undone. It is safe to repeat. Support may send it
/// for a flow with `support_may_cancel`.
#[utoipa::path(
    post, path = "/cancellations", tag = "workflows", operation_id = "cancel_workflow",
    request_body = CancellationRequest,
    responses(
        (status = 202, description = "The cancellation is durable, or the workflow had turned back already", body = WorkflowView),
        (status = 404, description = "The flow has no workflow with this key"),
        (status = 409, description = "It is too late, or a member of staff needs approval to undo it"),
        (status = 422, description = "The reason is missing"),
    ),
)]
pub async fn cancel(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    JsonBody(CancellationRequest { flow, key, reason }): JsonBody<CancellationRequest>,
) -> Result<(StatusCode, Json<WorkflowView>), ApiError> {
    engine.desk.actions.check_may_cancel(&caller, &flow).await?;
    let id = engine.desk.search.find(&caller, &flow, &key_text(&key)?).await?;
    Ok((StatusCode::ACCEPTED, Json(engine.desk.actions.cancel(&caller, id, &reason).await?)))
}
