//! One workflow in full.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{BranchView, Case, Tally};
use crate::{
    action::{Action, WhyNot},
    flow::{Condition, Kind, OnDeadline, Op},
    ids::WorkflowId,
    json::{Change, Json, Path},
    machine::{Cause, Entry, Failure, Stop},
    status::Status,
    text::Text,
};

/// What is stored about a workflow beside its state.
#[derive(Clone, Debug)]
pub struct Header {
    pub source: String,
    pub version: i32,
    pub key: String,
    pub started_at: DateTime<Utc>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Workflow)]
pub struct WorkflowView {
    pub id: WorkflowId,
    pub source: String,
    pub flow: String,
    pub version: i32,
    pub key: String,
    pub status: Status,
    /// The current step's name; null once the workflow has ended.
    pub step: Option<String>,
    pub revision: u32,
    pub started_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
    pub payload: Json,
    pub steps: Vec<StepView>,
    /// The branches of its steps that have begun. Each lists its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<BranchView>,
    /// The workflow that this one is a branch of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<WorkflowId>,
    pub timeline: Vec<Entry>,
    /// The actions open to the caller now.
    pub actions: Vec<Action>,
    /// What the workflow page explains. Only `GET /workflows/{id}` has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub situation: Option<Situation>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Step)]
pub struct StepView {
    pub name: String,
    pub state: StepState,
    /// Tries of the step's latest call: its undo, once that has begun.
    pub tries: u32,
    pub started_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
    pub last_error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum StepState {
    Pending,
    Running,
    Failing,
    /// Given up with no effect.
    Failed,
    /// It may have had its effect.
    InDoubt,
    Done,
    /// Tried or prepared, and not yet confirmed.
    Held,
    /// Held for longer than its `hold_for`, so its service may have let it go.
    Lapsed,
    Skipped,
    /// For a signal, or for the answer to a call that its service has taken.
    Waiting,
    Undoing,
    Undone,
    /// It has no effect now: it never had one, or that was undone. Which of the two is not known.
    Cleared,
}

// What the workflow page explains: where the workflow stands, why, and what can be done about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Situation {
    pub title: Text,
    /// The same, if the flow has one besides its name.
    pub flow_title: Option<Text>,
    pub standing: super::Standing,
    /// What each step means for the customer now.
    pub facts: Vec<Fact>,
    /// The calls begun, in order, then the steps not reached.
    pub calls: Vec<CallView>,
    /// Where the current call is in `calls`.
    pub current: Option<usize>,
    pub cause: Option<Cause>,
    /// The `cause` of `GET /cases` that finds the others that it holds up, if there are any.
    pub shared_cause: Option<String>,
    /// Its amount, links and related workflows. A service's token gets none of them.
    #[serde(default)]
    pub context: super::Context,
    /// The flow's words for the refusal that holds the workflow up or turned it back.
    pub refusal: Option<Text>,
    /// What the flow lets a customer be told of it.
    pub refusal_for_customer: Option<Text>,
    /// Who paused it and why, while that pause lasts.
    pub pause: Option<super::Note>,
    pub stop: Option<Stop>,
    pub next_try_at: Option<DateTime<Utc>>,
    pub fix_by: Option<DateTime<Utc>>,
    /// Until when the signal or the answer that it is waiting for may come.
    pub wait_until: Option<DateTime<Utc>>,
    /// Signals that have come, and that their steps have not yet taken.
    pub signals: Vec<String>,
    /// The flow's current version, if the workflow is on another and can move there.
    pub movable_to: Option<i32>,
    pub on_deadline: OnDeadline,
    /// The current step or this branch is optional, so at its deadline the workflow goes on without it, whatever `on_deadline` says.
    pub is_optional: bool,
    /// What compensating would do from here, in order.
    pub undo_plan: Vec<UndoPlan>,
    /// What `mark_done` must supply.
    pub values_to_supply: Vec<Path>,
    pub unavailable: Vec<Unavailable>,
    /// The actions that would wait for a second person.
    pub needs_approval: Vec<Action>,
    /// The payload values that a fix can change only with a second person. `$` stands for all.
    pub guarded: Vec<Path>,
    /// What the steps whose effects stand have sent.
    pub used: Vec<Used>,
    /// It is cancelled, and turns back once its call has ended or its pause is lifted.
    pub is_cancelling: bool,
    /// The action that is waiting for one, or that lapsed while it waited.
    pub approval: Option<super::Approval>,
    /// Each request for approval and its end, oldest first.
    pub requests: Vec<super::ApprovalRecord>,
    pub late_at: Option<DateTime<Utc>>,
    /// The open case, or else the latest.
    pub case: Option<Case>,
    /// For a workflow that something else runs, what else was seen of it.
    pub watch: Option<Watch>,
    pub notes: Vec<super::Note>,
    /// The `private` fields that are hidden from the caller.
    pub masked: Vec<Path>,
    /// Temporal did not answer, so this is what was last known.
    pub is_out_of_date: bool,
    /// When its personal data was erased.
    pub erased_at: Option<DateTime<Utc>>,
    /// For a branch: its name, as in its parent's `branches`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The branch, at any depth, whose call holds it up. `fix_by` is then that branch's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_up_by: Option<WorkflowId>,
    /// It is a branch that is done, and waits for the rest of the workflow.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_resting: bool,
    /// It is a branch that makes no call for now, because the whole workflow is paused or stuck.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_told_to_wait: bool,
}

// What one step means for the customer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Fact {
    pub kind: Kind,
    /// When its hold lapses.
    pub held_until: Option<DateTime<Utc>>,
    pub title: Text,
    /// What is known of its effect. `undoing` is an undo in doubt, and `failed` a check or a wait that came to nothing.
    pub state: StepState,
    pub says: Option<Text>,
    /// The effect stands or may stand, and closing the workflow would leave it so.
    pub outstanding: bool,
    /// Set while only some of the step's branches are done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tally: Option<Tally>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Call)]
pub struct CallView {
    pub step: String,
    pub step_title: Text,
    /// The call's own title, such as "Refund the payment".
    pub title: Option<Text>,
    pub op: Op,
    pub kind: Kind,
    pub state: CallState,
    pub irreversible: bool,
    /// The condition under which its step runs.
    pub when: Option<Condition>,
    pub in_doubt: bool,
    /// Its service has taken it, and the answer is still to come. Until then it is `in_doubt` too.
    pub is_pending: bool,
    pub polls: u32,
    pub tries: u32,
    pub started_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
    pub service: String,
    /// The method, service and path.
    pub request: String,
    /// The beginning of the request's body.
    pub body: Option<String>,
    pub key: Option<Uuid>,
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum CallState {
    Pending,
    Running,
    Failing,
    Stopped,
    Waiting,
    Skipped,
    Done,
    DoneByHand,
    GivenUp,
    /// A watched row does not say whether the call was made.
    Unknown,
}

/// The payload values that a finished step sent. A later fix does not reach it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Used {
    pub step_title: Text,
    pub paths: Vec<Path>,
    /// Those that a fix has changed since: `before` is what the step sent.
    pub changes: Vec<Change>,
}

// One undo that compensating would make.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UndoPlan {
    pub kind: Kind,
    pub step_title: Text,
    pub title: Option<Text>,
    pub by_hand: bool,
}

