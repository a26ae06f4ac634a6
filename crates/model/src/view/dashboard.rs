//! What managers see: how things stand, and how they have gone.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::{IntoParams, ToSchema};

use super::WorkflowSummary;
use crate::{action::Action, machine::Cause, money::Totals, text::Text};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
pub enum Period {
    #[serde(rename = "1h")]
    #[strum(serialize = "1h")]
    Hour,
    #[default]
    #[serde(rename = "24h")]
    #[strum(serialize = "24h")]
    Day,
    #[serde(rename = "7d")]
    #[strum(serialize = "7d")]
    Week,
    #[serde(rename = "30d")]
    #[strum(serialize = "30d")]
    Month,
}

impl Period {
    /// The shortest period that is sure to show something of this age, or else the longest.
    pub fn reaching(age: chrono::TimeDelta) -> Self {
        match age.num_minutes() {
            ..55 => Self::Hour,
            55..1380 => Self::Day,
            1380..8580 => Self::Week,
            _ => Self::Month,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DashboardFilter {
    #[param(inline)]
    pub period: Option<Period>,
    /// The time zone that hours and days are cut in, such as Asia/Seoul. UTC by default.
    pub zone: Option<String>,
    /// A time in the period's last bucket; now by default.
    pub until: Option<DateTime<Utc>>,
    /// With `to`, in place of `period`: the first day, in `zone`.
    pub from: Option<NaiveDate>,
    /// The last day. The two may span 92 days.
    pub to: Option<NaiveDate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Dashboard {
    /// Null for a period that `from` and `to` gave.
    pub period: Option<Period>,
    pub zone: String,
    pub since: DateTime<Utc>,
    pub until: DateTime<Utc>,
    /// The open cases by the team that has them, highest level first.
    pub teams: Vec<Held>,
    /// The open cases by owner.
    pub owners: Vec<Held>,
    /// Actions that wait for a second person.
    pub to_approve: i64,
    /// The oldest of those.
    pub approvals: Vec<WaitingApproval>,
    /// The amounts of all that is in the queue now, snoozed or not.
    pub at_stake: Totals,
    /// Why the workflows that started in the period were compensated: the commonest causes.
    pub losses: Vec<Loss>,
    /// How many were compensated for any cause, and their amounts.
    pub compensated: i64,
    pub lost: Totals,
    pub buckets: Vec<Bucket>,
    /// The cases opened in as much of the period before as has passed of this one.
    pub opened_before: i64,
    pub time_to_take: Option<Spread>,
    pub time_to_resolve: Option<Spread>,
    pub causes: Vec<CauseCount>,
    pub flows: Vec<FlowFigures>,
}

// The open cases that one team or one owner has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Held {
    /// Null for the cases that no team, or nobody, has.
    pub name: Option<String>,
    /// The highest escalation level among them, from 1.
    pub level: i32,
    pub cases: i64,
    pub oldest: DateTime<Utc>,
}

// How many cases opened and closed in one slice of the period.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Bucket {
    pub since: DateTime<Utc>,
    pub until: DateTime<Utc>,
    pub opened: i64,
    pub closed: i64,
}

// The median and the 90th percentile of a time that cases took.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spread {
    pub cases: i64,
    pub median_seconds: f64,
    pub p90_seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CauseCount {
    pub id: String,
    pub cause: Option<Cause>,
    pub step_title: Option<Text>,
    pub cases: i64,
}

/// The workflows that started in the period, by how they have ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FlowFigures {
    pub flow: String,
    pub source: String,
    pub started: i64,
    pub completed: i64,
    pub compensated: i64,
    pub resolved: i64,
    /// Its open cases, whenever they began.
    pub late: i64,
    /// Null if none has completed whose time is known.
    pub took: Option<Durations>,
}

/// How long completed workflows took, as the round times within which half and nine in ten of them completed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Durations {
    pub half_within_ms: i64,
    pub nine_tenths_within_ms: i64,
}

/// The workflows that one cause has compensated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Loss {
    pub id: String,
    pub cause: Option<Cause>,
    pub step_title: Option<Text>,
    pub workflows: i64,
    pub amounts: Totals,
}

/// An action that waits for a second person, as a list shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WaitingApproval {
    pub workflow: WorkflowSummary,
    pub action: Action,
    pub asked_by: String,
    pub asked_at: DateTime<Utc>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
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
pub enum CaseEvent {
    #[default]
    Opened,
    Taken,
    Closed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct HistoryFilter {
    /// What happened between `since` and `until`.
    #[param(inline)]
    pub event: Option<CaseEvent>,
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
    pub cause: Option<String>,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    pub after: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PastCase {
    pub id: i64,
    pub workflow: Option<WorkflowSummary>,
    pub message_id: Option<String>,
    pub cause_id: String,
    /// The last that it had.
    pub cause: Option<Cause>,
    pub step_title: Option<Text>,
    pub owner: Option<String>,
    pub team: Option<String>,
    pub opened_at: DateTime<Utc>,
    pub taken_at: Option<DateTime<Utc>>,
    pub closed_at: Option<DateTime<Utc>>,
}
