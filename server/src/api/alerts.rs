//! `/alerts`.

use axum::{Json, extract::State};
use engine::Engine;
use model::view::{Alert, Page};

use super::{bearer::Bearer, problem::ApiError};

/// List the alerts that are firing
#[utoipa::path(
    get, path = "/alerts", tag = "alerts", operation_id = "list_alerts",
    responses((status = 200, description = "All of them, oldest first", body = Page<Alert>)),
)]
pub async fn list(State(engine): State<Engine>, Bearer(caller): Bearer) -> Result<Json<Page<Alert>>, ApiError> {
    Ok(Json(engine.desk.alerts.list(&caller).await?.into()))
}
