//! The HTTP API: a thin layer over the desk, which checks roles and writes the audit record.

mod accounts;
mod alerts;
mod approvals;
mod audit;
mod bearer;
mod body;
mod bulk;
mod cancellations;
mod cases;
mod causes;
mod dashboard;
mod flows;
mod idempotency;
mod inbound;
mod openapi;
mod outbox;
mod parameters;
mod problem;
mod services;
mod signals;
mod support;
mod watches;
mod workflows;

use axum::{
    Json, Router,
    http::{Method, Uri},
    middleware,
    response::IntoResponse,
    routing::{any, get},
};
pub use bearer::staff_only;
use engine::Engine;
use model::problem::{Problem, ProblemKind};
use utoipa_axum::{router::OpenApiRouter, routes};

pub use self::problem::ApiError;
use crate::admission::{Admission, admit};

const ROOT: &str = "/api/v1";
const DESCRIPTION: &str = "/api/v1/openapi.json";

pub fn router(engine: Engine) -> Router {
    let routes = OpenApiRouter::new()
        .routes(routes!(flows::put, flows::show))
        .routes(routes!(flows::list))
        .routes(routes!(flows::dry_run))
        .routes(routes!(signals::send))
        .routes(routes!(signals::send_by_key))
        .routes(routes!(cancellations::cancel))
        .routes(routes!(watches::prepared))
        .routes(routes!(workflows::start, workflows::list))
        .routes(routes!(workflows::show))
        .routes(routes!(workflows::act))
        .routes(routes!(workflows::related))
        .routes(routes!(support::note))
        .routes(routes!(support::reveal))
        .routes(routes!(support::erase))
        .routes(routes!(cases::list))
        .routes(routes!(cases::act))
        .routes(routes!(causes::list))
        .routes(routes!(causes::show))
        .routes(routes!(causes::add_note))
        .routes(routes!(approvals::act))
        .routes(routes!(bulk::preview))
        .routes(routes!(bulk::begin, bulk::list))
        .routes(routes!(bulk::show))
        .routes(routes!(bulk::act))
        .routes(routes!(services::list))
        .routes(routes!(services::act))
        .routes(routes!(services::coordinator))
        .routes(routes!(services::act_on_coordinator))
        .routes(routes!(dashboard::show))
        .routes(routes!(dashboard::case_history))
        .routes(routes!(accounts::users, accounts::add_user))
        .routes(routes!(accounts::act_on_user))
        .routes(routes!(accounts::tokens, accounts::create_token))
        .routes(routes!(accounts::act_on_token))
        .routes(routes!(outbox::health))
        .routes(routes!(outbox::list))
        .routes(routes!(outbox::show))
        .routes(routes!(outbox::act))
        .routes(routes!(outbox::act_on_parked))
        .routes(routes!(idempotency::health))
        .routes(routes!(idempotency::look_up))
        .routes(routes!(idempotency::act))
        .routes(routes!(inbound::list))
        .routes(routes!(inbound::messages))
        .routes(routes!(inbound::act))
        .routes(routes!(alerts::list))
        .routes(routes!(watches::list))
        .routes(routes!(audit::list));
    let (router, description) = OpenApiRouter::with_openapi(openapi::outline()).nest(ROOT, routes).split_for_parts();
    let description = std::sync::Arc::new(openapi::complete(description, engine.desk.config.path_prefix()));
    let admission =
        Admission::new(engine.clone(), body::JSON_BYTES, |_, problem| ApiError::from(problem).into_response());
    router
        .route_layer(middleware::from_fn_with_state(admission, admit))
        .route(DESCRIPTION, get(async move || Json(description)))
        .method_not_allowed_fallback(wrong_method)
        .route("/api", any(unknown_route))
        .route("/api/", any(unknown_route))
        .route("/api/{*rest}", any(unknown_route))
        .with_state(engine)
}

async fn unknown_route(uri: Uri) -> ApiError {
    let detail = format!("There is no route {}. {DESCRIPTION} lists the routes.", uri.path());
    Problem::new(ProblemKind::NotFound, detail).into()
}

async fn wrong_method(method: Method, uri: Uri) -> ApiError {
    let detail = format!("{} does not take {method}. Use a method from the Allow header.", uri.path());
    Problem::new(ProblemKind::MethodNotAllowed, detail).into()
}
