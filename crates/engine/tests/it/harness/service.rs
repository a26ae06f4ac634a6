//! An HTTP service that answers as it is told and remembers every call.

use std::{
    collections::{HashMap, VecDeque},
    net::SocketAddr,
    sync::Arc,
    time::Instant,
};

use axum::{
    Router,
    body::Body,
    extract::{DefaultBodyLimit, State},
    response::Response,
};
use http::{HeaderMap, Uri};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::eventually;

#[derive(Clone)]
pub struct Service {
    pub address: SocketAddr,
    scripts: Arc<Mutex<HashMap<String, VecDeque<Answer>>>>,
    calls: Arc<Mutex<Vec<Call>>>,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// With its query, as it was sent.
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    pub at: Instant,
}

#[derive(Clone)]
pub struct Answer {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
    gate: Option<Gate>,
}

/// Holds answers back until it is opened.
#[derive(Clone, Default)]
pub struct Gate(CancellationToken);

impl Service {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let service = Self { address: listener.local_addr().unwrap(), scripts: Arc::default(), calls: Arc::default() };
        let router = Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(service.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        service
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The answers to the next calls of a path; the last one repeats. A path with no script answers 200.
    pub fn on(&self, path: &str, answers: impl IntoIterator<Item = Answer>) {
        self.scripts.lock().insert(path.to_owned(), answers.into_iter().collect());
    }

    /// The path of every call so far, in order.
    pub fn paths(&self) -> Vec<String> {
        self.calls.lock().iter().map(|call| call.path.clone()).collect()
    }

    /// The same, with the tries of one call counted once.
    pub fn course(&self) -> Vec<String> {
        let mut paths = self.paths();
        paths.dedup();
        paths
    }

    pub fn calls(&self, path: &str) -> Vec<Call> {
        self.calls.lock().iter().filter(|call| call.path == path).cloned().collect()
    }

    pub async fn until_called(&self, path: &str, times: usize) -> Vec<Call> {
        let enough = |calls: &Vec<Call>| calls.len() >= times;
        eventually(async || Some(self.calls(path)).filter(enough).ok_or_else(|| format!("{:?}", self.paths()))).await
    }
}

async fn answer(State(service): State<Service>, uri: Uri, headers: HeaderMap, body: String) -> Response {
    let answer = match service.scripts.lock().get_mut(uri.path()) {
        Some(script) if script.len() > 1 => script.pop_front().unwrap(),
        Some(script) => script[0].clone(),
        None => Answer::ok(),
    };
    service.calls.lock().push(Call { path: uri.to_string(), headers, body, at: Instant::now() });
    if let Some(gate) = answer.gate {
        gate.0.cancelled().await;
    }
    let response = Response::builder().status(answer.status);
    let response = answer.headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
    response.body(Body::from(answer.body)).unwrap()
}

impl Call {
    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn key(&self) -> &str {
        self.header("idempotency-key")
    }
}

impl Answer {
    pub fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Vec::new(), gate: None }
    }

    pub fn ok() -> Self {
        Self::status(200)
    }

    /// No answer at all, so the call times out.
    pub fn never() -> Self {
        Self::ok().behind(&Gate::default())
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub fn behind(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }
}

impl Gate {
    pub fn open(&self) {
        self.0.cancel();
    }
}
