//! Builds a call's request. It depends only on stored state, so a call in doubt goes out again byte for byte.

use std::time::Duration;

use http::{HeaderValue, Method};
use uuid::Uuid;

use super::{Call, Rules, Snapshot, Workflow};
use crate::{
    flow::{CallSpec, Op, ReplyRule, Template},
    json::{Json, Path},
};

/// The HTTP request for one try of a call, with its idempotency key and its timeout.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Request {
    pub service: String,
    #[serde(with = "http_serde::method")]
    pub method: Method,
    /// The path and query, to follow the service's address.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Json>,
    pub step: String,
    pub key: Uuid,
    /// For an undo or a confirm, the key of its step's run. For a poll, the key of its call.
    pub forward_key: Option<Uuid>,
    pub timeout: Duration,
    /// The reply's headers that the call's own rules look at.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads_headers: Vec<String>,
}

impl Request {
    pub(super) fn is_same(&self, other: &Self) -> bool {
        let parts =
            |it: &Self| (it.service.clone(), it.method.clone(), it.target.clone(), it.headers.clone(), it.body.clone());
        parts(self) == parts(other)
    }
}

/// The UUID that a workflow's idempotency keys derive from. The same flow, key and payload give the same keys, so when
/// an order is started again after sagadesk has forgotten it, its services replay their answers.
pub fn seed_of(flow: &str, key: &str, payload: &Json) -> Uuid {
    const NAMESPACE: Uuid = Uuid::from_u128(0x8c1f_52d4_6b0e_4a77_9d35_e2a4_70c9_b613);
    let mut order = format!("{flow}\n{key}\n");
    payload.write_canonical(&mut order);
    Uuid::new_v5(&NAMESPACE, order.as_bytes())
}

/// The parts of a request that the flow spells out, with their values.
pub(crate) struct Filled {
    pub target: String,
    headers: Vec<(String, String)>,
    /// None where the flow gives no `body`.
    pub body: Option<Json>,
}

/// Fills a call in, or gives the values that it cannot be built without.
pub(crate) fn fill(spec: &CallSpec, payload: &Snapshot) -> Result<Filled, Vec<Path>> {
    let mut missing = Vec::new();
    let target = spec.endpoint().map_or(Ok(String::new()), |endpoint| endpoint.fill(payload)).unwrap_or_else(|paths| {
        missing = paths;
        String::new()
    });
    let mut header = |template: &Template| {
        let mut lacking = Vec::new();
        let text = template.fill(payload, &mut lacking).scalar_text();
        text.filter(|text| lacking.is_empty() && HeaderValue::from_str(text).is_ok()).unwrap_or_else(|| {
            missing.extend(template.reads().into_iter().cloned());
            String::new()
        })
    };
    let headers = spec.headers.iter().map(|(name, template)| (name.clone(), header(template))).collect();
    let body = spec.body.as_ref().map(|template| template.fill(payload, &mut missing));
    if missing.is_empty() { Ok(Filled { target, headers, body }) } else { Err(each_once(missing)) }
}

fn each_once(mut paths: Vec<Path>) -> Vec<Path> {
    paths.sort_by_key(Path::to_string);
    paths.dedup();
    paths
}

impl Workflow {
    /// The payload that this call is built from.
    pub fn payload_of<'a>(&'a self, call: &'a Call) -> Snapshot<'a> {
        let without = self.forward_of(call).map_or(&[][..], |forward| &forward.unanswered);
        Snapshot { payload: &self.payload, edits: call.basis, without, fixes: &call.fixes }
    }

    /// The HTTP request, or the payload values that it cannot be built without.
    pub fn request(&self, call: &Call) -> Result<Request, Vec<Path>> {
        let mut request = self.build(call, self.spec(call), self.payload_of(call), self.key_of(call))?;
        if let Some(hold_for) = self.step(call).hold_for.filter(|_| call.op == Op::Run) {
            let seconds = hold_for.duration().as_millis().div_ceil(1000);
            request.headers.push(("sagadesk-hold-for".to_owned(), seconds.to_string()));
        }
        request.forward_key = self.forward_of(call).map(|forward| self.key_of(forward));
        Ok(request)
    }