// An action that does not apply to the workflow, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Unavailable {
    pub action: Action,
    pub why: WhyNot,
}

// What else was seen of a workflow that something else runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Watch {
    /// `started_at` is when it was first seen, since its source keeps no time.
    pub first_seen: bool,
    /// What the source says, where its mapping cannot place that.
    pub as_is: Option<String>,
    /// What its table does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub untold: Option<crate::machine::Untold>,
    pub is_deleted: bool,
    pub temporal: Option<TemporalRun>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TemporalRun {
    pub id: String,
    pub run: String,
    /// Why `retry` takes no patch. One that does is sent as a signal, and needs no activity to be pending.
    pub why_no_fix: Option<WhyNot>,
}

/// How the last look at a saga table, a choreography or a Temporal namespace went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WatchHealth {
    pub source: String,
    pub flow: String,
    pub looked_at: Option<DateTime<Utc>>,
    pub down: Option<String>,
    /// What is not being watched or cannot be acted on, and the remedy.
    pub unfit: Option<String>,
    /// Such as the index that the table needs.
    pub advice: Option<String>,
}

impl WorkflowView {
    /// Whether an action on it is waiting for a second person, and has not lapsed.
    pub fn awaits_approval(&self) -> bool {
        self.situation.as_ref().and_then(|situation| situation.approval.as_ref()).is_some_and(|asked| !asked.has_lapsed)
    }
}
