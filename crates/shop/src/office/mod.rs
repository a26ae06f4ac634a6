//! The back office: plain pages and forms, mounted at `/shop` beside the console.

mod failure;
mod fields;
mod forms;
mod home;
mod layout;
mod order;
mod runbooks;
mod same_origin;
mod sinks;

use std::sync::Arc;

use axum::{
    Router, middleware,
    routing::{get, post},
};

use crate::{desk::Desk, services::Services, sinks::Sinks};

#[derive(Clone)]
struct Office {
    services: Arc<Services>,
    sinks: Arc<Sinks>,
    desk: Desk,
}

pub fn routes(services: Arc<Services>, sinks: Arc<Sinks>, desk: Desk) -> Router {
    Router::new()
        .route("/", get(home::page))
        .route("/orders", post(forms::place_order))
        .route("/orders/{number}", get(order::page))
        .route("/orders/{number}/calls", get(order::calls))
        .route("/orders/{number}/leftovers", get(order::leftovers))
        .route("/runbooks/{name}", get(runbooks::page))
        .route("/refunds", post(forms::refund))
        .route("/stock", post(forms::restock))
        .route("/services", post(forms::set_health))
        .route("/sink", post(sinks::set_health))
        .layer(middleware::from_fn(same_origin::require))
        .with_state(Office { services, sinks, desk })
}
