//! Calls to the declared services, each with its own connections and its own limit.

use std::{
    collections::BTreeMap,
    error::Error as _,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use http::{HeaderMap, HeaderName, HeaderValue, header};
use model::{
    ids::WorkflowId,
    limits,
    machine::{Fault, Reply, Request, Response},
    time::Time,
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    Error, Result,
    config::{self, Address, Config},
    trace::Trace,
};

pub(crate) struct Services(pub BTreeMap<String, Arc<Service>>);

pub(crate) struct Service {
    address: Address,
    client: reqwest::Client,
    places: Arc<Semaphore>,
    /// Workflows are waiting in the database for a place, and newcomers must not overtake them.
    pub has_backlog: AtomicBool,
    pub is_paused: AtomicBool,
}

/// The right to make one call.
pub(crate) struct Place {
    service: Arc<Service>,
    _permit: OwnedSemaphorePermit,
}

impl Services {
    pub fn new(config: &Config) -> Result<Self> {
        let build = |(name, service): (&String, &config::Service)| {
            let client = client(service, &config.folder)
                .map_err(|cause| Error::Internal(format!("service {name:?}: {cause}")))?;
            let places = Arc::new(Semaphore::new(service.max_in_flight.get().into()));
            Ok((
                name.clone(),
                Arc::new(Service {
                    address: service.url.clone(),
                    client,
                    places,
                    has_backlog: false.into(),
                    is_paused: false.into(),
                }),
            ))
        };
        config.services.iter().map(build).collect::<Result<_>>().map(Self)
    }
}

/// A build may hold two of rustls's providers, and then no TLS client works until one is chosen.
pub(crate) fn choose_crypto() {
    // Fails only if a provider is already chosen.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds minutes faster than aws-lc")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// A client that follows no redirect and uses no proxy, so a request goes only where the configuration says.
pub(crate) fn plain_client() -> reqwest::ClientBuilder {
    choose_crypto();
    reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
        .user_agent("sagadesk")
        // Shorter than the usual servers' keep-alive: a request on a connection that is closing would be in doubt.
        .pool_idle_timeout(Duration::from_secs(4))
        // Shorter than the usual step time-out: a connection never made is known not to have been applied.
        .connect_timeout(Duration::from_secs(5))
}

/// A plain client that trusts the authorities in `ca_file`, or else the system's.
pub(crate) fn client_for(
    url: &url::Url,
    ca_file: Option<&Path>,
    folder: &Path,
) -> Result<reqwest::ClientBuilder, String> {
    Ok(match ca_file {
        Some(file) => {
            let pem = config::read_authorities(&folder.join(file))?;
            plain_client().tls_certs_only(reqwest::Certificate::from_pem_bundle(pem.as_bytes()).map_err(describe)?)
        }
        // Otherwise the client loads the system's certificates, and cannot be built on a machine that has none.
        None if url.scheme() == "http" => plain_client().tls_certs_only([]),
        None => plain_client(),
    })
}

fn client(service: &config::Service, folder: &Path) -> Result<reqwest::Client, String> {
    let read = |file: &Path| config::read(&folder.join(file)).map_err(|error| error.to_string());
    let mut builder =
        client_for(&service.url.0, service.ca_file.as_deref(), folder)?.default_headers(service.headers.0.clone());
    if service.cert_file.is_some() || service.key_file.is_some() {
        let pems =
            service.cert_file.iter().chain(&service.key_file).map(|file| read(file)).collect::<Result<Vec<_>, _>>()?;
        let identity = reqwest::Identity::from_pem(&pems.join(&b'\n'));
        builder = builder
            .identity(identity.map_err(|_| "`cert_file` and `key_file` must hold a PEM certificate and its key.")?);
    }
    builder.build().map_err(describe)
}

impl Service {
    pub fn room(&self) -> usize {
        if self.is_paused.load(Relaxed) { 0 } else { self.places.available_permits() }
    }

    /// A place now, or none: a workflow never waits in memory. `has_queued` says that it has waited in the database.
    pub fn place(self: &Arc<Self>, has_queued: bool) -> Option<Place> {
        if self.is_paused.load(Relaxed) || (!has_queued && self.has_backlog.load(Relaxed)) {
            return None;
        }
        let permit = self.places.clone().try_acquire_owned().inspect_err(|_| self.has_backlog.store(true, Relaxed));
        Some(Place { service: self.clone(), _permit: permit.ok()? })
    }
}

impl Place {
    pub async fn call(self, request: Request, workflow: WorkflowId, trace: Trace, now: Time) -> Response {
        let mut builder = self.service.client.request(request.method, self.service.address.join(&request.target));
        if let Some(body) = &request.body {
            builder = builder.header(header::CONTENT_TYPE, "application/json").body(body.as_str().to_owned());
        }
        let own = [
            ("idempotency-key", Some(request.key.to_string())),
            ("sagadesk-forward-key", request.forward_key.map(|key| key.to_string())),
            ("sagadesk-workflow", Some(workflow.to_string())),
            ("sagadesk-step", Some(request.step)),
            ("traceparent", Some(trace.header(request.key))),
        ];
        let own = own.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        let valid = |(name, value): (String, String)| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
        };
        let headers: HeaderMap = request.headers.into_iter().chain(own).filter_map(valid).collect();

        let began = Instant::now();
        let response = match builder.headers(headers).timeout(request.timeout).send().await {
            Ok(response) => read_reply(response, now).await,
            Err(error) => fault(error),
        };
        let result = match &response {
            Response::Reply(reply) => format!("{}xx", reply.status / 100),
            Response::Fault(fault, _) => <&str>::from(fault).to_owned(),
        };
        metrics::histogram!("sagadesk_call_seconds", "service" => request.service.clone()).record(began.elapsed());
        metrics::counter!("sagadesk_calls_total", "service" => request.service, "result" => result).increment(1);
        response
    }
}

async fn read_reply(mut response: reqwest::Response, now: Time) -> Response {
    let text_of = |name: &str| response.headers().get(name)?.to_str().ok().map(str::trim);
    let mut reply = Reply {
        status: response.status().as_u16(),
        retry_after: text_of("retry-after").map(|text| retry_after(text, now)),
        is_final: text_of("sagadesk-final").is_some_and(|text| text.eq_ignore_ascii_case("true")),
        ..Reply::default()
    };
    while !reply.over_limit {
        match response.chunk().await {
            Ok(Some(chunk)) => reply.body.extend_from_slice(&chunk),
            // Half a success lacks values that the whole would have, and the same key will fetch the whole.
            Err(error) if response.status().is_success() => return fault(error),
            Ok(None) | Err(_) => break,
        }
        reply.over_limit = reply.body.len() > limits::REPLY_BYTES;
    }
    Response::Reply(reply)
}

/// Seconds or an HTTP date. Anything else still says "later", with no say in how much.
fn retry_after(text: &str, now: Time) -> Duration {
    let until_date = || (chrono::DateTime::parse_from_rfc2822(text).ok()?.to_utc() - now).to_std().ok();
    text.parse().ok().map(Duration::from_secs).or_else(until_date).unwrap_or_default()
}

fn fault(error: reqwest::Error) -> Response {
    let fault = if error.is_connect() || error.is_builder() {
        Fault::NoConnection
    } else if error.is_timeout() {
        Fault::TimedOut
    } else {
        Fault::BrokenConnection
    };
    Response::Fault(fault, describe(error))
}

/// The innermost cause, which is the one that says what happened. It never holds the address or its password.
pub(crate) fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(error.source(), |cause| (*cause).source())
        .last()
        .map_or_else(|| error.to_string(), ToString::to_string)
}
