//! Bounds the memory that requests hold together, and how long one waits for a database that has gone silent.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use axum::{
    body::{Body, BodyDataStream, HttpBody},
    extract::{Request, State},
    http::HeaderMap,
    middleware::Next,
    response::Response,
};
use engine::Engine;
use futures::{StreamExt, stream};
use model::problem::Problem;
use tokio::{
    sync::{Mutex, OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout, timeout_at},
};

use crate::body;

/// What requests may cost together. Each costs about the memory that it holds, in KiB.
const ROOM: usize = 128 << 10;
const READ: usize = 512;
const LEAST_WRITE: usize = 32;
/// A body is held as it came, parsed, and encoded for the database and the reply.
const COPIES: usize = 4;
/// Requests that hold nothing but their connection while they wait for a workflow.
const WAITERS: usize = 4096;
const PATIENCE: Duration = Duration::from_secs(2);

/// The API, the console and the webhooks have one each, so none can crowd another out.
#[derive(Clone)]
pub struct Admission {
    engine: Engine,
    room: Arc<Semaphore>,
    waiters: Arc<Semaphore>,
    longest_body: usize,
    refuse: fn(&HeaderMap, Problem) -> Response,
}

impl Admission {
    pub fn new(engine: Engine, longest_body: usize, refuse: fn(&HeaderMap, Problem) -> Response) -> Self {
        let (room, waiters) = (Arc::new(Semaphore::new(ROOM)), Arc::new(Semaphore::new(WAITERS)));
        Self { engine, room, waiters, longest_body, refuse }
    }
}

/// One request's share of the room. Handlers find it among the request's extensions.
pub struct Charge {
    admission: Admission,
    permit: Mutex<OwnedSemaphorePermit>,
    /// Why its body was cut off.
    refusal: OnceLock<Problem>,
}

impl Charge {
    /// Waits without the share, and takes it again afterwards. With too many waiters it does not wait at all.
    pub async fn set_aside_during(&self, waiting: impl Future<Output = ()>) {
        let Ok(_waiter) = self.admission.waiters.try_acquire() else { return };
        let cost = {
            let mut permit = self.permit.lock().await;
            let cost = permit.num_permits();
            drop(permit.split(cost));
            cost
        };
        waiting.await;
        self.raise_to(cost).await;
    }

    async fn raise_to(&self, cost: usize) {
        let mut permit = self.permit.lock().await;
        let more = cost.saturating_sub(permit.num_permits());
        if more > 0
            && let Ok(more) = self.admission.room.clone().acquire_many_owned(more as u32).await
        {
            permit.merge(more);
        }
    }

    /// The same body, charged for as it arrives. A declared length may never come, and a chunked body declares none.
    fn meter(self: Arc<Self>, body: Body) -> Body {
        let arrive_by = Instant::now() + body::ARRIVE_WITHIN;
        let next_chunk = move |(charge, mut chunks, seen): (Arc<Self>, BodyDataStream, usize)| async move {
            let refuse = |problem: Problem| axum::Error::new(charge.refusal.get_or_init(|| problem).clone());
            let next = timeout_at(arrive_by, chunks.next()).await.map_err(|_| refuse(body::too_slow()))?;
            let Some(chunk) = next.transpose()? else { return Ok(None) };
            let seen = seen + chunk.len();
            let cost = COPIES * (seen.min(charge.admission.longest_body) >> 10);
            if timeout(PATIENCE, charge.raise_to(cost)).await.is_err() {
                discard(Body::from_stream(chunks)).await;
                return Err(refuse(Problem::overloaded()));
            }
            Ok(Some((chunk, (charge, chunks, seen))))
        };
        Body::from_stream(stream::try_unfold((self, body.into_data_stream(), 0), next_chunk))
    }
}

/// A client that is cut off while it sends never sees the refusal.
async fn discard(body: Body) {
    let _ = timeout(PATIENCE, body::read(body, 0)).await;
}

pub async fn admit(State(admission): State<Admission>, mut request: Request, next: Next) -> Response {
    let headers = request.headers().clone();
    let cost = if request.method().is_safe() { READ } else { LEAST_WRITE };
    let Ok(Ok(permit)) = timeout(PATIENCE, admission.room.clone().acquire_many_owned(cost as u32)).await else {
        discard(request.into_body()).await;
        return (admission.refuse)(&headers, Problem::overloaded());
    };
    let charge = Arc::new(Charge { admission: admission.clone(), permit: permit.into(), refusal: OnceLock::new() });
    request.extensions_mut().insert(charge.clone());
    // One that declares more than the limit keeps its length, so that it is refused without being held.
    if request.body().size_hint().lower() <= admission.longest_body as u64 {
        request = request.map(|body| charge.clone().meter(body));
    }
    let response = tokio::select! {
        biased;
        response = next.run(request) => response,
        problem = admission.engine.until_cut_off() => (admission.refuse)(&headers, problem),
    };
    charge.refusal.get().map_or(response, |problem| (admission.refuse)(&headers, problem.clone()))
}
