//! What a call or a wait must keep to beyond its syntax.

use std::time::Duration;

use http::{HeaderName, HeaderValue, Method};

use super::{CallSpec, Endpoint, NAME_REMEDY, Op, Outcome, Pending, Step, Target, Template, is_name};
use crate::{document::nearest, limits};

const OWN_HEADERS: [&str; 5] = ["idempotency-key", "traceparent", "host", "content-length", "transfer-encoding"];

/// Takes the rest of a sentence that begins with the step's name.
type Report<'a> = &'a mut dyn FnMut(String);

/// Reports each rule that one operation of a step breaks. With `services`, calls to any other service are errors.
pub fn check_operation(step: &Step, op: Op, services: Option<&[&str]>, report: Report) {
    for call in step.call(op).into_iter().chain(step.poll(op)) {
        match &call.target {
            Target::Http(endpoint) => check_request(call, endpoint, services, report),
            Target::Message { topic, .. } => check_message(call, topic, op, report),
        }
    }
    if let Some(name) = step.signal(op).filter(|name| !is_name(name)) {
        report(format!("waits for the signal {name:?}, which cannot be a name.\n{NAME_REMEDY}"));
    }
    let rules = step.replies(op);
    if rules.len() > limits::REPLY_RULES {
        report(format!("is over the limit of {} `replies`.\nGive one rule a list of values.", limits::REPLY_RULES));
    }
    if rules.iter().any(|rule| !rule.ops.is_empty()) {
        report("has `for` in a rule of its own.\nRemove it; it is for a service's rules.".to_owned());
    }
    if rules.iter().rev().skip(1).any(|rule| rule.condition.is_none()) {
        report("has a rule with no `if` before others, which could never decide.\nMove it last.".to_owned());
    }
    match step.pending(op) {
        Some(pending) => check_pending(pending, step.wait.is_some(), report),
        None if step.wait.is_none() && rules.iter().any(|rule| rule.then == Outcome::Pending) => report(
            "has a rule that says `pending`, but no way to hear the answer.\n\
             Add such as pending: { poll: GET service/path, within: 1h } beside `replies`."
                .to_owned(),
        ),
        None => {}
    }
}

fn check_pending(pending: &Pending, is_wait: bool, report: Report) {
    let poll = pending.poll.as_deref();
    let is_more_than_a_request = |poll: &CallSpec| {
        poll.endpoint().is_none() || poll.save.is_some() || poll.pending.is_some() || !poll.replies.is_empty()
    };
    let faults = [
        (
            is_wait && (pending.signal.is_some() || pending.within.is_some()),
            "has `signal` or `within` in its `pending`.\nRemove them; a wait has its own `for` and `within`.",
        ),
        (
            poll.is_none() && pending.signal.is_none(),
            "has a `pending` with no way to hear the answer.\nGive it a `poll` or a `signal`.",
        ),
        (
            !is_wait && pending.within.is_none_or(|within| within.duration() < Duration::from_millis(1)),
            "has a `pending` with no time to wait.\nAdd such as within: 1h.",
        ),
        (poll.is_none() && pending.has_every(), "has `every`, but no `poll`.\nAdd one, or remove `every`."),
        (
            pending.every().duration() < Duration::from_millis(10),
            "polls more often than every 10ms.\nWrite a longer time, such as 10s.",
        ),
        (
            poll.is_some_and(is_more_than_a_request),
            "has a `poll` that is more than a request.\n\
             Give it only `call`, `body` and `headers`: its reply is judged and saved as the call's own is.",
        ),
    ];
    faults.into_iter().filter(|(is_fault, _)| *is_fault).for_each(|(_, message)| report(message.to_owned()));
}

fn check_message(call: &CallSpec, topic: &str, op: Op, report: Report) {
    if !is_name(topic) {
        report(format!("emits {topic:?}, which cannot be a topic.\n{NAME_REMEDY}"));
    }
    if !call.headers.is_empty() {
        report("gives a message `headers`.\nPut the values in its `body`.".to_owned());
    }
    if !matches!(call.body, None | Some(Template::Object(_))) {
        report("gives a message a body that is no object.\nWrite such as body: { sku: $.sku }.".to_owned());
    }
    if call.pending.is_none() && (op == Op::Check || call.save.is_some() || !call.replies.is_empty()) {
        report(
            "needs the answer to a message, but has no way to hear it.\n\
             Add such as pending: { signal: reserved, within: 1m }."
                .to_owned(),
        );
    }
}

fn check_request(call: &CallSpec, endpoint: &Endpoint, services: Option<&[&str]>, report: Report) {
    let service = endpoint.service.as_str();
    if let Some(declared) = services.filter(|declared| !declared.contains(&service)) {
        let hint = nearest(service, declared.iter().copied()).map(|meant| format!("Did you mean {meant:?}? "));
        let remedy = "Declare each service under `services` in sagadesk.yaml.";
        report(format!("calls {service:?}, which is not a declared service.\n{}{remedy}", hint.unwrap_or_default()));
    }
    if endpoint.method == Method::GET && call.body.is_some() {
        report("gives a GET a body.\nPut the values in the path, or use POST.".to_owned());
    }
    for (name, value) in &call.headers {
        let lower = name.to_lowercase();
        let is_valid = match value {
            Template::Literal(value) => value.scalar_text().is_some_and(|text| HeaderValue::from_str(&text).is_ok()),
            Template::Value(_) | Template::Text(_) => true,
            Template::List(_) | Template::Object(_) => false,
        };
        if OWN_HEADERS.contains(&lower.as_str()) || lower.starts_with("sagadesk-") {
            report(format!("sets the header {name:?}, which sagadesk sets itself.\nRemove it."));
        } else if HeaderName::try_from(name).is_err() || !is_valid {
            report(format!(
                "has a header {name:?} that HTTP cannot carry.\nGive it a one-word name and one line of text."
            ));
        }
    }
}
