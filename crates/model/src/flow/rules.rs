//! What a flow must keep to beyond its syntax, and what deserves a warning.

use http::{HeaderName, HeaderValue, Method};

use super::{CallSpec, Flow, NAME_REMEDY, Step, Template, Undo, is_name};
use crate::{
    document::nearest,
    json::{Path, Segment},
    limits,
    machine::Op,
};

/// The place in the file, and what to say about it.
pub type Remark = (Path, String);

const OWN_HEADERS: [&str; 5] = ["idempotency-key", "traceparent", "host", "content-length", "transfer-encoding"];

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
        for (key, op) in [("run", Op::Run), ("undo", Op::Undo)] {
            if let Some(call) = step.call(op) {
                check_call(call, services, &mut |message| report(key, message));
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
    for (key, span) in [("timeout", step.timeout), ("retry", step.retry.first)] {
        if span.duration().as_millis() == 0 {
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

/// An undo also runs when its step's reply never came, and then cannot have a value from that reply.
pub fn warnings(flow: &Flow) -> Vec<Remark> {
    let remedy = "Undo by a value from the payload or by the Sagadesk-Forward-Key header.";
    let warn = |(index, step): (usize, &Step)| {
        let mut names = step.call(Op::Undo)?.reads().into_iter().filter_map(Path::root);
        let (name, cause) = if step.run.save.is_some() {
            (names.find(|name| step.run.saved_names().any(|saved| saved == *name))?, "comes from its own reply")
        } else {
            let is_known_before = |name: &str| {
                let mut earlier = flow.steps[..index].iter().flat_map(|earlier| earlier.run.saved_names());
                let read = flow.search.iter().chain(step.run.reads());
                earlier.any(|saved| saved == name) || read.into_iter().any(|path| path.root() == Some(name))
            };
            (names.find(|name| !is_known_before(name))?, "may come from its own reply")
        };
        let message = format!(
            "the undo of step {:?} needs {name:?}, which {cause}. If that reply is lost, the workflow will be stuck.\n{remedy}",
            step.name
        );
        Some((place(index, "undo"), message))
    };
    flow.steps.iter().enumerate().filter_map(warn).collect()
}

fn place(index: usize, key: &str) -> Path {
    Path::member("steps").then(Segment::Index(index)).then(Segment::Name(key.to_owned()))
}
