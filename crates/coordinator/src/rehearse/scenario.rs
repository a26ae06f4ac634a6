//! What is rehearsed: each failure path, and the repeats and reorderings that a network can bring.

use model::flow::{FailurePath, Flow, Op};

/// One run of a flow, with the faults that are injected into it.
pub struct Scenario {
    pub name: String,
    pub is_failure_path: bool,
    /// Each happens once, at that step's call. Steps are numbered as the flow's leaves.
    pub(super) faults: Vec<(usize, Op, Injected)>,
    pub(super) sends_twice: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Injected {
    /// The call is not made, and counts as refused. In a wait, the signal does not come.
    Refusal,
    /// The call is made, and counts as timed out.
    LostReply,
    /// The call counts as timed out, and arrives only after its undo.
    Overtaken,
    /// The call is made, and its hold's time then passes.
    Lapse,
    /// The call is made and, if it is pending, its answer does not come.
    NoAnswer,
    /// The call is made, and its reply comes only once nothing else is left to happen.
    InFlight,
}

impl Scenario {
    /// Those of this flow.
    pub fn all(flow: &Flow) -> Vec<Self> {
        use Injected::*;
        let leaves = flow.leaves();
        let name = |step: usize| &leaves[step].step.name;
        let call = |step: usize, op: Op| format!("the {} of {}", leaves[step].step.kind.key(op), name(step));
        let probe = |name: String, faults, sends_twice| Self { name, is_failure_path: false, faults, sends_twice };
        let path = |path: FailurePath| {
            let (name, faults) = match path {
                FailurePath::CheckRefused(step) => {
                    (format!("{} is refused", call(step, Op::Check)), vec![(step, Op::Check, Refusal)])
                }
                FailurePath::HoldLapses(step) => {
                    (format!("the hold of {} lapses", name(step)), vec![(step, Op::Run, Lapse)])
                }
                FailurePath::NoAnswer(step, op) => {
                    (format!("{} stays pending", call(step, op)), vec![(step, op, NoAnswer)])
                }
                FailurePath::SiblingInFlight { step, sibling } => {
                    let whose = if step == sibling { "another item's" } else { name(sibling) };
                    let faults = vec![(sibling, Op::Run, InFlight), (step, Op::Run, Refusal)];
                    (format!("{} is refused while {whose} is in flight", name(step)), faults)
                }
                FailurePath::ConfirmFails(step) => {
                    (format!("{} fails", call(step, Op::Confirm)), vec![(step, Op::Confirm, Refusal)])
                }
                FailurePath::StepFails { step, undo } => {
                    let how = if leaves[step].step.wait.is_some() { "gets no signal" } else { "is refused" };
                    let then = undo.map(|undo| format!(", then {} fails", call(undo, Op::Undo))).unwrap_or_default();
                    let faults =
                        [(step, Op::Run, Refusal)].into_iter().chain(undo.map(|undo| (undo, Op::Undo, Refusal)));
                    (format!("{} {how}{then}", name(step)), faults.collect())
                }
            };
            Self { name, is_failure_path: true, faults, sends_twice: false }
        };
        let is_http = |step: usize, op: Op| leaves[step].step.call(op).is_some_and(|call| call.endpoint().is_some());
        let undoable = || (0..leaves.len()).filter(|&step| [Op::Run, Op::Undo].iter().all(|&op| is_http(step, op)));
        let twice_undone = undoable()
            .next_back()
            .map(|last| probe("each undo is sent twice".to_owned(), vec![(last, Op::Run, LostReply)], true));
        let overtaken = undoable().map(|step| {
            probe(format!("{} overtakes its call", call(step, Op::Undo)), vec![(step, Op::Run, Overtaken)], false)
        });
        let first = [probe("nothing fails".to_owned(), Vec::new(), false)];
        let twice = [probe("each call is sent twice".to_owned(), Vec::new(), true)];
        first
            .into_iter()
            .chain(flow.failure_paths().into_iter().map(path))
            .chain(twice)
            .chain(twice_undone)
            .chain(overtaken)
            .collect()
    }
}
