//! The ways in which a workflow can fail.

use super::{Flow, Kind, Leaf, Op};

/// One way in which a workflow can fail. Each names steps by their place among the flow's [leaves](Flow::leaves).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailurePath {
    CheckRefused(usize),
    /// The step is refused or its signal never comes; then perhaps the undo of an earlier step fails too.
    StepFails {
        step: usize,
        undo: Option<usize>,
    },
    HoldLapses(usize),
    ConfirmFails(usize),
    /// The call is taken as pending, and its answer never comes.
    NoAnswer(usize, Op),
    /// The step is refused while the run of `sibling` is in flight in another branch.
    SiblingInFlight {
        step: usize,
        sibling: usize,
    },
}

impl Flow {
    /// Every way in which a workflow of this flow can fail. For N plain steps there are N + N(N−1)/2.
    pub fn failure_paths(&self) -> Vec<FailurePath> {
        let leaves = &self.leaves();
        let (all, step_of) = (0..leaves.len(), |leaf: usize| leaves[leaf].step);
        let with = |op: Op| all.clone().filter(move |&step| step_of(step).call(op).is_some());
        let confirms = leaves.iter().any(|leaf| leaf.step.confirm.is_some());
        let failures = all.clone().flat_map(|step| {
            let is_last_wait = leaves[step].route.is_empty() && leaves[step].index >= self.trailing_waits();
            let is_too_late = leaves[..step].iter().any(|it| it.step.is_irreversible()) || (confirms && is_last_wait);
            let is_undone = move |&undo: &usize| undo < step && !is_too_late && !leaves[step].is_optional;
            let undos = with(Op::Undo).filter(is_undone).map(Some);
            [None].into_iter().chain(undos).map(move |undo| FailurePath::StepFails { step, undo })
        });
        let lapses = all.clone().filter(|&step| step_of(step).hold_for.is_some());
        let (checks, confirms) = (with(Op::Check), with(Op::Confirm));
        let others = lapses.map(FailurePath::HoldLapses).chain(confirms.map(FailurePath::ConfirmFails));
        let forward = all.clone().flat_map(|step| [Op::Check, Op::Run, Op::Confirm].map(|op| (step, op)));
        let may_be_pending = |&(step, op): &(usize, Op)| step_of(step).call(op).is_some_and(|it| it.pending.is_some());
        let unanswered = forward.filter(may_be_pending).map(|(step, op)| FailurePath::NoAnswer(step, op));
        let is_sent = |&step: &usize| step_of(step).run.as_ref().is_some_and(|run| run.endpoint().is_some());
        let races = all.clone().filter(|step| is_sent(step) && !leaves[*step].is_optional).filter_map(|step| {
            let sibling =
                all.clone().filter(is_sent).find(|&other| self.run_together(&leaves[step], &leaves[other]))?;
            Some(FailurePath::SiblingInFlight { step, sibling })
        });
        checks.map(FailurePath::CheckRefused).chain(failures).chain(others).chain(unanswered).chain(races).collect()
    }

    /// Whether two steps can be in flight at once: in two arms of a `parallel`, or for two items of a `for_each`.
    fn run_together(&self, one: &Leaf, other: &Leaf) -> bool {
        let mut flow = self;
        for (&(step, arm), &(other_step, other_arm)) in one.route.iter().zip(&other.route) {
            let Some(fork) = flow.steps[step].fork.as_ref().filter(|_| step == other_step) else { return false };
            if arm != other_arm || (flow.steps[step].kind == Kind::ForEach && fork.at_once() > 1) {
                return true;
            }
            flow = &fork.arms[arm].flow;
        }
        false
    }
}
