//! An engine with its routes, under one reading of the configuration. A reload starts the next generation beside it,
//! as a second node would be, and then retires this one.

use std::{sync::Arc, time::Duration};

use axum::{Router, extract::Request};
use engine::Engine;
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower::ServiceExt;

/// How long a retiring generation waits for its requests. A start may wait a minute for its outcome.
const DRAIN: Duration = Duration::from_secs(65);

pub struct Generation {
    pub engine: Engine,
    console: Router,
    metrics: Router,
    requests: TaskTracker,
}

/// Which of a generation's routers a port serves.
#[derive(Clone, Copy)]
pub enum Routes {
    Console,
    Metrics,
}

impl Generation {
    pub fn new(engine: Engine, console: Router, metrics: Router) -> Arc<Self> {
        Arc::new(Self { engine, console, metrics, requests: TaskTracker::new() })
    }

    /// Answers its requests, finishes its calls and leaves. Once the process is `stopping`, it waits only as a stop does.
    pub async fn retire(self: Arc<Self>, stopping: CancellationToken) {
        let finish = async {
            self.requests.close();
            // Those that are still waiting then are answered early.
            let _ = tokio::time::timeout(DRAIN, self.requests.wait()).await;
            self.engine.begin_shutdown();
            self.engine.until_calls_end().await;
        };
        stopping.run_until_cancelled(finish).await;
        self.engine.shutdown().await;
    }
}

/// A router that gives each request to the generation that is current when it comes.
pub fn router(current: watch::Receiver<Arc<Generation>>, routes: Routes) -> Router {
    Router::new().fallback_service(tower::service_fn(move |request: Request| {
        // Counted while the generation is borrowed, so that it cannot be retired in between.
        let generation = current.borrow();
        let router = match routes {
            Routes::Console => &generation.console,
            Routes::Metrics => &generation.metrics,
        };
        generation.requests.track_future(router.clone().oneshot(request))
    }))
}
