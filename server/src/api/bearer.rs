//! Who is calling. The API never reads cookies, so a page on another site cannot borrow a user's session.

use axum::{
    extract::{FromRequestParts, Request},
    http::{header, request::Parts},
    middleware::Next,
    response::Response,
};
use engine::Engine;
use model::{
    access::{Caller, Right},
    problem::{Problem, ProblemKind},
};

use super::problem::ApiError;

pub struct Bearer(pub Caller);

impl FromRequestParts<Engine> for Bearer {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Result<Self, ApiError> {
        let refusal = |cause: &str| {
            let remedy = "`sagadesk token create NAME --role ROLE` makes one.";
            Problem::new(ProblemKind::Unauthenticated, format!("{cause} {remedy}"))
        };
        let token =
            token_in(parts).ok_or_else(|| refusal("Send a token in the header `Authorization: Bearer TOKEN`."))?;
        let caller = engine.desk.accounts.bearer_of(token).await?;
        Ok(Self(caller.ok_or_else(|| refusal("The token is not one of this database's, or it has expired."))?))
    }
}

/// A layer that admits a token of support or of any higher role.
pub async fn staff_only(Bearer(caller): Bearer, request: Request, next: Next) -> Result<Response, ApiError> {
    caller.require(Right::Read)?;
    Ok(next.run(request).await)
}

fn token_in(parts: &Parts) -> Option<&str> {
    let (scheme, token) = parts.headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
