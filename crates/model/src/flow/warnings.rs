//! What is allowed in a flow, but seldom meant.

use std::collections::BTreeSet;

use super::{
    CallSpec, Flow, Op,
    rules::{Remark, place},
};
use crate::json::Path;

/// A warning for each thing in the flow that is allowed but seldom meant.
pub fn warnings(flow: &Flow) -> Vec<Remark> {
    let mut warnings = Vec::new();
    for (steps, flow) in flow.step_lists() {
        let of_step = |index| undo_needs_reply(flow, &steps, index).into_iter().chain(short_hold(flow, &steps, index));
        warnings.extend((0..flow.steps.len()).flat_map(of_step));
    }
    warnings.into_iter().chain(one_service(flow)).collect()
}

/// An undo also runs when its step's reply never came, and then cannot have a value from that reply.
fn undo_needs_reply(flow: &Flow, steps: &Path, index: usize) -> Option<Remark> {
    let step = &flow.steps[index];
    let mut names = step.call(Op::Undo)?.reads().into_iter().filter_map(Path::root);
    let name = names.find(|name| step.saved_names(Op::Run).any(|saved| saved == *name))?;
    let key = step.kind.key(Op::Undo);
    let message = format!(
        "the {key} of step {:?} needs {name:?}, which comes from its own reply. If that reply is lost, the workflow will be stuck.\n\
         Undo by a value from the payload or by the Sagadesk-Forward-Key header.",
        step.name
    );
    Some((place(steps, index, key), message))
}

fn short_hold(flow: &Flow, steps: &Path, index: usize) -> Option<Remark> {
    let (step, hold_for) = (&flow.steps[index], flow.steps[index].hold_for?);
    let later = flow.steps.get(index + 1..flow.trailing_waits())?.iter().filter(|later| later.fork.is_none());
    let allowances = later.map(|later| (later.within(Op::Run).unwrap_or(later.fix_within), &later.name));
    let (allowance, name) = allowances.max().filter(|(allowance, _)| *allowance > hold_for)?;
    let message = format!(
        "step {:?} holds for {hold_for}, but {name:?} after it may take {allowance}. The workflow would be cancelled first.\n\
         Lengthen `hold_for`, or give {name:?} less time.",
        step.name
    );
    Some((place(steps, index, "hold_for"), message))
}

fn one_service(flow: &Flow) -> Option<Remark> {
    let services: BTreeSet<&str> = flow.calls().filter_map(CallSpec::service).collect();
    let is_all_http = flow.calls().all(|call| call.service().is_some());
    let is_one_transaction = flow.steps.len() > 1
        && services.len() == 1
        && is_all_http
        && flow.signals().next().is_none()
        && !flow.has_forks();
    let message = format!(
        "every step calls {:?}, so a saga may be the wrong tool.\n\
         If the steps share a database, one transaction there is simpler, and isolated too.",
        services.first()?
    );
    is_one_transaction.then(|| (Path::member("steps"), message))
}
