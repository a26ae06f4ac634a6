//! `/audit`.

use axum::{Json, extract::State};
use engine::{AuditFilter, Engine};
use model::{
    ids::WorkflowId,
    view::{AuditRecord, Page},
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{bearer::Bearer, parameters::Query, problem::ApiError};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// Only what was done to the workflow with this id.
    workflow: Option<WorkflowId>,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    after: Option<i64>,
}

/// Read the audit record
///
/// Who did what, and why. Newest first.
#[utoipa::path(
    get, path = "/audit", tag = "audit", operation_id = "list_audit",
    params(Filter),
    responses((status = 200, description = "A page of the record", body = Page<AuditRecord>)),
)]
pub async fn list(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Query(Filter { workflow, after }): Query<Filter>,
) -> Result<Json<Page<AuditRecord>>, ApiError> {
    Ok(Json(engine.audit(&caller, &AuditFilter { workflow, after }).await?))
}
