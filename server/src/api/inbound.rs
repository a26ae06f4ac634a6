//! `/inbound` and `/inbound-messages`.

use axum::{Json, extract::State, http::StatusCode};
use engine::Engine;
use model::{
    access::Right,
    problem::Problem,
    view::{InboundHealth, InboundMessage, InboundRequest, Page},
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    bearer::Bearer,
    body::JsonBody,
    parameters::{Query, Segment},
    problem::ApiError,
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Cursor {
    /// The `next` of the page before.
    after: Option<String>,
}

/// List the webhooks and the topics that are read
#[utoipa::path(
    get, path = "/inbound", tag = "services", operation_id = "list_inbound",
    responses((status = 200, description = "One item for each inbound", body = Page<InboundHealth>)),
)]
pub async fn list(State(engine): State<Engine>, Bearer(caller): Bearer) -> Result<Json<Page<InboundHealth>>, ApiError> {
    Ok(Json(engine.desk.inbound.list(&caller).await?.into()))
}

/// List the inbound messages that no workflow has taken
#[utoipa::path(
    get, path = "/inbound-messages", tag = "services", operation_id = "list_inbound_messages", params(Cursor),
    responses((status = 200, description = "Newest first", body = Page<InboundMessage>)),
)]
pub async fn messages(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Query(Cursor { after }): Query<Cursor>,
) -> Result<Json<Page<InboundMessage>>, ApiError> {
    Ok(Json(engine.desk.inbound.messages(&caller, after.as_deref()).await?))
}

/// Discard an inbound message
#[utoipa::path(
    post, path = "/inbound-messages/{id}/actions", tag = "services", operation_id = "act_on_inbound_message",
    params(("id" = i64, Path)),
    request_body = InboundRequest,
    responses(
        (status = 204, description = "Done"),
        (status = 404, description = "There is no such message, or a workflow has taken it"),
        (status = 422, description = "The reason is missing"),
    ),
)]
pub async fn act(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment(id): Segment,
    JsonBody(request): JsonBody<InboundRequest>,
) -> Result<StatusCode, ApiError> {
    caller.require(Right::Act)?;
    let id = id.parse().map_err(|_| Problem::invalid("The path has no message's id. Pass the `id` of one."))?;
    engine.desk.inbound.act(&caller, id, request).await?;
    Ok(StatusCode::NO_CONTENT)
}
