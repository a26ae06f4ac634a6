//! Calls to the declared services, each with its own connections and its own limit.

mod counts;

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use client::{HttpReply, ServiceClient, retry_after};
use config::Config;
use http::{HeaderMap, HeaderName, HeaderValue};
use model::{
    flow::ReplyRule,
    ids::WorkflowId,
    limits,
    machine::{Reply, Request, Response},
    time::Time,
};
use store::{Error, Pauses, Result, Trace};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use self::counts::UnstoredCalls;

/// The declared services.
pub struct Services {
    by_name: BTreeMap<String, Arc<Service>>,
    /// None in a rehearsal, which has no database.
    pauses: Option<Arc<Pauses>>,
}

struct Service {
    client: ServiceClient,
    key_header: HeaderName,
    /// The reply's headers that its rules look at.
    reads_headers: Vec<String>,
    times: metrics::Histogram,
    successes: metrics::Counter,
    permits: Arc<Semaphore>,
    /// Workflows are waiting in the database for a permit, and newcomers must not overtake them.
    has_backlog: AtomicBool,
    unstored: UnstoredCalls,
}

/// The right to make one call.
pub(crate) struct Permit {
    service: Arc<Service>,
    _permit: OwnedSemaphorePermit,
}

impl Services {
    /// Connects to none of them yet.
    pub fn new(config: &Config, pauses: Option<Arc<Pauses>>) -> Result<Self> {
        let build = |(name, service): (&String, &config::Service)| {
            let client = ServiceClient::new(service, &config.folder);
            let service = Service {
                client: client.map_err(|cause| Error::Internal(format!("service {name:?}: {cause}")))?,
                key_header: service.key_header.0.clone(),
                reads_headers: service.replies.iter().flat_map(ReplyRule::headers).map(str::to_owned).collect(),
                times: metrics::histogram!("sagadesk_call_seconds", "service" => name.clone()),
                successes: metrics::counter!("sagadesk_calls_total", "service" => name.clone(), "result" => "2xx"),
                permits: Arc::new(Semaphore::new(service.max_in_flight.get().into())),
                has_backlog: false.into(),
                unstored: UnstoredCalls::default(),
            };
            Ok((name.clone(), Arc::new(service)))
        };
        Ok(Self { by_name: config.services.iter().map(build).collect::<Result<_>>()?, pauses })
    }

    pub(crate) fn is_declared(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// Each service, and how many more calls it may be sent now.
    pub(crate) fn rooms(&self) -> Vec<(&str, usize)> {
        let room =
            |name: &str, service: &Service| if self.is_paused(name) { 0 } else { service.permits.available_permits() };
        self.by_name.iter().map(|(name, service)| (name.as_str(), room(name, service))).collect()
    }

    /// A permit now, or none: a workflow never waits in memory. `has_queued` says that it has waited in the database.
    pub(crate) fn permit(&self, name: &str, has_queued: bool) -> Option<Permit> {
        let service = self.by_name.get(name)?;
        if self.is_paused(name) || (!has_queued && service.has_backlog.load(Relaxed)) {
            return None;
        }
        let permit =
            service.permits.clone().try_acquire_owned().inspect_err(|_| service.has_backlog.store(true, Relaxed));
        Some(Permit { service: service.clone(), _permit: permit.ok()? })
    }

    /// Whether workflows are waiting in the database for any service.
    pub(crate) fn has_backlog(&self) -> bool {
        self.by_name.values().any(|service| service.has_backlog.load(Relaxed))
    }

    /// Lets new workflows call the service at once again, since none is waiting for it.
    pub(crate) fn clear_backlog(&self, name: &str) {
        if let Some(service) = self.by_name.get(name) {
            service.has_backlog.store(false, Relaxed);
        }
    }

    fn is_paused(&self, name: &str) -> bool {
        self.pauses.as_ref().is_some_and(|pauses| pauses.is_paused(name))
    }
}

impl Permit {
    /// Makes the call, and counts how it ended.
    pub async fn call(self, request: Request, workflow: WorkflowId, trace: Trace, now: Time) -> Response {
        let (service, mut headers) = (&self.service, HeaderMap::with_capacity(12));
        let valid = |(name, value): (String, String)| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
        };
        headers.extend(request.headers.into_iter().filter_map(valid));
        let own = [
            (service.key_header.clone(), Some(request.key.to_string())),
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

        let began = Instant::now();
        let response =
            match service.client.call(request.method, &request.target, headers, request.body, request.timeout).await {
                Ok(answer) => response_of(answer, request.reads_headers.iter().chain(&service.reads_headers), now),
                Err((fault, cause)) => Response::Fault(fault, cause),
            };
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

fn response_of<'a>(
    HttpReply { head, body, cut_off }: HttpReply,
    wanted: impl Iterator<Item = &'a String>,
    now: Time,
) -> Response {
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
        headers: wanted.filter_map(|name| Some((name.clone(), text_of(name)?.to_owned()))).collect(),
        over_limit: body.len() > limits::REPLY_BYTES,
        body,
    })
}
