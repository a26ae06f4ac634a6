//! What a workflow's page takes from its ancestors and its branches.

use model::{
    flow::Kind,
    machine::{Stage, Workflow},
    privacy::Private,
    view::{Situation, Surroundings},
};
use store::{Result, Stored};
use uuid::Uuid;

use super::WorkflowViews;

/// The most branches whose own sentences join one plain answer.
const TOLD_BRANCHES: usize = 20;

impl WorkflowViews {
    /// What is private in a workflow. A branch inherits that from each of its ancestors.
    pub(super) async fn private_of(&self, stored: &Stored) -> Result<Private> {
        let mut private = Private { patterns: stored.fields.private.clone(), inherited: Vec::new() };
        let Some(branch) = stored.workflow.state.branch.as_ref().filter(|_| !private.patterns.is_empty()) else {
            return Ok(private);
        };
        let mut line: Vec<Workflow> = Vec::new();
        for &ancestor in &branch.ancestors {
            line.push(self.workflows.load(ancestor).await?.workflow);
        }
        line.push(stored.workflow.clone());
        for pair in line.windows(2) {
            private = private.handed_down(&pair[0], &pair[1]);
        }
        Ok(private)
    }

    /// The private values that people's fixes have put into a workflow's branches. A note on it may quote them.
    pub(super) async fn values_fixed_in_branches(&self, workflow: &Workflow) -> Result<Vec<String>> {
        let mut values = Vec::new();
        if workflow.has_family() {
            let query = sqlx::query_scalar(
                r#"select distinct id from branches join timeline on workflow_id = id where root_id = $1 and payload_edit like '{"fixed%'"#,
            );
            let ids: Vec<Uuid> = query.persistent(false).bind(workflow.root().0).fetch_all(&self.pool).await?;
            for branch in self.workflows.load_many(&ids).await? {
                values.extend(self.private_of(&branch).await?.values_in(&branch.workflow.payload));
            }
        }
        Ok(values)
    }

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
