//! What a flow must keep to beyond its syntax.

use strum::VariantArray;

use super::{Flow, NAME_REMEDY, Step, Undo, When, call_rules::check_operation, is_name};
use crate::{
    json::{Path, Segment},
    limits,
    machine::Op,
};

/// An error or a warning: the path of a value in the flow file, and what to say about it.
pub type Remark = (Path, String);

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
            check_operation(step, op, services, &mut |message| report(step.kind.key(op), message));
            if step.signal(op).is_some_and(|name| flow.place_of_signal(name) != Some((index, op))) {
                let remedy = "A signal answers one wait or call, so give each its own.";
                report(step.kind.key(op), format!("waits for the same signal as an earlier step or call.\n{remedy}"));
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
    if let Some(topic) = step.emits().filter(|topic| !is_name(topic)) {
        report("confirm", format!("has {topic:?} in `confirm`, which cannot be a name.\n{NAME_REMEDY}"));
    }
    let when = step.when.as_ref().and_then(When::condition);
    for (key, condition) in [("when", when), ("approval", step.approval.condition())] {
        if condition.is_some_and(|condition| condition.needs_reply()) {
            let remedy = "Name a value of the payload, such as $.status.";
            report(key, format!("tests a status or a header in `{key}`, where there is no reply.\n{remedy}"));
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

pub(super) fn place(index: usize, key: &str) -> Path {
    Path::member("steps").then(Segment::Index(index)).then(Segment::Name(key.to_owned()))
}
