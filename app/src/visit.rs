//! What the console's server functions share. Each calls one of the desk's operations.

use leptos::server_fn::{
    codec::JsonEncoding,
    error::{FromServerFnError, ServerFnErrorErr},
};
use model::problem::{Problem, ProblemKind};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failed(pub Problem);

impl FromServerFnError for Failed {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        let kind = match error {
            ServerFnErrorErr::Args(_) | ServerFnErrorErr::MissingArg(_) => ProblemKind::InvalidRequest,
            _ => ProblemKind::Unavailable,
        };
        Self(Problem::new(kind, error.to_string()))
    }
}

/// The request being served.
#[cfg(feature = "ssr")]
#[derive(Clone)]
pub struct Visit {
    pub desk: std::sync::Arc<desk::Desk>,
    pub user: Option<model::access::Caller>,
    /// The time zone that the browser last named.
    pub zone: Option<String>,
    /// An open page is reading its data again, so a read that another console has just made will do.
    pub is_refresh: bool,
}

#[cfg(feature = "ssr")]
impl Visit {
    /// The viewer's time zone, or UTC if the database knows none of that name.
    pub async fn zone(&self) -> String {
        self.desk.calendar.checked_zone(self.zone.as_deref()).await.unwrap_or("UTC").to_owned()
    }

    /// For a read that is the same for everyone.
    pub async fn shared<T: Clone + Send + Sync + 'static>(
        &self,
        key: impl std::fmt::Debug,
        read: impl Future<Output = store::Result<T>>,
    ) -> store::Result<T> {
        if self.is_refresh { self.desk.cache.get(&self.caller()?, format!("{key:?}"), read).await } else { read.await }
    }

    pub fn caller(&self) -> Result<model::access::Caller, Problem> {
        self.user.clone().ok_or_else(|| Problem::new(ProblemKind::Unauthenticated, "Sign in first."))
    }
}

/// Runs an operation as the signed-in user. A problem also sets the response's status.
#[cfg(feature = "ssr")]
pub async fn as_caller<T, F: Future<Output = store::Result<T>>>(
    operation: impl FnOnce(std::sync::Arc<desk::Desk>, model::access::Caller) -> F,
) -> Result<T, Failed> {
    use leptos::prelude::{expect_context, use_context};
    let (visit, response) = (expect_context::<Visit>(), use_context::<leptos_axum::ResponseOptions>());
    let result = match visit.caller() {
        // Boxed, since a debug build of Leptos copies a future many times over on the stack.
        Ok(caller) => Box::pin(operation(visit.desk, caller)).await.map_err(Problem::from),
        Err(problem) => Err(problem),
    };
    result.map_err(|problem| {
        if let Some((response, status)) = response.zip(http::StatusCode::from_u16(problem.kind.http_status()).ok()) {
            response.set_status(status);
        }
        Failed(problem)
    })
}
