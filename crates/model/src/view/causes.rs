//! Causes as their pages and the API show them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{CauseHistory, Novelty, Period};
use crate::{machine::Cause, money::Totals, text::Text};

/// A cause, with what it holds up now and what it has done before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CauseSummary {
    /// The `cause_id` of its rows in the queue. A compensation with no failure has `cancelled`, `lapsed` or `unexplained`.
    pub id: String,
    pub cause: Option<Cause>,
    pub step_title: Option<Text>,
    pub runbook: Option<String>,
    pub novelty: Option<Novelty>,
    /// How many rows of the queue have it now, snoozed ones too.
    pub queued: i64,
    /// Their amounts.
    pub at_stake: Totals,
    /// The amounts of all the workflows that it has compensated.
    pub lost: Totals,
    /// Null until it has opened a case or compensated a workflow.
    pub history: Option<CauseHistory>,
}

/// One cause in full.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CauseDetail {
    #[serde(flatten)]
    pub summary: CauseSummary,
    pub period: Period,
    pub zone: String,
    pub buckets: Vec<CauseBucket>,
    /// The latest, oldest first.
    pub notes: Vec<CauseNote>,
    pub rules: Vec<CauseRule>,
}

/// A rule that retries a cause, and what it has done about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CauseRule {
    pub name: String,
    pub at_most: u16,
    pub per_second: u16,
    /// For a rule that waits for a recovery, whether the service answered its latest call well.
    pub service_answers: Option<bool>,
    pub retries: i64,
    pub last_at: Option<DateTime<Utc>>,
    /// How many workflows are still stuck after all the tries that it has for them.
    pub given_up: i64,
}

/// What a cause did in one slice of a period.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CauseBucket {
    pub since: DateTime<Utc>,
    pub until: DateTime<Utc>,
    /// The cases that opened in it.
    pub cases: i64,
    /// The workflows that started in it, and were compensated.
    pub compensated: i64,
}

/// What a person has written about a cause, for whoever meets it next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CauseNote {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub author: String,
    /// It may name any customer, so it is hidden from those who may not read private values.
    pub text: String,
    /// The caller wrote it, or is an admin.
    pub may_remove: bool,
}

/// The calls that a service has answered well since it last failed one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Recovery {
    /// To within ten seconds.
    pub since: DateTime<Utc>,
    pub calls: i64,
}

/// Which page of the causes to list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct CausesFilter {
    /// The `next` of the page before.
    pub after: Option<String>,
}

/// The period of one cause's chart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct CauseFilter {
    /// By default the shortest that goes back to when it was first seen.
    #[param(inline)]
    pub period: Option<Period>,
    /// The time zone that hours and days are cut in, such as Asia/Seoul. UTC by default.
    pub zone: Option<String>,
    /// A time in the period's last bucket; now by default.
    pub until: Option<DateTime<Utc>>,
}
