//! Builds a call's request. It depends only on stored state, so a call in doubt goes out again byte for byte.

use std::time::Duration;

use http::{HeaderValue, Method};
use uuid::Uuid;

use super::{Call, Op, Workflow};
use crate::{
    flow::Template,
    json::{Json, Path},
};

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
    /// For an undo or a confirm, the key of its step's run.
    pub forward_key: Option<Uuid>,
    pub timeout: Duration,
}

impl Request {
    pub(super) fn is_same(&self, other: &Self) -> bool {
        let parts =
            |it: &Self| (it.service.clone(), it.method.clone(), it.target.clone(), it.headers.clone(), it.body.clone());
        parts(self) == parts(other)
    }
}

impl Workflow {
    /// The payload that this call is built from.
    pub fn payload_of(&self, call: &Call) -> Json {
        let mut payload = self.payload.after(call.basis);
        if let Some(forward) = self.forward_of(call).filter(|forward| !forward.unanswered.is_empty()) {
            let mut object = payload.object().unwrap_or_default();
            forward.unanswered.iter().for_each(|name| object.remove(name));
            payload = object.into();
        }
        let fixes = call.fixes.iter().filter_map(|&index| self.payload.edits().get(index));
        fixes.fold(payload, |payload, fix| fix.applied_to(&payload))
    }

    /// The request, or the payload values that it cannot be built without.
    pub fn request(&self, call: &Call) -> Result<Request, Vec<Path>> {
        let (step, spec, payload) = (self.step(call), self.spec(call).ok_or(Vec::new())?, self.payload_of(call));
        let mut missing = Vec::new();
        let target = spec.endpoint.fill(&payload).unwrap_or_else(|paths| {
            missing = paths;
            String::new()
        });
        let mut header = |template: &Template| {
            let text = template.fill(&payload, &mut Vec::new()).scalar_text();
            text.filter(|text| HeaderValue::from_str(text).is_ok()).unwrap_or_else(|| {
                missing.extend(template.reads().into_iter().cloned());
                String::new()
            })
        };
        let mut headers: Vec<_> =
            spec.headers.iter().map(|(name, template)| (name.clone(), header(template))).collect();
        let hold_for =
            step.hold_for.filter(|_| call.op == Op::Run).map(|span| span.duration().as_millis().div_ceil(1000));
        headers.extend(hold_for.map(|seconds| ("sagadesk-hold-for".to_owned(), seconds.to_string())));
        let body = match &spec.body {
            Some(template) => Some(template.fill(&payload, &mut missing)),
            None => (spec.endpoint.method != Method::GET).then_some(payload),
        };
        if !missing.is_empty() {
            missing.sort_by_key(Path::to_string);
            missing.dedup();
            return Err(missing);
        }
        Ok(Request {
            service: spec.endpoint.service.clone(),
            method: spec.endpoint.method.clone(),
            target,
            headers,
            body,
            step: step.name.clone(),
            key: self.key_of(call),
            forward_key: self.forward_of(call).map(|forward| self.key_of(forward)),
            timeout: step.timeout.duration(),
        })
    }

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
        Uuid::new_v5(&self.id.0, format!("{}/{op}/{number}", call.step).as_bytes())
    }

    pub(super) fn forward_of(&self, call: &Call) -> Option<&Call> {
        self.state.call(call.step, Op::Run).filter(|_| matches!(call.op, Op::Undo | Op::Confirm))
    }
}
