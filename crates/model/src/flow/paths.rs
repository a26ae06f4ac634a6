//! The ways in which a workflow can fail.

use super::Flow;
use crate::machine::Op;

/// One way in which a workflow can fail. Each names steps by their index.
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
}

impl Flow {
    /// Every way in which a workflow of this flow can fail. For N plain steps there are N + N(N−1)/2.
    pub fn failure_paths(&self) -> Vec<FailurePath> {
        let with = |op: Op| (0..self.steps.len()).filter(move |&step| self.steps[step].call(op).is_some());
        let confirms = self.steps.iter().any(|step| step.confirm.is_some());
        let failures = (0..self.steps.len()).flat_map(|step| {
            let is_too_late = self.steps[..step].iter().any(|earlier| earlier.is_irreversible())
                || (confirms && step >= self.trailing_waits());
            let undos =
                with(Op::Undo).filter(move |&undo| undo < step && !is_too_late && !self.steps[step].optional).map(Some);
            [None].into_iter().chain(undos).map(move |undo| FailurePath::StepFails { step, undo })
        });
        let lapses = (0..self.steps.len()).filter(|&step| self.steps[step].hold_for.is_some());
        let (checks, confirms) = (with(Op::Check), with(Op::Confirm));
        let others = lapses.map(FailurePath::HoldLapses).chain(confirms.map(FailurePath::ConfirmFails));
        let may_be_pending =
            |&(step, op): &(usize, Op)| self.steps[step].call(op).is_some_and(|it| it.pending.is_some());
        let forward = self.operations().filter(may_be_pending).filter(|(_, op)| *op != Op::Undo);
        let unanswered = forward.map(|(step, op)| FailurePath::NoAnswer(step, op));
        checks.map(FailurePath::CheckRefused).chain(failures).chain(others).chain(unanswered).collect()
    }
}
