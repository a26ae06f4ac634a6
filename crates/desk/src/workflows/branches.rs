//! What a workflow's page takes from its ancestors and its branches.

use model::{
    flow::Kind,
    machine::{Stage, Workflow},
    privacy::Private,
    view::{Situation, Surroundings},
};
use store::Result;

use super::WorkflowViews;

/// The most branches whose own sentences join one plain answer.
const TOLD_BRANCHES: usize = 20;

impl WorkflowViews {
    /// Adds the flow's words for the refusal in a branch, and the facts of the steps in a `parallel` or another flow.
    pub(super) async fn add_what_branches_say(
        &self,
        parent: &Workflow,
        private: &Private,
        situation: &mut Situation,
    ) -> Result<()> {
        let now = self.clock.now();
        let explain = |private: &Private, branch: &Workflow| {
            branch.situation(&Surroundings { now, private: &private.patterns, signals: &[] })
        };
        let (mut telling, mut hidden) = (parent.clone(), private.clone());
        while let Some(id) = telling.telling_branch() {
            let branch = self.workflows.load(id).await?.workflow;
            hidden = hidden.handed_down(&telling, &branch);
            let Situation { refusal, refusal_for_customer, fix_by, .. } = explain(&hidden, &branch);
            if telling.trouble().is_some() {
                (situation.held_up_by, situation.fix_by) = (Some(id), fix_by.filter(|_| !parent.is_paused()));
            }
            situation.refusal = situation.refusal.take().or(refusal);
            situation.refusal_for_customer = situation.refusal_for_customer.take().or(refusal_for_customer);
            telling = branch;
        }

        let mut room = TOLD_BRANCHES;
        for index in (0..parent.flow.steps.len()).rev().filter(|&index| parent.flow.steps[index].kind != Kind::ForEach)
        {
            let Some(fan) = parent.fan(index).filter(|fan| fan.stages.len() <= room) else { continue };
            room -= fan.stages.len();
            let mut facts = Vec::new();
            for number in fan.numbers(Stage::has_begun) {
                let branch = self.workflows.load(parent.id.of_branch(index, number)).await?.workflow;
                facts.extend(explain(&private.clone().handed_down(parent, &branch), &branch).facts);
            }
            // They say more than the step's own fact, unless the flow has words for that.
            let has_words = situation.facts[index].says.is_some() || facts.is_empty();
            situation.facts.splice(index + usize::from(has_words)..index + 1, facts);
        }
        Ok(())
    }
}
