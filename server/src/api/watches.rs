//! `/watches`.

use axum::{Json, extract::State};
use engine::Engine;
use model::view::{Page, PreparedTransaction, WatchHealth};

use super::{bearer::Bearer, problem::ApiError};

/// Read the health of every saga table and choreography
#[utoipa::path(
    get, path = "/watches", tag = "workflows", operation_id = "list_watches",
    responses((status = 200, description = "One item for each watched flow", body = Page<WatchHealth>)),
)]
pub async fn list(State(engine): State<Engine>, Bearer(caller): Bearer) -> Result<Json<Page<WatchHealth>>, ApiError> {
    Ok(Json(engine.desk.watches.list(&caller).await?.into()))
}

/// List the prepared transactions in sources
#[utoipa::path(
    get, path = "/prepared-transactions", tag = "workflows", operation_id = "list_prepared_transactions",
    responses((status = 200, description = "Oldest first", body = Page<PreparedTransaction>)),
)]
pub async fn prepared(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
) -> Result<Json<Page<PreparedTransaction>>, ApiError> {
    Ok(Json(engine.desk.watches.prepared_transactions(&caller).await?.into()))
}
