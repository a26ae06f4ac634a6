//! Cases, and the queue that lists them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::{IntoParams, ToSchema};

use super::{Episode, Novelty, Recovery, WorkflowSummary};
use crate::{
    action::Action, escalation::Handover, flow::OnDeadline, machine::Cause, money::Totals, text::Text, time::Span,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Case {
    pub id: i64,
    pub opened_at: DateTime<Utc>,
    pub closed_at: Option<DateTime<Utc>>,
    pub owner: Option<String>,
    /// Its owner has been disabled, so nobody is working on it and anyone may take it.
    pub owner_is_disabled: bool,
    pub taken_at: Option<DateTime<Utc>>,
    /// Null once the snooze is over.
    pub snoozed_until: Option<DateTime<Utc>>,
    /// Each team that the case reaches while it stays open, and when.
    pub escalation: Vec<Handover>,
    /// The actions open to the caller now.
    pub actions: Vec<CaseAction>,
}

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
pub enum CaseAction {
    /// Makes the caller the owner of a case that has none.
    Take,
    /// Gives up one's own case.
    Leave,
    Assign,
    /// Keeps it out of the queue for a time. Its escalation goes on.
    Snooze,
    Wake,
    /// For a case that a person raised, or one about an ended or a watched workflow. Any other closes by itself.
    Close,
}

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CaseRequest {
    pub action: CaseAction,
    /// `take`, `leave` and `wake` need none.
    #[serde(default)]
    pub reason: String,
    /// For `assign`: a user who may act.
    pub to: Option<String>,
    /// For `snooze`: how long, up to 7d.
    #[serde(rename = "for")]
    #[schema(value_type = Option<String>, example = "2h")]
    pub span: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Note {
    pub at: DateTime<Utc>,
    pub author: String,
    pub text: String,
    /// It was written to escalate the workflow by hand.
    pub is_escalation: bool,
}

/// What people have said of a workflow that others must know before they act on it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Handling {
    /// Who paused it and why, while that pause lasts.
    pub pause: Option<Note>,
    /// The note with which a person raised its open case.
    pub note: Option<Note>,
    /// What is waiting for approval.
    pub request: Option<Asked>,
}

/// Who has asked for approval of which action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Asked {
    pub actor: String,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ParkedMessage {
    pub source: String,
    pub id: String,
    pub topic: String,
    pub key: String,
    pub waiting_behind: i64,
}

/// One that is neither committed nor rolled back, and holds its locks until it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PreparedTransaction {
    pub source: String,
    pub gid: String,
    pub prepared_at: DateTime<Utc>,
}

impl PreparedTransaction {
    /// The workflow that it belongs to, if its `gid` says. The participant's names end with the workflow's id.
    pub fn workflow(&self) -> Option<crate::ids::WorkflowId> {
        self.gid.strip_prefix("sagadesk:")?.split_once(':')?.1.parse().ok()
    }
}

/// A workflow, a parked message or a prepared transaction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct QueueRow {
    pub workflow: Option<WorkflowSummary>,
    pub message: Option<ParkedMessage>,
    pub transaction: Option<PreparedTransaction>,
    /// The id of its group.
    pub cause_id: String,
    /// Null for a workflow that is failing but not yet late.
    pub case: Option<Case>,
    pub late_at: Option<DateTime<Utc>>,
    pub fix_by: Option<DateTime<Utc>>,
    pub on_deadline: OnDeadline,
    /// The service whose pause has stopped the time to fix, or `*`. `fix_by` is then null.
    pub paused_service: Option<String>,
    pub handling: Handling,
    /// An action on it waits for a second person.
    pub awaits_approval: bool,
    /// Its workflow's source is not writable, so it cannot be retried or compensated from here.
    pub only_watched: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct CaseFilter {
    /// The id of one group.
    pub cause: Option<String>,
    /// A user's name, or `-` for cases that nobody has.
    pub owner: Option<String>,
    /// Cases that are with this team now, or with none for `-`.
    pub team: Option<String>,
    pub flow: Option<String>,
    pub source: Option<String>,
    /// Only cases, or only workflows that are not yet late.
    pub late: Option<bool>,
    pub snoozed: Option<bool>,
    /// Only workflows with an action that waits for approval, or only the others.
    pub approval: Option<bool>,
    /// The `next` of the page before.
    pub after: Option<String>,
}

impl CaseFilter {
    /// The value of `owner` or `team` that selects the cases that have none.
    pub const NOBODY: &str = "-";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CauseGroup {
    /// Names the group in a URL: a hash of the cause, `late`, `escalated`, or `parked-` or `prepared-` and a source.
    pub id: String,
    pub cause: Option<Cause>,
    pub step_title: Option<Text>,
    pub count: i64,
    pub at_stake: Totals,
    /// When the oldest of its cases opened. Null while none of its workflows is late.
    pub oldest: Option<DateTime<Utc>>,
    pub owners: Vec<String>,
    pub novelty: Option<Novelty>,
    pub runbook: Option<String>,
    /// The latest episode in which a case with this cause ended.
    pub last_time: Option<Episode>,
    /// Set if its service was failing, and has answered well since.
    pub recovery: Option<Recovery>,
    /// The most urgent of them.
    pub rows: Vec<QueueRow>,
}

// The work that waits for people: its counts, and its rows grouped by cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Queue {
    pub open_cases: i64,
    pub not_yet_late: i64,
    pub mine: i64,
    pub nobodys: i64,
    pub snoozed: i64,
    pub to_approve: i64,
    /// How many rows pass the filter, in the groups that are shown and any others.
    pub matching: i64,
    /// How many causes those rows have, and their amounts.
    pub causes: i64,
    pub at_stake: Totals,
    /// The team at the highest level that any of them has reached, and how many it has.
    pub highest: Option<(String, i64)>,
    pub groups: Vec<CauseGroup>,
}
