//! `/dashboard`, and the cases behind its figures.

use axum::{Json, extract::State};
use engine::Engine;
use model::view::{Dashboard, DashboardFilter, HistoryFilter, Page, PastCase};

use super::{bearer::Bearer, parameters::Query, problem::ApiError};

/// Read the dashboard
#[utoipa::path(
    get, path = "/dashboard", tag = "dashboard", operation_id = "get_dashboard",
    params(DashboardFilter),
    responses((status = 200, description = "The figures", body = Dashboard)),
)]
pub async fn show(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Query(filter): Query<DashboardFilter>,
) -> Result<Json<Dashboard>, ApiError> {
    Ok(Json(engine.desk.dashboard.figures(&caller, &filter).await?))
}

/// List cases, open or closed
///
/// Newest first.
#[utoipa::path(
    get, path = "/case-history", tag = "dashboard", operation_id = "list_case_history",
    params(HistoryFilter),
    responses((status = 200, description = "A page of cases", body = Page<PastCase>)),
)]
pub async fn case_history(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Query(filter): Query<HistoryFilter>,
) -> Result<Json<Page<PastCase>>, ApiError> {
    Ok(Json(engine.desk.dashboard.case_history(&caller, &filter).await?))
}
