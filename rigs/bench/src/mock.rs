//! The services and the sink. A path that begins with `/down` answers 503, one with `/slow` takes a second, `/brief`
//! takes 300 ms, and `/hook` notes each message. `/refuse` answers 422, and `/refuse-anew` does with a new code each time.

use std::{
    convert::Infallible,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::{
    body::{Bytes, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpListener;

#[derive(Default)]
pub struct Heard {
    pub calls: AtomicU64,
    pub failed_calls: AtomicU64,
    /// Those whose key is neither `hot` nor `parked`. The last is refused.
    pub messages: AtomicU64,
    pub last_message_at: Mutex<Option<Instant>>,
}

pub async fn start() -> std::io::Result<(SocketAddr, Arc<Heard>)> {
    let (listener, heard) = (TcpListener::bind("127.0.0.1:0").await?, Arc::new(Heard::default()));
    let (address, kept) = (listener.local_addr()?, heard.clone());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (_, heard) = (stream.set_nodelay(true), heard.clone());
            let service = service_fn(move |request| answer(heard.clone(), request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    });
    Ok((address, kept))
}

async fn answer(heard: Arc<Heard>, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    let (head, body) = request.into_parts();
    let _ = body.collect().await;
    let (path, mut response) = (head.uri.path(), Response::new(Full::from(r#"{"ok":true,"ref":"r-0001"}"#)));
    if path.starts_with("/down") {
        heard.failed_calls.fetch_add(1, Relaxed);
        *response.status_mut() = http::StatusCode::SERVICE_UNAVAILABLE;
    } else if path.starts_with("/refuse") {
        let letter = |_| if path == "/refuse" { 'X' } else { rand::random_range('A'..='Z') };
        *response.body_mut() = format!(r#"{{"code":"NO_{}"}}"#, (0..8).map(letter).collect::<String>()).into();
        *response.status_mut() = http::StatusCode::UNPROCESSABLE_ENTITY;
    } else if path == "/hook" {
        *heard.last_message_at.lock() = Some(Instant::now());
        match head.headers.get("ce-subject").map(http::HeaderValue::as_bytes) {
            Some(b"hot") => {}
            Some(b"parked") => *response.status_mut() = http::StatusCode::UNPROCESSABLE_ENTITY,
            _ => _ = heard.messages.fetch_add(1, Relaxed),
        }
    } else {
        heard.calls.fetch_add(1, Relaxed);
    }
    if path.starts_with("/slow") {
        tokio::time::sleep(Duration::from_secs(1)).await;
    } else if path == "/brief" {
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
    Ok(response)
}
