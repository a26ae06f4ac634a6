//! What a flow must keep to beyond its syntax.

use http::{HeaderName, HeaderValue, Method};
use strum::VariantArray;

use super::{CallSpec, Flow, NAME_REMEDY, Step, Template, Undo, is_name};
use crate::{
    document::nearest,
    json::{Path, Segment},
    limits,
    machine::Op,
};

/// An error or a warning: the path of a value in the flow file, and what to say about it.
pub type Remark = (Path, String);

const OWN_HEADERS: [&str; 5] = ["idempotency-key", "traceparent", "host", "content-length", "transfer-encoding"];

/// An error for each rule that the flow breaks. With `services`, calls to any other service are errors.
pub fn errors(flow: &Flow, services: Option<&[&str]>) -> Vec<Remark> {
    let mut errors = Vec::new();
    if !is_name(&flow.name) {
        errors.push((Path::member("name"), format!("{:?} cannot name a flow.\n{NAME_REMEDY}", flow.name)));
    }
    if flow.steps.is_empty() {
        errors.push((Path::member("steps"), "the flow has no steps.\nAdd one.".to_owned()));
    }
    if flow.steps.len() > limits::STEPS {
        let message = format!("the flow is over the limit of {} steps.\nSplit it into several flows.", limits::STEPS);
        return vec![(Path::member("steps"), message)];
    }
    for (index, step) in flow.steps.iter().enumerate() {
        let mut report =
            |key: &str, message: String| errors.push((place(index, key), format!("step {:?} {message}", step.name)));
        check_order(flow, index, &mut report);
        check_settings(step, &mut report);
        for &op in Op::VARIANTS {
            if let Some(call) = step.call(op) {
                check_call(call, services, &mut |message| report(step.kind.key(op), message));
            }
        }
    }
    errors
}

fn check_order(flow: &Flow, index: usize, report: &mut impl FnMut(&str, String)) {
    let (step, name) = (&flow.steps[index], &flow.steps[index].name);
    if flow.steps[..index].iter().any(|earlier| earlier.name == *name) {
        report("name", "has the name of an earlier step.\nGive each step its own.".to_owned());
    }
    if let Some(wait) = &step.wait
        && flow.steps[..index].iter().flat_map(|earlier| &earlier.wait).any(|earlier| earlier.signal == wait.signal)
    {
        report(
            "wait",
            "waits for the same signal as an earlier step.\nA signal counts once, so give each its own.".to_owned(),
        );
    }
    let later_with_undo = flow.steps[index + 1..].iter().find(|later| matches!(later.undo, Undo::Call(_)));
    if let Some(later) = later_with_undo.filter(|_| step.is_irreversible()) {
        let remedy =
            format!("Move {name:?} last, give it an undo, or write `undo: none` if it leaves nothing to undo.");
        report("name", format!("has no undo, but {:?} comes after it.\n{remedy}", later.name));
    }
}

fn check_settings(step: &Step, report: &mut impl FnMut(&str, String)) {
    if !is_name(&step.name) {
        report("name", format!("cannot have that name.\n{NAME_REMEDY} Words for people go in `title`."));
    }
    let signal = step.wait.as_ref().map(|wait| wait.signal.as_str());
    for (key, name) in [("wait", signal), ("confirm", step.emits())] {
        if let Some(name) = name.filter(|name| !is_name(name)) {
            report(key, format!("has {name:?} in `{key}`, which cannot be a name.\n{NAME_REMEDY}"));
        }
    }
    let within = step.wait.as_ref().map(|wait| wait.within);
    for (key, span) in [
        ("timeout", Some(step.timeout)),
        ("retry", Some(step.retry.first)),
        ("hold_for", step.hold_for),
        ("wait", within),
    ] {
        if span.is_some_and(|span| span.duration().as_millis() == 0) {
            report(key, format!("has a `{key}` time under a millisecond.\nWrite a longer one, such as 1s."));
        }
    }
    if step.retry.first > step.retry.max {
        report("retry", "has a `first` wait longer than its `max`.\nShorten `first`, or lengthen `max`.".to_owned());
    }
    if let Some(status) = step.refused.iter().find(|status| !(400..500).contains(*status)) {
        report("refused", format!("lists {status} as a refusal.\nList only statuses from 400 to 499."));
    }
}

fn check_call(call: &CallSpec, services: Option<&[&str]>, report: &mut impl FnMut(String)) {
    let service = call.endpoint.service.as_str();
    if let Some(declared) = services.filter(|declared| !declared.contains(&service)) {
        let hint = nearest(service, declared.iter().copied()).map(|meant| format!("Did you mean {meant:?}? "));
        let remedy = "Declare each service under `services` in sagadesk.yaml.";
        report(format!("calls {service:?}, which is not a declared service.\n{}{remedy}", hint.unwrap_or_default()));
    }
    if call.endpoint.method == Method::GET && call.body.is_some() {
        report("gives a GET a body.\nPut the values in the path, or use POST.".to_owned());
    }
    for (name, value) in &call.headers {
        let lower = name.to_lowercase();
        let is_valid = match value {
            Template::Literal(value) => value.scalar_text().is_some_and(|text| HeaderValue::from_str(&text).is_ok()),
            Template::Value(_) => true,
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

pub(super) fn place(index: usize, key: &str) -> Path {
    Path::member("steps").then(Segment::Index(index)).then(Segment::Name(key.to_owned()))
}
