//! Which actions need a second person: all that could change what a step marked `approval` does.

use super::{Op, Phase, Workflow};
use crate::{
    action::{Action, ActionRequest},
    flow::{CallSpec, Flow},
    json::{Json, Path, Values},
};

impl Workflow {
    /// Whether the action is on a step marked `approval`, or would undo one. Pausing only makes things safer.
    pub fn needs_approval(&self, action: Action) -> bool {
        let undone = self.to_undo().filter(|_| action == Action::Compensate);
        action != Action::Pause && self.current().into_iter().chain(undone).any(|call| self.step(call).approval)
    }

    /// Whether a whole request needs a second person, given the workflow that it would leave. Besides its action, what
    /// counts is the doubt that it lifts, the values that it changes and the version that it moves to.
    pub fn needs_approval_for(&self, request: &ActionRequest, after: &Workflow) -> bool {
        let lifts_doubt =
            request.not_applied && self.current().is_some_and(|call| call.in_doubt && self.step(call).approval);
        let is_changed = |path: &Path| self.payload.now().at(path) != after.payload.now().at(path);
        self.needs_approval(request.action)
            || lifts_doubt
            || self.guarded_values().iter().any(is_changed)
            || (request.action == Action::Move && changes_approved_step(&self.flow, &after.flow))
    }

    /// The payload values that reach a step marked `approval` which has yet to run: those that it sends or depends
    /// on, and those sent by the steps that save them.
    pub fn guarded_values(&self) -> Vec<Path> {
        let mut guarded: Vec<Path> = Vec::new();
        let is_ahead = |step: usize| self.state.call(step, Op::Run).is_none_or(|run| run.is_open());
        let ahead = self.flow.steps.iter().enumerate().rev().filter(|(step, _)| is_ahead(*step));
        for (_, step) in ahead.filter(|_| matches!(self.state.phase, Phase::Forward | Phase::Confirming)) {
            let mut saved = step.saved_names(Op::Check).chain(step.saved_names(Op::Run)).map(Path::member);
            if step.approval {
                guarded.extend(step.calls().flat_map(CallSpec::sends).chain(step.when.clone()));
                guarded.extend(step.emits().map(|_| Path::default()));
            } else if saved.any(|name| guarded.iter().any(|path| path.overlaps(&name))) {
                let saving = [Op::Check, Op::Run].into_iter().filter_map(|op| step.call(op));
                guarded.extend(saving.flat_map(CallSpec::sends).chain(step.when.clone()));
            }
        }
        guarded.sort_by_key(Path::to_string);
        guarded.dedup();
        guarded
    }

    /// Whether a person who sent this step's signal would get past a step marked `approval`, or give one a value.
    pub fn signal_needs_approval(&self, step: usize) -> bool {
        let (step, guarded) = (&self.flow.steps[step], self.guarded_values());
        let mut saved = step.saved_names(Op::Run).map(Path::member);
        step.approval || saved.any(|name| guarded.iter().any(|path| path.overlaps(&name)))
    }
}

/// Whether two versions differ, in more than their words, at or before a step that either marks `approval`.
fn changes_approved_step(from: &Flow, to: &Flow) -> bool {
    let last = from.steps.iter().zip(&to.steps).rposition(|(from, to)| from.approval || to.approval);
    let steps_up_to = |flow: &Flow, last: usize| -> Option<Vec<Json>> {
        let steps = Json::parse(&flow.content).ok()?.at(&Path::member("steps"))?.items()?;
        let without_words = |step: &Json| {
            let mut keys = step.object()?;
            keys.retain(|key| !matches!(key, "title" | "says"));
            Some(keys.into())
        };
        steps.iter().take(last + 1).map(without_words).collect()
    };
    last.is_some_and(|last| steps_up_to(from, last).is_none_or(|steps| Some(steps) != steps_up_to(to, last)))
}
