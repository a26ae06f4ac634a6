use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use maud::html;

use super::layout;

/// A page that says what went wrong.
pub struct Failure {
    status: StatusCode,
    message: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn bad_input(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }
}

impl From<sqlx::Error> for Failure {
    fn from(error: sqlx::Error) -> Self {
        participant::Error::from(error).into()
    }
}

impl From<participant::Error> for Failure {
    fn from(error: participant::Error) -> Self {
        tracing::error!(%error, "the back office could not use a database");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "One of the shop's databases failed. The log has the cause.")
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let content = html! {
            p role="alert" { (self.message) }
            p { "The browser's Back button keeps what you typed. Or " a href="/shop" { "start again" } "." }
        };
        (self.status, layout::page("That did not work", content)).into_response()
    }
}
