//! Calls to the declared services, each with its own connections and its own limit.

use std::{
    collections::BTreeMap,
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
    machine::{Reply, Request, Response},
    time::Time,
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    Error, Result,
    config::{self, Config},
    origin::{Answer, Origin, Trust},
    service_health::UnstoredCalls,
    trace::Trace,
};

pub(crate) struct Services(pub BTreeMap<String, Arc<Service>>);

pub(crate) struct Service {
    origin: Origin,
    /// The path of its address, without the last slash.
    prefix: String,
    times: metrics::Histogram,
    successes: metrics::Counter,
    places: Arc<Semaphore>,
    /// Workflows are waiting in the database for a place, and newcomers must not overtake them.
    pub has_backlog: AtomicBool,
    pub is_paused: AtomicBool,
    pub unstored: UnstoredCalls,
}

/// The right to make one call.
pub(crate) struct Place {
    service: Arc<Service>,
    _permit: OwnedSemaphorePermit,
}

impl Services {
    pub fn new(config: &Config) -> Result<Self> {
        let build = |(name, service): (&String, &config::Service)| {
            let identity = service.cert_file.iter().chain(&service.key_file).map(AsRef::as_ref).collect();
            let trust = Trust { folder: &config.folder, ca_file: service.ca_file.as_deref(), identity };
            let origin = Origin::new(&service.url.0, &service.headers.0, trust);
            let service = Service {
                origin: origin.map_err(|cause| Error::Internal(format!("service {name:?}: {cause}")))?,
                prefix: service.url.0.path().trim_end_matches('/').to_owned(),
                times: metrics::histogram!("sagadesk_call_seconds", "service" => name.clone()),
                successes: metrics::counter!("sagadesk_calls_total", "service" => name.clone(), "result" => "2xx"),
                places: Arc::new(Semaphore::new(service.max_in_flight.get().into())),
                has_backlog: false.into(),
                is_paused: false.into(),
                unstored: UnstoredCalls::default(),
            };
            Ok((name.clone(), Arc::new(service)))
        };
        config.services.iter().map(build).collect::<Result<_>>().map(Self)
    }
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
        let (service, mut headers) = (&self.service, HeaderMap::with_capacity(12));
        let valid = |(name, value): (String, String)| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
        };
        headers.extend(request.headers.into_iter().filter_map(valid));
        let own = [
            (const { HeaderName::from_static("idempotency-key") }, Some(request.key.to_string())),
            (const { HeaderName::from_static("sagadesk-forward-key") }, request.forward_key.map(|key| key.to_string())),
            (const { HeaderName::from_static("sagadesk-workflow") }, Some(workflow.to_string())),
            (const { HeaderName::from_static("sagadesk-step") }, Some(request.step)),
            (const { HeaderName::from_static("traceparent") }, Some(trace.header(request.key))),
        ];
        for (name, value) in
            own.into_iter().filter_map(|(name, value)| Some((name, HeaderValue::from_str(&value?).ok()?)))
        {
            headers.insert(name, value);
        }
        if let Some(state) = trace.state.and_then(|state| HeaderValue::from_str(&state).ok()) {
            headers.entry(const { HeaderName::from_static("tracestate") }).or_insert(state);
        }
        if request.body.is_some() {
            headers.entry(header::CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        }

        let is_rooted = !service.prefix.is_empty() || request.target.starts_with('/');
        let target = [if is_rooted { &service.prefix } else { "/" }, &request.target].concat();

        let began = Instant::now();
        let answer = service
            .origin
            .send(request.method, &target, headers, request.body, request.timeout, limits::REPLY_BYTES)
            .await;
        let response =
            answer.map_or_else(|(fault, cause)| Response::Fault(fault, cause), |answer| response_of(answer, now));
        service.times.record(began.elapsed());
        service.unstored.count(&response);
        let count = |result: String| {
            metrics::counter!("sagadesk_calls_total", "service" => request.service, "result" => result).increment(1)
        };
        match &response {
            Response::Reply(Reply { status: 200..300, .. }) => service.successes.increment(1),
            Response::Reply(reply) => count(format!("{}xx", reply.status / 100)),
            Response::Fault(fault, _) => count(<&str>::from(fault).to_owned()),
        }
        response
    }
}

fn response_of(Answer { head, body, cut_off }: Answer, now: Time) -> Response {
    // Half a success lacks values that the whole would have, and the same key will fetch the whole.
    if let Some((fault, cause)) = cut_off.filter(|_| head.status.is_success()) {
        return Response::Fault(fault, cause);
    }
    let text_of = |name: &str| head.headers.get(name)?.to_str().ok().map(str::trim);
    let is_set = |name: &str| text_of(name).is_some_and(|text| text.eq_ignore_ascii_case("true"));
    Response::Reply(Reply {
        status: head.status.as_u16(),
        retry_after: text_of("retry-after").map(|text| retry_after(text, now)),
        is_final: is_set("sagadesk-final"),
        nothing_to_undo: is_set("sagadesk-nothing-to-undo"),
        over_limit: body.len() > limits::REPLY_BYTES,
        body,
    })
}

/// Seconds or an HTTP date. Anything else still says "later", with no say in how much.
pub(crate) fn retry_after(text: &str, now: Time) -> Duration {
    let until_date = || (chrono::DateTime::parse_from_rfc2822(text).ok()?.to_utc() - now).to_std().ok();
    text.parse().ok().map(Duration::from_secs).or_else(until_date).unwrap_or_default()
}
