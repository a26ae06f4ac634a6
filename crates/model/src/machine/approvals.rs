//! Which actions need a second person: all that could change what a step marked `approval` does.

use super::{Phase, Workflow};
use crate::{
    action::{Action, ActionRequest},
    flow::{CallSpec, Flow, Fork, Kind, NeedsApproval, Op, Shape, Step},
    json::{Json, Path, Values},
};

impl Workflow {
    /// Whether a step is marked `approval` for this order, or any step inside it may be.
    pub fn is_marked(&self, step: usize) -> bool {
        let described = &self.flow.steps[step];
        // A branch may change what a condition reads, unless that is a value of ours which no branch sets.
        let is_ours = |path: &&Path| {
            let changes = |inner: &Step| {
                let sets_item = |fork: &Fork| matches!(&fork.shape, Shape::ForEach { item, .. } if path.overlaps(&Path::member(item)));
                inner.kind == Kind::Flow
                    || inner.fork.as_ref().is_some_and(sets_item)
                    || saved_by(inner).any(|it| it.overlaps(path))
            };
            self.payload.now().at(path).is_some() && !self.flow.steps.iter().any(|step| step.has(&changes))
        };
        let may_be = |inner: &Step| match &inner.approval {
            NeedsApproval::If(it) => !it.reads().iter().all(is_ours) || it.holds_for(&self.payload.now()) != Ok(false),
            approval => *approval == NeedsApproval::Always,
        };
        self.is_marked_itself(step) || described.arms().iter().flat_map(|arm| &arm.flow.steps).any(|it| it.has(&may_be))
    }

    /// Whether the step, or a fork that it is in, is marked. A condition counts unless it is known to be false: for the
    /// payload as it is, as the step has sent it, and whatever the steps before it have yet to save.
    pub(super) fn is_marked_itself(&self, step: usize) -> bool {
        let condition = match &self.flow.steps[step].approval {
            _ if self.state.branch.as_ref().is_some_and(|branch| branch.is_marked) => return true,
            NeedsApproval::Never => return false,
            NeedsApproval::Always => return true,
            NeedsApproval::If(condition) => condition,
        };
        let sent = self.state.call(step, Op::Run).map(|run| self.payload_of(run));
        let unfinished = (0..step).filter(|&earlier| self.is_ahead(earlier));
        let mut to_come = unfinished.flat_map(|earlier| saved_by(&self.flow.steps[earlier]));
        sent.into_iter().chain([self.payload.now()]).any(|payload| condition.holds_for(&payload) != Ok(false))
            || to_come.any(|name| condition.reads().iter().any(|path| path.overlaps(&name)))
    }

    fn is_ahead(&self, step: usize) -> bool {
        self.state.call(step, Op::Run).is_none_or(|run| run.is_open())
    }

    /// Whether the action is on a step marked `approval`, or would undo one. Pausing only makes things safer.
    pub fn needs_approval(&self, action: Action) -> bool {
        let leaves_branch_out = action == Action::Skip && !self.may_go_without_step();
        let undone = self.to_undo().filter(|_| action == Action::Compensate || leaves_branch_out);
        let undoes_parent =
            action == Action::Compensate && self.state.branch.as_ref().is_some_and(|it| it.is_undo_marked);
        undoes_parent
            || action != Action::Pause && self.current().into_iter().chain(undone).any(|call| self.is_marked(call.step))
    }

    /// Whether a whole request needs a second person, given the workflow that it would leave. Besides its action, what
    /// counts is the doubt that it lifts, the values that it changes and the version that it moves to.
    pub fn needs_approval_for(&self, request: &ActionRequest, after: &Workflow) -> bool {
        let lifts_doubt =
            request.not_applied && self.current().is_some_and(|call| call.in_doubt && self.is_marked(call.step));
        let is_changed = |path: &Path| self.payload.now().at(path) != after.payload.now().at(path);
        let becomes_marked = |step: usize| request.patch.is_some() && !self.is_marked(step) && after.is_marked(step);
        self.needs_approval(request.action)
            || lifts_doubt
            || self.guarded_values().iter().any(is_changed)
            || (0..self.flow.steps.len()).any(becomes_marked)
            || (request.action == Action::Move && changes_approved_step(&self.flow, &after.flow))
    }

    /// The payload values that reach a step marked `approval` which has yet to run: those that it sends or depends
    /// on, and those sent by the steps that save them.
    pub fn guarded_values(&self) -> Vec<Path> {
        self.guarded_values_after(0)
    }

    /// The same, for the steps from this one on.
    pub(super) fn guarded_values_after(&self, first: usize) -> Vec<Path> {
        let left =
            self.state.branch.iter().filter(|branch| branch.is_guarded).flat_map(|branch| branch.leaves.values());
        let mut guarded: Vec<Path> = left.cloned().collect();
        let ahead = self.flow.steps.iter().enumerate().skip(first).rev().filter(|(index, _)| self.is_ahead(*index));
        for (index, step) in ahead.filter(|_| matches!(self.state.phase, Phase::Forward | Phase::Confirming)) {
            let deciding = step.when.iter().flat_map(|when| when.reads()).cloned();
            if self.is_marked(index) {
                guarded.extend(step.calls().flat_map(CallSpec::sends).chain(deciding));
                guarded.extend(step.approval.condition().into_iter().flat_map(|it| it.reads()).cloned());
                guarded.extend((step.emits().is_some() || step.fork.is_some()).then(Path::default));
            } else if saved_by(step).any(|name| guarded.iter().any(|path| path.overlaps(&name))) {
                let saving = [Op::Check, Op::Run].into_iter().filter_map(|op| step.call(op));
                guarded.extend(saving.flat_map(CallSpec::sends).chain(deciding));
                guarded.extend(step.fork.as_ref().map(|_| Path::default()));
            }
        }
        guarded.sort_by_key(Path::to_string);
        guarded.dedup();
        guarded
    }

    /// Whether a person who sent this step's signal would get past a step marked `approval`, or give one a value.
    pub fn signal_needs_approval(&self, step: usize) -> bool {
        let guarded = self.guarded_values();
        self.is_marked(step) || saved_by(&self.flow.steps[step]).any(|name| guarded.iter().any(|it| it.overlaps(&name)))
    }
}

/// The payload fields that a step sets on the way forward.
fn saved_by(step: &Step) -> impl Iterator<Item = Path> {
    step.saved_names(Op::Check).chain(step.saved_names(Op::Run)).map(Path::member)
}

/// Whether two versions differ, in more than their words, at or before a step that either marks `approval`.
fn changes_approved_step(from: &Flow, to: &Flow) -> bool {
    let may_need = |step: &Step| step.has(&|step| step.approval != NeedsApproval::Never);
    let last = from.steps.iter().zip(&to.steps).rposition(|(from, to)| may_need(from) || may_need(to));
    let steps_up_to = |flow: &Flow, last: usize| -> Option<Vec<Json>> {
        // A branch's steps are not those at the top of its content, so for it every move counts as a change.
        let steps = Json::parse(&flow.content).ok().filter(|_| !flow.is_arm)?.at(&Path::member("steps"))?.items()?;
        let without_words = |step: &Json| {
            let mut keys = step.object()?;
            keys.retain(|key| !matches!(key, "title" | "says"));
            Some(keys.into())
        };
        steps.iter().take(last + 1).map(without_words).collect()
    };
    last.is_some_and(|last| steps_up_to(from, last).is_none_or(|steps| Some(steps) != steps_up_to(to, last)))
}
