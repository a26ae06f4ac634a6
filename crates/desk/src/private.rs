//! The private values that a workflow shares with its ancestors and its branches.

use model::{machine::Workflow, privacy::Private};
use store::{Pool, Result, Stored, Workflows};
use uuid::Uuid;

/// What is private in a workflow. A branch inherits that from each of its ancestors.
pub(crate) async fn private_of(workflows: &Workflows, stored: &Stored) -> Result<Private> {
    let mut private = Private { patterns: stored.fields.private.clone(), inherited: Vec::new() };
    let Some(branch) = stored.workflow.state.branch.as_ref().filter(|_| !private.patterns.is_empty()) else {
        return Ok(private);
    };
    let mut line: Vec<Workflow> = Vec::new();
    for &ancestor in &branch.ancestors {
        line.push(workflows.load(ancestor).await?.workflow);
    }
    line.push(stored.workflow.clone());
    for pair in line.windows(2) {
        private = private.handed_down(&pair[0], &pair[1]);
    }
    Ok(private)
}

/// The private values that people's fixes have put into a workflow's branches. A note on it may quote them.
pub(crate) async fn values_fixed_in_branches(
    pool: &Pool,
    workflows: &Workflows,
    workflow: &Workflow,
) -> Result<Vec<String>> {
    let mut values = Vec::new();
    if workflow.has_family() {
        let query = sqlx::query_scalar(
            r#"select distinct id from branches join timeline on workflow_id = id where root_id = $1 and payload_edit like '{"fixed%'"#,
        );
        let ids: Vec<Uuid> = query.persistent(false).bind(workflow.root().0).fetch_all(pool).await?;
        for branch in workflows.load_many(&ids).await? {
            values.extend(private_of(workflows, &branch).await?.values_in(&branch.workflow.payload));
        }
    }
    Ok(values)
}
