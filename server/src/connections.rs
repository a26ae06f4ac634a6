//! Accepting HTTP connections. axum's own loop sets no timer, so a request that is half sent would stay for ever.

use std::{
    pin::pin,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use axum::{Router, serve::Listener};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower::ServiceExt;

use crate::body::ARRIVE_WITHIN;

/// From one reply to the end of the next request's head. It is longer than the usual proxies keep an idle connection,
/// since a request sent on one that is closing fails.
const KEEP_ALIVE: Duration = Duration::from_secs(75);

/// Serves until the node is stopping, and then until the requests under way are answered.
pub async fn serve(mut listener: TcpListener, router: Router, stopping: CancellationToken) {
    let connections = TaskTracker::new();
    loop {
        tokio::select! {
            (stream, _) = Listener::accept(&mut listener) => connections.spawn(serve_one(stream, router.clone(), stopping.clone())),
            () = stopping.cancelled() => break,
        };
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn serve_one(stream: TcpStream, router: Router, stopping: CancellationToken) {
    // Fails only for a connection that has closed already.
    let _ = stream.set_nodelay(true);
    let has_asked = AtomicBool::new(false);
    let service = service_fn(|request| {
        has_asked.store(true, Relaxed);
        router.clone().oneshot(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(KEEP_ALIVE);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    let is_silent = async {
        tokio::time::sleep(ARRIVE_WITHIN).await;
        !has_asked.load(Relaxed)
    };
    // A connection's error is its client's to see, and there is nothing here to do about it.
    tokio::select! {
        _ = connection.as_mut() => {}
        true = is_silent => {}
        () = stopping.cancelled() => {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}
