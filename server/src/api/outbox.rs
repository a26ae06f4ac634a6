//! `/outbox`.

use axum::{Json, extract::State};
use engine::Engine;
use model::view::{Message, MessageFilter, MessageRequest, OutboxHealth, Page, ParkedOutcome, ParkedRequest};

use super::{
    bearer::Bearer,
    body::JsonBody,
    parameters::{Query, Segment},
    problem::ApiError,
};

/// Read the health of every outbox
#[utoipa::path(
    get, path = "/outbox", tag = "outbox", operation_id = "list_outboxes",
    responses((status = 200, description = "One item for each source", body = Page<OutboxHealth>)),
)]
pub async fn health(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
) -> Result<Json<Page<OutboxHealth>>, ApiError> {
    Ok(Json(engine.desk.messages.outboxes(&caller).await?.into()))
}

/// List a source's messages
///
/// Newest first.
#[utoipa::path(
    get, path = "/outbox/{source}", tag = "outbox", operation_id = "list_messages",
    params(("source" = String, Path), MessageFilter),
    responses(
        (status = 200, description = "A page of messages", body = Page<Message>),
        (status = 404, description = "There is no such outbox"),
    ),
)]
pub async fn list(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment(source): Segment,
    Query(filter): Query<MessageFilter>,
) -> Result<Json<Page<Message>>, ApiError> {
    Ok(Json(engine.desk.messages.list(&caller, &source, &filter).await?))
}

/// Read a message
#[utoipa::path(
    get, path = "/outbox/{source}/{id}", tag = "outbox", operation_id = "get_message",
    params(("source" = String, Path), ("id" = String, Path)),
    responses(
        (status = 200, description = "The message", body = Message),
        (status = 404, description = "There is no such message"),
    ),
)]
pub async fn show(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment((source, id)): Segment<(String, String)>,
) -> Result<Json<Message>, ApiError> {
    Ok(Json(engine.desk.messages.show(&caller, &source, &id).await?))
}

/// Retry, replay or discard a message
#[utoipa::path(
    post, path = "/outbox/{source}/{id}/actions", tag = "outbox", operation_id = "act_on_message",
    params(("source" = String, Path), ("id" = String, Path)),
    request_body = MessageRequest,
    responses(
        (status = 200, description = "The message as the action left it", body = Message),
        (status = 404, description = "There is no such message"),
        (status = 409, description = "The action does not apply, or a replay needs `past_keys`"),
        (status = 413, description = "The reason is over its limit"),
        (status = 422, description = "The reason is missing"),
    ),
)]
pub async fn act(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment((source, id)): Segment<(String, String)>,
    JsonBody(request): JsonBody<MessageRequest>,
) -> Result<Json<Message>, ApiError> {
    Ok(Json(engine.desk.messages.act(&caller, &source, &id, request).await?))
}

/// Retry or discard all of a source's parked messages
#[utoipa::path(
    post, path = "/outbox/{source}/parked/actions", tag = "outbox", operation_id = "act_on_parked_messages",
    params(("source" = String, Path)),
    request_body = ParkedRequest,
    responses(
        (status = 200, description = "How many were acted on", body = ParkedOutcome),
        (status = 404, description = "There is no such outbox"),
        (status = 409, description = "The source is only watched"),
        (status = 413, description = "The reason is over its limit"),
        (status = 422, description = "The reason is missing"),
    ),
)]
pub async fn act_on_parked(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment(source): Segment,
    JsonBody(request): JsonBody<ParkedRequest>,
) -> Result<Json<ParkedOutcome>, ApiError> {
    Ok(Json(engine.desk.messages.act_on_parked(&caller, &source, request).await?))
}
