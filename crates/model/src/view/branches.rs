//! A workflow's branches, as its page and the API show them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    ids::WorkflowId,
    json::Json,
    machine::{Cause, Fan, Stage, Workflow},
    status::Status,
    text::Text,
};

/// An item that is longer than this is not quoted, since half of a private value could not be masked.
const ITEM_CHARS: usize = 60;

// One branch of a workflow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Branch)]
pub struct BranchView {
    /// It is read and acted on as any workflow is.
    pub id: WorkflowId,
    /// The step that it is a branch of.
    pub step: String,
    /// The name of its entry in a `parallel` or of its flow, or its step's name with its item's index.
    pub name: String,
    /// It is `running` until the whole workflow has decided, even when it is done.
    pub status: Status,
    /// It has been through its steps.
    pub is_done: bool,
    /// The title of its entry in a `parallel`, or of its flow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<Text>,
    /// Its item, or the first text in that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// The title of the step that `cause` names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_title: Option<Text>,
}

// How many of a step's branches have come to what.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub count: usize,
    /// Those that went through all of their steps, and whose undoing has not begun.
    pub done: usize,
}

impl Tally {
    pub(super) fn of(fan: &Fan) -> Self {
        let done = fan.numbers(Stage::is_done).count().saturating_sub(fan.partial);
        Self { count: fan.numbers(|stage| stage != Stage::Skipped).count(), done }
    }
}

fn quoted(item: &Json) -> Option<String> {
    let first = || item.object()?.iter().find(|(_, value)| value.as_str().starts_with('"'))?.1.scalar_text();
    item.scalar_text().or_else(first).filter(|text| text.chars().count() <= ITEM_CHARS)
}

impl Workflow {
    /// The branches that have begun, step by step, as they last told this workflow that they stood.
    pub fn branches(&self) -> Vec<BranchView> {
        let mut views = Vec::new();
        for (index, step) in self.flow.steps.iter().enumerate() {
            let Some((fan, fork)) = self.fan(index).zip(step.fork.as_ref()) else { continue };
            let items = self.items_of(index);
            views.extend(fan.numbers(Stage::has_begun).map(|number| {
                let stage = fan.stages[number];
                let trouble = fan.troubles.iter().find(|(_, numbers)| numbers.contains(&number)).map(|(it, _)| it);
                let status = match (stage, self.status(), trouble) {
                    (Stage::Undone, ..) => Status::Compensated,
                    (Stage::Completed, ..) | (_, Status::Completed, _) => Status::Completed,
                    (_, Status::Resolved, _) => Status::Resolved,
                    (.., Some(trouble)) if trouble.is_stuck => Status::Stuck,
                    (Stage::Stopping | Stage::Undoing, ..) => Status::Compensating,
                    (.., Some(_)) => Status::Blocked,
                    _ => Status::Running,
                };
                BranchView {
                    id: self.id.of_branch(index, number),
                    step: step.name.clone(),
                    name: fork.name_of(number),
                    status,
                    is_done: stage.is_done(),
                    title: items.is_empty().then(|| fork.arms[fork.arm_of(number)].flow.title()),
                    item: items.get(number).and_then(quoted),
                    step_title: trouble.and_then(|it| fork.arms[fork.arm_of(number)].flow.title_of(&it.cause.step)),
                    cause: trouble.map(|trouble| trouble.cause.clone()),
                }
            }));
        }
        views
    }

    /// The branch that holds it up, or else the one that turned it back.
    pub fn telling_branch(&self) -> Option<WorkflowId> {
        let troubled = self.current().zip(self.current_fan()).and_then(|(call, fan)| Some((call.step, fan.worst()?.1)));
        let failed = || self.state.calls.iter().find_map(|call| Some((call.step, call.fan.as_ref()?.failed?)));
        troubled.or_else(failed).map(|(step, number)| self.id.of_branch(step, number))
    }
}
