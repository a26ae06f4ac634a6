//! Serves the console: its pages, forms, server functions, event stream and assets.

mod account_forms;
mod assets;
mod cookies;
mod exports;
mod guard;
mod live;
mod oidc;
mod pages;
mod spreadsheet;

use any_spawner::Executor;
use app::Visit;
use axum::{
    Router,
    extract::{Request, State},
    http::HeaderMap,
    middleware,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use engine::Engine;
use leptos::{prelude::provide_context, server_fn::error::FromServerFnError};

use crate::admission::{Admission, admit};

/// A fix is posted as form fields, each beside its old value, with the raw JSON too.
const FORM_BYTES: usize = 4 << 20;
/// For somebody who has not signed in.
const SIGN_IN_BYTES: usize = 16 << 10;

#[derive(Clone)]
struct Console {
    engine: Engine,
    is_demo: bool,
}

pub fn router(engine: Engine, is_demo: bool) -> Router {
    // Fails only if it is set already.
    let _ = Executor::init_tokio();
    let admission = Admission::new(engine.clone(), FORM_BYTES, pages::bare_problem);
    let console = Console { engine, is_demo };
    Router::new()
        .route("/live", get(live::stream))
        .route("/exports/{file}", get(exports::serve))
        .route("/sign-in/oidc", get(oidc::leave))
        .route("/sign-in/oidc/back", get(oidc::come_back))
        .route("/console/{function}", post(server_function))
        .fallback(get(pages::show).post(pages::submit))
        .layer(middleware::from_fn_with_state(admission, admit))
        .route("/assets/{build}/{file}", get(assets::serve))
        .layer(axum::extract::DefaultBodyLimit::max(FORM_BYTES))
        .layer(middleware::from_fn_with_state(console.clone(), guard::guard))
        .with_state(console)
}

impl Console {
    async fn visit(&self, headers: &HeaderMap) -> store::Result<Visit> {
        let user = match cookies::read(headers, cookies::SESSION) {
            Some(session) => self.engine.desk.accounts.user_of(&session).await?,
            None => None,
        };
        Ok(Visit {
            desk: self.engine.desk.clone(),
            user,
            zone: cookies::read(headers, cookies::ZONE),
            is_refresh: false,
        })
    }
}

/// Nobody's request is refused before its body is read.
async fn server_function(State(console): State<Console>, request: Request) -> Response {
    let visit = console.visit(request.headers()).await.map_err(Into::into);
    match visit.and_then(|visit| visit.caller().map(|_| Visit { is_refresh: true, ..visit })) {
        Ok(visit) => {
            let mut request = axum::RequestExt::with_limited_body(request);
            // Leptos would answer a browser's own post with a redirect to wherever it came from.
            request.headers_mut().remove(axum::http::header::ACCEPT);
            leptos_axum::handle_server_fns_with_context(move || provide_context(visit.clone()), request)
                .await
                .into_response()
        }
        Err(problem) => (pages::status_of(&problem), app::Failed(problem).ser()).into_response(),
    }
}
