//! Finding the branch that a signal to a whole workflow is for.

use model::{
    flow::Kind,
    json::Json,
    machine::{Stage, Workflow},
    problem::{Problem, ProblemKind},
};
use store::{Result, Stored};
use uuid::Uuid;

use super::Actions;

/// The subject of the problem with a signal whose branch is not known yet.
pub const NO_BRANCH_YET: &str = "branch";

/// The branches of this workflow that have begun, pass the test and may take the signal.
fn branches_for(workflow: &Workflow, name: &str, passes: fn(Stage) -> bool) -> Vec<Uuid> {
    let mut ids = Vec::new();
    for (index, step) in workflow.flow.steps.iter().enumerate() {
        let Some((fan, fork)) = workflow.fan(index).zip(step.fork.as_ref()) else { continue };
        let takes: Vec<bool> = fork.arms.iter().map(|arm| arm.flow.all_signals().contains(&name)).collect();
        let numbers = fan.numbers(passes).filter(|&number| takes[fork.arm_of(number)]);
        ids.extend(numbers.map(|number| workflow.id.of_branch(index, number).0));
    }
    ids
}

impl Actions {
    /// The workflow that takes a signal which is sent to this one: itself, or one of its branches. Where several
    /// branches have a signal of that name, it is the one whose call the body names.
    pub(super) async fn addressee(&self, stored: Stored, name: &str, body: &Json) -> Result<Stored> {
        let flow = stored.workflow.flow.clone();
        let places = flow.all_signals().into_iter().filter(|signal| *signal == name).count();
        if places == 0 || flow.place_of_signal(name).is_some() {
            return Ok(stored);
        }
        let is_in_list =
            |step: &&model::flow::Step| step.kind == Kind::ForEach && step.has(&|it| it.signals().any(|it| it == name));
        let is_only_one = places == 1 && !flow.all_steps().iter().any(is_in_list);
        // The few that are at work come first, so that a long list is seldom read whole.
        for passes in [Stage::is_busy, Stage::has_begun] {
            let mut unread = branches_for(&stored.workflow, name, passes);
            while !unread.is_empty() {
                for mut branch in self.workflows.load_many(&std::mem::take(&mut unread)).await? {
                    if branch.runner.is_on_temporal() && !is_only_one && self.runners.refresh(&branch).await {
                        branch = self.workflows.load(branch.workflow.id).await?;
                    }
                    let takes_it = branch.workflow.flow.place_of_signal(name).is_some();
                    if takes_it && (is_only_one || branch.workflow.is_named_by(name, body)) {
                        return Ok(branch);
                    }
                    unread.extend(branches_for(&branch.workflow, name, passes));
                }
            }
        }
        let detail = match is_only_one {
            true => "The branch that takes this signal has not begun, so the signal was not kept. Send it again later.",
            false => {
                "Several branches take this signal, and its body names the call of none. Send it to the id of its branch."
            }
        };
        Err(Problem::new(ProblemKind::NotOpen, detail).about(NO_BRANCH_YET).into())
    }
}
