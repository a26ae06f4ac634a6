//! `/services`.

use axum::{Json, extract::State, http::StatusCode};
use engine::Engine;
use model::view::{Page, ServiceHealth, ServiceRequest};

use super::{bearer::Bearer, body::JsonBody, parameters::Segment, problem::ApiError};

/// List the services
#[utoipa::path(
    get, path = "/services", tag = "services", operation_id = "list_services",
    responses((status = 200, description = "One item for each declared service", body = Page<ServiceHealth>)),
)]
pub async fn list(State(engine): State<Engine>, Bearer(caller): Bearer) -> Result<Json<Page<ServiceHealth>>, ApiError> {
    Ok(Json(engine.services(&caller).await?.into()))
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
    engine.act_on_service(&caller, &name, request).await?;
    Ok(StatusCode::NO_CONTENT)
}
