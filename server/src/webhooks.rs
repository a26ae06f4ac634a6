//! `POST /inbound/NAME`, where providers send their webhooks. It takes no token: each proves its sender itself.

use axum::{
    Router,
    body::Body,
    extract::{Path, State},
    http::HeaderMap,
    middleware,
    response::IntoResponse,
    routing::post,
};
use engine::Engine;
use inbound::MESSAGE_BYTES;
use model::problem::Problem;

use crate::{
    admission::{Admission, admit},
    api::ApiError,
    body,
};

/// It has room of its own, so that strangers cannot crowd the API out.
pub fn router(engine: Engine) -> Router {
    let admission = Admission::new(engine.clone(), MESSAGE_BYTES, |_, problem| ApiError::from(problem).into_response());
    let routes = Router::new().route("/inbound/{name}", post(receive));
    routes.route_layer(middleware::from_fn_with_state(admission, admit)).with_state(engine)
}

/// Some providers take only a 200 for an answer, and some only this text.
async fn receive(
    State(engine): State<Engine>,
    Path(name): Path<String>,
    headers: HeaderMap,
    sent: Body,
) -> Result<&'static str, ApiError> {
    let bytes = body::read(sent, MESSAGE_BYTES).await?.ok_or_else(|| Problem::too_large("The body", "1 MiB"))?;
    engine.receiver.receive(&name, &headers, &bytes).await?;
    Ok("[accepted]")
}
