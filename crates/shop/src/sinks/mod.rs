//! The shop's two webhooks: `hook` takes the services' events and can be broken; `desk` takes alerts and cannot.

pub mod confirmations;
mod message;
pub mod returns;
pub mod switch;

use std::{
    collections::VecDeque,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use anyhow::Context;
use axum::{
    Router,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
pub use message::Message;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::switch::Switch;
use crate::services::Services;

const DESK_MESSAGES_KEPT: usize = 12;

pub struct Sinks {
    pub address: SocketAddr,
    /// What both webhooks are signed with. New at each start.
    pub secret: String,
    pub switch: Mutex<Switch>,
    /// Newest first.
    pub from_desk: Mutex<VecDeque<Message>>,
    services: Arc<Services>,
}

impl Sinks {
    pub async fn start(services: Arc<Services>, stop: &CancellationToken) -> anyhow::Result<Arc<Self>> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
        let listener = listener.context("the shop's webhooks cannot listen on loopback")?;
        let sinks = Arc::new(Self {
            address: listener.local_addr()?,
            secret: format!("shop{:032x}", rand::random::<u128>()),
            switch: Mutex::default(),
            from_desk: Mutex::default(),
            services,
        });
        let routes = Router::new().route("/hook", post(hook)).route("/desk", post(desk)).with_state(sinks.clone());
        tokio::spawn(
            axum::serve(listener, routes).with_graceful_shutdown(stop.clone().cancelled_owned()).into_future(),
        );
        Ok(sinks)
    }
}

async fn hook(State(sinks): State<Arc<Sinks>>, message: Message) -> Response {
    if let Some(refusal) = sinks.switch.lock().turns_away(&message) {
        return refusal.into_response();
    }
    let consumed = tokio::try_join!(
        confirmations::consume(&sinks.services.orders.pool, &message),
        returns::react(&sinks.services, &message)
    );
    consumed.map(|_| StatusCode::NO_CONTENT).into_response()
}

async fn desk(State(sinks): State<Arc<Sinks>>, message: Message) -> StatusCode {
    let mut latest = sinks.from_desk.lock();
    if latest.iter().all(|kept| kept.id != message.id) {
        latest.push_front(message);
        latest.truncate(DESK_MESSAGES_KEPT);
    }
    StatusCode::NO_CONTENT
}
