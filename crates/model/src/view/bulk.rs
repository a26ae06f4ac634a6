//! One action on many workflows.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{CaseFilter, Handling, WorkflowSummary};
use crate::{
    action::{Action, WhyNot},
    flow::Op,
    ids::WorkflowId,
    machine::{Call, Phase, Progress, State, Workflow},
    problem::Problem,
    status::Status,
};

/// The default pace of a bulk action, in workflows a second.
pub const USUAL_PACE: u16 = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BulkRequest {
    /// `retry`, `compensate`, or `move` to the current version.
    pub action: Action,
    #[serde(default)]
    pub reason: String,
    /// The workflows, unless `filter` or `on_version` finds them.
    #[serde(default)]
    pub workflows: Vec<Chosen>,
    /// Rows of the queue, as `GET /cases` narrows them.
    pub filter: Option<CaseFilter>,
    /// The open workflows on one version of a flow.
    pub on_version: Option<OnVersion>,
    /// The `id` of a preview: exactly its workflows are acted on, at the revisions that it saw.
    pub preview: Option<Uuid>,
    /// Leaves out workflows that started later. The `at` of one's own preview stands for that preview.
    pub started_before: Option<DateTime<Utc>>,
    /// From 1 to 1,000; 10 by default.
    pub per_second: Option<u16>,
}

// One version of a flow, whose open workflows a bulk action is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OnVersion {
    pub flow: String,
    pub version: i32,
}

// A workflow that was chosen for a bulk action.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Chosen {
    pub id: WorkflowId,
    /// The revision that was looked at; by default the one that it has when the bulk action begins.
    pub revision: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BulkPreview {
    /// Send it as `preview`, within a day.
    pub id: Uuid,
    pub at: DateTime<Utc>,
    pub count: usize,
    /// How many of them are skipped because a person has paused them, or because they await approval.
    pub held_back: usize,
    /// The amounts of the rest.
    pub at_stake: crate::money::Totals,
    /// For each of `sample`, its case's owner and what people have said of it.
    #[schema(value_type = Vec<Vec<Object>>)]
    pub handling: Vec<(Option<String>, Handling)>,
    /// The first of them, each with why the action would skip it.
    #[schema(value_type = Vec<Vec<Object>>)]
    pub sample: Vec<(WorkflowSummary, Option<WhyNot>)>,
    /// The request's `workflows`, each with its revision.
    pub workflows: Vec<Chosen>,
}

// What a bulk action did with one workflow.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BulkResult {
    Done,
    /// It waits for a second person's approval.
    Asked,
    Skipped,
    Cancelled,
    Waiting,
}

/// What has come of an action that was carried out.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BulkOutcome {
    /// The retried call succeeded, the workflow was wholly undone, or it was moved.
    WentOn,
    FailedAgain,
    /// No answer yet, as while its service is paused.
    Pending,
}

/// The call that a workflow was at just before an action. This is a stored format.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tried {
    step: usize,
    op: Op,
    tries: u32,
}

impl Tried {
    /// The workflow's current call, and how many tries it has had so far.
    pub fn of(workflow: &Workflow) -> Self {
        let before_any = Self { step: 0, op: Op::Run, tries: 0 };
        workflow.current().map_or(before_any, |call| Self { step: call.step, op: call.op, tries: call.tries })
    }

    /// What has come of the action, given the workflow's state now.
    pub fn outcome(self, action: Action, now: &State) -> BulkOutcome {
        let call = now.call(self.step, self.op);
        let (has_succeeded, has_failed) = match action {
            Action::Compensate => (
                now.phase == Phase::Ended(Status::Compensated),
                now.calls.last().is_some_and(|last| last.op == Op::Undo && last.failure.is_some()),
            ),
            Action::Retry => {
                let answered = |call: &Call| call.tries.saturating_sub((call.progress == Progress::InFlight).into());
                let is_past = |call: &Call| call.is_done() || call.progress == Progress::Skipped;
                // A watched workflow that turns back keeps no trace of the call.
                let has_failed = call.is_none_or(|call| answered(call) > self.tries || !call.is_open());
                (call.is_some_and(is_past) || now.phase == Phase::Ended(Status::Completed), has_failed)
            }
            _ => (true, false),
        };
        if has_succeeded {
            BulkOutcome::WentOn
        } else if has_failed || now.stop.is_some() || matches!(now.phase, Phase::Ended(_)) {
            BulkOutcome::FailedAgain
        } else {
            BulkOutcome::Pending
        }
    }
}

// One action on many workflows, and how far it has got.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Bulk {
    pub id: i64,
    pub action: Action,
    pub reason: String,
    pub actor: String,
    pub per_second: i32,
    pub created_at: DateTime<Utc>,
    pub cancelled_by: Option<String>,
    pub ended_at: Option<DateTime<Utc>>,
    /// Those on which the action was carried out. The next three say what came of them.
    pub done: i64,
    pub went_on: i64,
    pub failed_again: i64,
    pub pending: i64,
    pub asked: i64,
    pub skipped: i64,
    pub cancelled: i64,
    pub waiting: i64,
    /// A page of the results. Lists leave it empty.
    pub items: Vec<BulkItem>,
    pub next: Option<String>,
}

impl Bulk {
    /// How many of its workflows have this result.
    pub fn count(&self, result: BulkResult) -> i64 {
        [self.done, self.asked, self.skipped, self.cancelled, self.waiting][result as usize]
    }

    /// How many of the workflows that it was carried out on have this outcome.
    pub fn count_of(&self, outcome: BulkOutcome) -> i64 {
        [self.went_on, self.failed_again, self.pending][outcome as usize]
    }

    /// How many workflows it covers in all.
    pub fn total(&self) -> i64 {
        BulkResult::VARIANTS.iter().map(|result| self.count(*result)).sum()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BulkItem {
    pub id: WorkflowId,
    /// As it is now. Null if there is no such workflow.
    pub workflow: Option<WorkflowSummary>,
    pub result: BulkResult,
    /// Set once it is `done`.
    pub outcome: Option<BulkOutcome>,
    /// Why it was skipped.
    #[schema(value_type = Option<Object>)]
    pub problem: Option<Problem>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct BulkFilter {
    #[param(inline)]
    pub result: Option<BulkResult>,
    #[param(inline)]
    pub outcome: Option<BulkOutcome>,
    /// The `next` of the page before.
    pub after: Option<WorkflowId>,
}