    /// The same for the call's next poll. Of the names that the call saves, it has only what this key's reply gave.
    /// Each poll has a key of its own, or a service could replay its first answer for ever.
    pub(super) fn poll_request(&self, call: &Call) -> Result<Request, Vec<Path>> {
        let (step, payload) = (self.step(call), self.payload_of(call));
        let Some(poll) = step.poll(call.op) else { return Err(Vec::new()) };
        let saved = step.saved_names(call.op).map(str::to_owned);
        let without: Vec<String> = payload.without.iter().cloned().chain(saved).collect();
        let fixes = [&call.fixes[..], &call.own_edits].concat();
        let key = self.key_of(call);
        let own_key = Uuid::new_v5(&key, format!("poll/{}", call.polls).as_bytes());
        let request =
            self.build(call, Some(poll), Snapshot { without: &without, fixes: &fixes, ..payload }, own_key)?;
        Ok(Request { forward_key: Some(key), ..request })
    }

    fn build(&self, call: &Call, spec: Option<&CallSpec>, payload: Snapshot, key: Uuid) -> Result<Request, Vec<Path>> {
        let (step, spec) = (self.step(call), spec.ok_or(Vec::new())?);
        let Filled { target, headers, body } = fill(spec, &payload)?;
        let endpoint = spec.endpoint().ok_or(Vec::new())?;
        Ok(Request {
            service: endpoint.service.clone(),
            method: endpoint.method.clone(),
            target,
            headers,
            body: if spec.sends_whole_payload() { Some(payload.whole()) } else { body },
            step: step.name.clone(),
            key,
            forward_key: None,
            timeout: step.timeout.duration(),
            reads_headers: step.replies(call.op).iter().flat_map(ReplyRule::headers).map(str::to_owned).collect(),
        })
    }

    /// The values that a run's undo and confirm need, and that neither the payload nor the run's own `save` gives.
    /// The step must not begin while there are any. One that is in doubt has begun, and must be sent again as it was.
    pub(super) fn lacking_for_undo(&self, call: &Call, rules: Rules) -> Vec<Path> {
        if call.op != Op::Run || call.in_doubt || rules == Rules::V1 {
            return Vec::new();
        }
        let step = self.step(call);
        let owed = self.owed_by_reply(call, rules);
        let payload = Snapshot { without: &owed, ..self.payload.now() };
        let later_calls = step.call(Op::Undo).into_iter().chain(step.call(Op::Confirm));
        let missing = later_calls.filter_map(|spec| fill(spec, &payload).err()).flatten();
        each_once(missing.filter(|path| !step.saved_names(Op::Run).any(|name| path.root() == Some(name))).collect())
    }

    /// A call's current idempotency key.
    /// Keys are derived rather than drawn, so a workflow restored from a backup sends the keys that it sent before.
    pub fn key_of(&self, call: &Call) -> Uuid {
        self.numbered_key(call, call.key)
    }

    /// Each call's key and those that it had before, up to `most` for a call.
    pub fn latest_keys(&self, most: usize) -> Vec<Uuid> {
        let numbers = |call: &Call| (0..=call.key).rev().take(most);
        self.state.calls.iter().flat_map(|call| numbers(call).map(|number| self.numbered_key(call, number))).collect()
    }

    fn numbered_key(&self, call: &Call, number: u32) -> Uuid {
        let op: &str = call.op.into();
        match &self.state.seed {
            // By name, since the order may be started again on a version that has a step more.
            Some(seed) => Uuid::new_v5(seed, format!("{}/{op}/{number}", self.step(call).name).as_bytes()),
            None => Uuid::new_v5(&self.id.0, format!("{}/{op}/{number}", call.step).as_bytes()),
        }
    }

    pub(super) fn forward_of(&self, call: &Call) -> Option<&Call> {
        self.state.call(call.step, Op::Run).filter(|_| matches!(call.op, Op::Undo | Op::Confirm))
    }
}
