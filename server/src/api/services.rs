//! `/services`, and `/coordinator`, which pauses them all.

use axum::{Json, extract::State, http::StatusCode};
use engine::Engine;
use model::{
    machine::Pause,
    view::{CoordinatorState, Page, ServiceHealth, ServiceRequest},
};

use super::{bearer::Bearer, body::JsonBody, parameters::Segment, problem::ApiError};

/// List the services
#[utoipa::path(
    get, path = "/services", tag = "services", operation_id = "list_services",
    responses((status = 200, description = "One item for each declared service", body = Page<ServiceHealth>)),
)]
pub async fn list(State(engine): State<Engine>, Bearer(caller): Bearer) -> Result<Json<Page<ServiceHealth>>, ApiError> {
    Ok(Json(engine.desk.services.list(&caller).await?.into()))
}

/// Pause or resume a service
#[utoipa::path(
    post, path = "/services/{name}/actions", tag = "services", operation_id = "act_on_service",
    params(("name" = String, Path)),
    request_body = ServiceRequest,
    responses(
        (status = 204, description = "Done"),
        (status = 404, description = "There is no such service"),
        (status = 409, description = "It is in that state already"),
        (status = 422, description = "The reason is missing"),
    ),
)]
pub async fn act(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment(name): Segment,
    JsonBody(request): JsonBody<ServiceRequest>,
) -> Result<StatusCode, ApiError> {
    engine.desk.services.act(&caller, &name, request).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// See whether sagadesk is paused
#[utoipa::path(
    get, path = "/coordinator", tag = "services", operation_id = "get_coordinator",
    responses((status = 200, description = "The pause, if there is one", body = CoordinatorState)),
)]
pub async fn coordinator(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
) -> Result<Json<CoordinatorState>, ApiError> {
    Ok(Json(engine.desk.services.coordinator_state(&caller).await?))
}

/// Pause or resume all of sagadesk
///
/// While it is paused no call goes out and no deadline runs, on any node or worker.
#[utoipa::path(
    post, path = "/coordinator/actions", tag = "services", operation_id = "act_on_coordinator",
    request_body = ServiceRequest,
    responses(
        (status = 204, description = "Done"),
        (status = 409, description = "It is in that state already"),
        (status = 422, description = "The reason is missing"),
    ),
)]
pub async fn act_on_coordinator(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    JsonBody(request): JsonBody<ServiceRequest>,
) -> Result<StatusCode, ApiError> {
    engine.desk.services.act(&caller, Pause::EVERYTHING, request).await?;
    Ok(StatusCode::NO_CONTENT)
}
