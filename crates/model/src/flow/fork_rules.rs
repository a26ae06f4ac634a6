//! What a step that runs branches must keep to.

use super::{
    Arm, Flow, Fork, NAME_REMEDY, OnDeadline, OnRefusal, Op, Shape, Step, is_name,
    rules::{Remark, check_order, place, place_of_step},
};
use crate::{
    json::{Path, Segment},
    limits,
};

/// Where the steps of an arm are written, given the place of its fork's step. A single step has no list of its own.
pub(super) fn place_of_steps(step: &Path, fork: &Fork, arm: usize) -> Path {
    let key = |path: &Path, key: &str| path.then(Segment::Name(key.to_owned()));
    let member = key(step, "parallel").then(Segment::Index(arm));
    match fork.shape {
        Shape::Parallel if fork.arms[arm].has_steps => key(&member, "steps"),
        Shape::Parallel => member,
        Shape::ForEach { .. } | Shape::Group => key(step, "steps"),
        Shape::Flow { .. } => key(step, "flow"),
    }
}

pub(super) fn too_large() -> String {
    let (levels, steps) = (limits::LEVELS, limits::NESTED_STEPS);
    format!("the flow is over the limit of {levels} levels of branches, or of {steps} steps in all.\nMake it flatter.")
}

/// The first limit that the flow is over, with all that is inside its steps.
pub(super) fn check_size(flow: &Flow) -> Option<Remark> {
    fn levels(step: &Step) -> usize {
        let inside = step.arms().iter().flat_map(|arm| &arm.flow.steps).map(levels).max().unwrap_or_default();
        inside + usize::from(step.fork.is_some())
    }
    let too_deep = flow.steps.iter().position(|step| levels(step) > limits::LEVELS);
    let index = too_deep.or((flow.all_steps().len() > limits::NESTED_STEPS).then_some(0))?;
    Some((place(&Path::member("steps"), index, "name"), too_large()))
}

/// The first rule that a flow breaks only once the flows that it names are in it.
pub(super) fn across_flows(flow: &Flow) -> Option<Remark> {
    check_size(flow).or_else(|| first_out_of_order(flow, &Path::member("steps")))
}

fn first_out_of_order(flow: &Flow, steps: &Path) -> Option<Remark> {
    flow.steps.iter().enumerate().find_map(|(index, step)| {
        let mut first = None;
        let mut report = |key: &str, message: String| {
            first.get_or_insert((place(steps, index, key), format!("step {:?} {message}", step.name)));
        };
        check_order(flow, index, &mut report);
        step.fork.iter().for_each(|fork| check_way_back(step, fork, &mut report));
        let inside = |(arm, it): (usize, &Arm)| {
            first_out_of_order(&it.flow, &place_of_steps(&place_of_step(steps, index), step.fork.as_ref()?, arm))
        };
        first.or_else(|| step.arms().iter().enumerate().find_map(inside))
    })
}

pub(super) fn check_fork(step: &Step, fork: &Fork, report: &mut impl FnMut(&str, String)) {
    match &fork.shape {
        Shape::Group => report(
            "steps",
            "has `steps` of its own.\nAdd `for_each`, put it in a `parallel`, or write its steps in its place.".into(),
        ),
        Shape::ForEach { at_once, .. } if !(1..=limits::ITEMS).contains(at_once) => {
            report("at_once", format!("has {at_once} in `at_once`.\nWrite a number from 1 to {}.", limits::ITEMS));
        }
        Shape::ForEach { item, .. } if !is_name(item) || item.contains('.') => {
            report("as", format!("has {item:?} in `as`.\nWrite a plain name, such as line."));
        }
        Shape::Flow { name, .. } if !is_name(name) => {
            report("flow", format!("has {name:?} in `flow`, which cannot be a name.\n{NAME_REMEDY}"));
        }
        Shape::Flow { body: Some(body), .. } if !body.may_be_object() => {
            report("body", "has a `body` that is no object.\nWrite such as { order_id: $.order_id }.".into());
        }
        Shape::Parallel => check_members(fork, report),
        Shape::ForEach { .. } | Shape::Flow { .. } => {}
    }
    if fork.arms.iter().any(|arm| arm.flow.steps.is_empty()) {
        report("steps", "has a branch with no steps.\nAdd one.".into());
    }
    check_way_back(step, fork, report);
}

fn check_members(fork: &Fork, report: &mut impl FnMut(&str, String)) {
    if fork.arms.is_empty() {
        report("parallel", "has nothing in `parallel`.\nAdd the steps that run side by side.".into());
    }
    for (index, arm) in fork.arms.iter().enumerate() {
        if !is_name(&arm.name) {
            report("parallel", format!("has a branch {:?}, which cannot be a name.\n{NAME_REMEDY}", arm.name));
        }
        for earlier in &fork.arms[..index] {
            let (one, other) = (&earlier.name, &arm.name);
            if one == other {
                report("parallel", format!("has two branches named {one:?}.\nGive each its own name."));
            } else if let Some(name) = arm.saved_names().find(|name| earlier.saved_names().any(|it| it == *name)) {
                let remedy = "Save it under another name in one of them.";
                report(
                    "parallel",
                    format!("has the branches {one:?} and {other:?}, which both save {name:?}.\n{remedy}"),
                );
            }
        }
    }
}

/// A step with no undo must not run while another branch of its fork can still turn the workflow back.
fn check_way_back(step: &Step, fork: &Fork, report: &mut impl FnMut(&str, String)) {
    let is_each = matches!(fork.shape, Shape::ForEach { .. });
    let clash = fork.arms.iter().enumerate().find_map(|(index, arm)| {
        let last = arm.flow.leaves().into_iter().find(|leaf| leaf.step.is_irreversible())?;
        let siblings =
            fork.arms.iter().enumerate().filter(|(other, arm)| (is_each || *other != index) && !arm.optional);
        let mut beside = siblings.flat_map(|(_, arm)| arm.flow.leaves());
        Some((last.step, beside.find(|leaf| !leaf.is_optional && can_turn_back(leaf.step))?.step))
    });
    if let Some((last, other)) = clash {
        let whose = if is_each { " for another item" } else { "" };
        let message = format!(
            "runs {:?}, which has no undo, while {:?} can still be refused{whose}.\n\
             Give it an undo, move it after this step, or make this step `optional`.",
            last.name, other.name
        );
        report(step.kind.key(Op::Run), message);
    }
}

fn can_turn_back(step: &Step) -> bool {
    let is_refusable = step.on_refusal == OnRefusal::Undo && !step.is_plain_wait();
    is_refusable || step.on_deadline == OnDeadline::Undo || step.call(Op::Check).is_some()
}
