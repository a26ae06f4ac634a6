//! Bounds the requests that a node works on at once, and how long one waits for a database that has gone silent.

use std::{sync::Arc, time::Duration};

use axum::{
    body::HttpBody,
    extract::{Request, State},
    http::HeaderMap,
    middleware::Next,
    response::Response,
};
use engine::Engine;
use model::problem::Problem;
use tokio::{sync::Semaphore, time::timeout};

use crate::body;

/// What requests may cost together. Each costs about the memory that it may come to hold, in KiB.
const ROOM: u64 = 128 << 10;
const READ: u64 = 512;
const LEAST_WRITE: u64 = 32;
/// A body is held as it came, parsed, and encoded for the database and the reply.
const COPIES: u64 = 4;
const PATIENCE: Duration = Duration::from_secs(2);

/// The API and the console have one each, so neither can crowd the other out.
#[derive(Clone)]
pub struct Door {
    engine: Engine,
    room: Arc<Semaphore>,
    longest_body: usize,
    refuse: fn(&HeaderMap, Problem) -> Response,
}

impl Door {
    pub fn new(engine: Engine, longest_body: usize, refuse: fn(&HeaderMap, Problem) -> Response) -> Self {
        Self { engine, room: Arc::new(Semaphore::new(ROOM as usize)), longest_body, refuse }
    }

    fn cost_of(&self, request: &Request) -> u64 {
        let bytes = request.body().size_hint().upper().unwrap_or(u64::MAX).min(self.longest_body as u64);
        if request.method().is_safe() { READ } else { (COPIES * (bytes >> 10)).max(LEAST_WRITE) }
    }
}

pub async fn admit(State(door): State<Door>, request: Request, next: Next) -> Response {
    let headers = request.headers().clone();
    let Ok(_place) = timeout(PATIENCE, door.room.acquire_many(door.cost_of(&request) as u32)).await else {
        let _ = timeout(PATIENCE, body::read(request.into_body(), 0)).await;
        return (door.refuse)(&headers, Problem::overloaded());
    };
    tokio::select! {
        biased;
        response = next.run(request) => response,
        problem = door.engine.until_cut_off() => (door.refuse)(&headers, problem),
    }
}
