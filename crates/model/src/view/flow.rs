//! A flow and its versions.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use utoipa::ToSchema;

use crate::{
    flow::{Arm, Condition, Flow, Kind, OnRefusal, Op, ReplyRule, When},
    json::Change,
    machine::Failure,
    text::Text,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Flow)]
pub struct FlowView {
    pub name: String,
    pub title: Text,
    /// The version that new workflows start on.
    pub current: i32,
    /// It takes no more starts.
    pub is_retired: bool,
    /// The version that `steps` and `failure_paths` describe.
    pub version: i32,
    pub steps: Vec<StepPlan>,
    pub failure_paths: usize,
    /// Newest first.
    pub versions: Vec<VersionView>,
    /// For each step that has any, by its name. Only the page of one flow has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub figures: Vec<StepFigures>,
}

// How one step is doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StepFigures {
    pub step: String,
    /// The open workflows that are at it now, or have a branch at it.
    pub open: i64,
    /// How often it was run by the latest workflows that have ended, and how many of those runs had a failure.
    pub runs: usize,
    pub failed: usize,
    /// The median time of those runs.
    pub usual_ms: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Version)]
pub struct VersionView {
    pub version: i32,
    pub created_at: DateTime<Utc>,
    /// Workflows that are still on it.
    pub open: i64,
    /// They can move to the current version.
    pub is_movable: bool,
    /// From the version before it. Steps are named, not numbered.
    pub changes: Vec<Change>,
}

// A step as its flow describes it, apart from any workflow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StepPlan {
    pub name: String,
    pub title: Text,
    pub kind: Kind,
    /// The path of the value that lets it run.
    pub when: Option<String>,
    /// The condition that lets it run, in place of such a path.
    pub only_if: Option<Condition>,
    pub optional: bool,
    pub hold_for: Option<String>,
    pub calls: Vec<CallPlan>,
    pub irreversible: bool,
    /// A refusal waits for a fix instead of undoing.
    pub fixes: bool,
    /// For a step that runs branches: the steps of each entry, of each item, or of its flow.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arms: Vec<ArmPlan>,
}

// The steps that a branch runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ArmPlan {
    pub name: String,
    pub title: Text,
    pub when: Option<String>,
    pub only_if: Option<Condition>,
    pub optional: bool,
    #[schema(no_recursion)]
    pub steps: Vec<StepPlan>,
}

// A call as its flow describes it, apart from any workflow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CallPlan {
    pub op: Op,
    pub title: Option<Text>,
    /// As the flow spells it.
    pub request: String,
    /// Its own rules, without its service's.
    pub replies: Vec<ReplyRule>,
    /// The poll, the signal and the time for an answer that comes later.
    pub poll: Option<String>,
    pub signal: Option<String>,
    pub within: Option<String>,
}

/// How one `check` of a dry run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CheckResult {
    pub step: String,
    pub passed: bool,
    /// Its `verdict` is `refused` for a business answer; anything else says nothing of the payload.
    pub failure: Option<Failure>,
    /// The flow's words for the refusal.
    pub says: Option<Text>,
}

impl Flow {
    /// The flow's steps and their calls, as pages and the API show them.
    pub fn plan(&self) -> Vec<StepPlan> {
        let flag = |when: &Option<When>| if let Some(When::Flag(path)) = when { Some(path.to_string()) } else { None };
        let arm_plan = |arm: &Arm| ArmPlan {
            name: arm.name.clone(),
            title: arm.flow.title(),
            when: flag(&arm.when),
            only_if: arm.when.as_ref().and_then(When::condition).cloned(),
            optional: arm.optional,
            steps: arm.flow.plan(),
        };
        let plan = |step: &crate::flow::Step| StepPlan {
            arms: step.arms().iter().map(arm_plan).collect(),
            name: step.name.clone(),
            title: step.title(),
            kind: step.kind,
            when: flag(&step.when),
            only_if: step.when.as_ref().and_then(When::condition).cloned(),
            optional: step.optional,
            hold_for: step.hold_for.map(|span| span.to_string()),
            calls: Op::VARIANTS
                .iter()
                .filter_map(|&op| {
                    Some(CallPlan {
                        op,
                        title: step.call(op).and_then(|call| call.title.clone()),
                        request: step.describe(op)?,
                        replies: step.replies(op).to_vec(),
                        poll: step.poll(op).map(|poll| poll.target.to_string()),
                        signal: step.signal(op).map(str::to_owned),
                        within: step.within(op).map(|span| span.to_string()),
                    })
                })
                .collect(),
            irreversible: step.is_irreversible(),
            fixes: step.on_refusal == OnRefusal::Fix,
        };
        self.steps.iter().map(plan).collect()
    }
}
