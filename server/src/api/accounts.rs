//! `/users` and `/tokens`.

use axum::{Json, extract::State, http::StatusCode};
use engine::Engine;
use model::{
    access::Role,
    view::{NewToken, Page, Token, User, UserRequest},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    bearer::Bearer,
    body::JsonBody,
    parameters::{Number, Segment},
    problem::ApiError,
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    name: String,
    role: Role,
    password: String,
}

#[derive(Serialize, ToSchema)]
pub struct Secret {
    token: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum TokenChange {
    Revoke { reason: String },
}

/// List the users
#[utoipa::path(
    get, path = "/users", tag = "accounts", operation_id = "list_users",
    responses((status = 200, description = "Every user", body = Page<User>)),
)]
pub async fn users(State(engine): State<Engine>, Bearer(caller): Bearer) -> Result<Json<Page<User>>, ApiError> {
    Ok(Json(engine.desk.accounts.users(&caller).await?.into()))
}

/// Add a user
#[utoipa::path(
    post, path = "/users", tag = "accounts", operation_id = "add_user",
    request_body = NewUser,
    responses(
        (status = 204, description = "Added"),
        (status = 409, description = "The name is taken"),
        (status = 422, description = "The name or the password is not allowed"),
    ),
)]
pub async fn add_user(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    JsonBody(request): JsonBody<NewUser>,
) -> Result<StatusCode, ApiError> {
    engine.desk.accounts.add_user(&caller, &request.name, request.role, &request.password).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Change a user's role or password, or disable or enable them
#[utoipa::path(
    post, path = "/users/{name}/actions", tag = "accounts", operation_id = "act_on_user",
    params(("name" = String, Path)),
    request_body = UserRequest,
    responses(
        (status = 204, description = "Done"),
        (status = 404, description = "There is no such user"),
        (status = 409, description = "It would leave no admin"),
        (status = 422, description = "The reason is missing, or the password is not allowed"),
    ),
)]
pub async fn act_on_user(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Segment(name): Segment,
    JsonBody(request): JsonBody<UserRequest>,
) -> Result<StatusCode, ApiError> {
    engine.desk.accounts.act_on_user(&caller, &name, request).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the tokens
#[utoipa::path(
    get, path = "/tokens", tag = "accounts", operation_id = "list_tokens",
    responses((status = 200, description = "Every token, without its secret", body = Page<Token>)),
)]
pub async fn tokens(State(engine): State<Engine>, Bearer(caller): Bearer) -> Result<Json<Page<Token>>, ApiError> {
    Ok(Json(engine.desk.accounts.tokens(&caller).await?.into()))
}

/// Create a token
#[utoipa::path(
    post, path = "/tokens", tag = "accounts", operation_id = "create_token",
    request_body = NewToken,
    responses(
        (status = 201, description = "The token, which cannot be read again", body = Secret),
        (status = 422, description = "The name is not allowed"),
    ),
)]
pub async fn create_token(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    JsonBody(request): JsonBody<NewToken>,
) -> Result<(StatusCode, Json<Secret>), ApiError> {
    let token = engine.desk.accounts.create_token(&caller, &request).await?;
    Ok((StatusCode::CREATED, Json(Secret { token })))
}

/// Revoke a token
#[utoipa::path(
    post, path = "/tokens/{id}/actions", tag = "accounts", operation_id = "act_on_token",
    params(("id" = i64, Path)),
    request_body = TokenChange,
    responses(
        (status = 204, description = "Revoked"),
        (status = 404, description = "There is no such token"),
        (status = 422, description = "The reason is missing"),
    ),
)]
pub async fn act_on_token(
    State(engine): State<Engine>,
    Bearer(caller): Bearer,
    Number(id): Number,
    JsonBody(request): JsonBody<TokenChange>,
) -> Result<StatusCode, ApiError> {
    let TokenChange::Revoke { reason } = request;
    engine.desk.accounts.revoke_token(&caller, id, &reason).await?;
    Ok(StatusCode::NO_CONTENT)
}
