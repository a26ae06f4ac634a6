//! What a flow must keep to beyond its syntax.

use strum::VariantArray;

use super::{Flow, NAME_REMEDY, Op, Step, Undo, When, call_rules::check_operation, fork_rules, is_name};
use crate::{
    json::{Path, Segment},
    limits,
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
    if let Some(error) = fork_rules::check_size(flow) {
        return vec![error];
    }
    for (steps, arm) in flow.step_lists() {
        check_steps(arm, &steps, services, &mut errors);
    }
    if let Some(index) = flow.steps.iter().position(|step| step.has(&|it| it.included_name() == Some(&flow.name))) {
        let message = format!("the flow {:?} includes itself.\nName another flow in `flow`.", flow.name);
        errors.push((place(&Path::member("steps"), index, "flow"), message));
    }
    errors
}

impl Flow {
    /// The flow and each arm that is written in it, with the place of its steps in the file.
    pub fn step_lists(&self) -> Vec<(Path, &Flow)> {
        let mut lists = vec![(Path::member("steps"), self)];
        for next in 0.. {
            let Some((steps, flow)) = lists.get(next).cloned() else { break };
            for (index, step) in flow.steps.iter().enumerate() {
                let Some(fork) = &step.fork else { continue };
                let place = |arm: usize| fork_rules::place_of_steps(&place_of_step(&steps, index), fork, arm);
                lists.extend(fork.arms.iter().enumerate().map(|(arm, it)| (place(arm), &*it.flow)));
            }
        }
        lists
    }
}

fn check_steps(flow: &Flow, steps: &Path, services: Option<&[&str]>, errors: &mut Vec<Remark>) {
    for (index, step) in flow.steps.iter().enumerate() {
        let mut report = |key: &str, message: String| {
            errors.push((place(steps, index, key), format!("step {:?} {message}", step.name)))
        };
        check_order(flow, index, &mut report);
        check_settings(step, &mut report);
        step.fork.iter().for_each(|fork| fork_rules::check_fork(step, fork, &mut report));
        for &op in Op::VARIANTS {
            check_operation(step, op, services, &mut |message| report(step.kind.key(op), message));
            if step.signal(op).is_some_and(|name| flow.place_of_signal(name) != Some((index, op))) {
                let remedy = "A signal answers one wait or call, so give each its own.";
                report(step.kind.key(op), format!("waits for the same signal as an earlier step or call.\n{remedy}"));
            }
        }
    }
}

pub(super) fn check_order(flow: &Flow, index: usize, report: &mut impl FnMut(&str, String)) {
    let (step, name) = (&flow.steps[index], &flow.steps[index].name);
    if flow.steps[..index].iter().any(|earlier| earlier.name == *name) {
        report("name", "has the name of an earlier step.\nGive each step its own.".to_owned());
    }
    let mut inside = step.arms().iter().flat_map(|arm| arm.flow.all_signals());
    if let Some(signal) = inside.find(|signal| flow.place_of_signal(signal).is_some()) {
        report(
            "name",
            format!("has a branch that waits for {signal:?}, as a step outside does.\nGive each its own signal."),
        );
    }
    let later_with_undo =
        flow.steps[index + 1..].iter().find(|later| later.has(&|it| matches!(it.undo, Undo::Call(_))));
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

/// The place of a step, given that of the list which it is in. A step that stands alone in a `parallel` is its own list.
pub(super) fn place_of_step(steps: &Path, index: usize) -> Path {
    let is_alone = matches!(steps.segments().last(), Some(Segment::Index(_)));
    if is_alone { steps.clone() } else { steps.then(Segment::Index(index)) }
}

/// The place of one key of a step.
pub fn place(steps: &Path, index: usize, key: &str) -> Path {
    place_of_step(steps, index).then(Segment::Name(key.to_owned()))
}
