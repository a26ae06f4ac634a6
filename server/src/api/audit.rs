//! `/audit`.

use axum::{Json, extract::State};
use engine::Engine;
use model::view::{AuditFilter, AuditRecord, Page};

use super::{bearer::Bearer, parameters::Query, problem::ApiError};

/// Read the audit record
///
/// Who did what, and why. Newest first.
#[utoipa::path(
    get, path = "/audit", tag = "audit", operation_id = "list_audit",
    params(AuditFilter),
    responses((status = 200, description = "A page of the record", body = Page<AuditRecord>)),
)]
pub async fn list(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Query(filter): Query<AuditFilter>,
) -> Result<Json<Page<AuditRecord>>, ApiError> {
    Ok(Json(engine.desk.audit.list(&caller, &filter).await?))
}
