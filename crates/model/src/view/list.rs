//! Lists and their filters.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{ids::WorkflowId, machine::Cause, money::Money, status::Status, text::Text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `after` for the next page; null on the last.
    pub next: Option<String>,
    /// Set on a search that matched too many by their beginning or ending: some of those are on no page.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

impl<T> From<Vec<T>> for Page<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, next: None, is_cut: false }
    }
}

impl<T> Page<T> {
    /// A page from a query that asked for one row more than `limit`.
    pub fn cut(mut items: Vec<T>, limit: usize, cursor: impl Fn(&T) -> String) -> Self {
        let has_more = items.len() > limit;
        items.truncate(limit);
        Self { next: items.last().filter(|_| has_more).map(cursor), items, is_cut: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WorkflowFilter {
    /// A key or a `search` field, its beginning, an ending of four characters or more, or a workflow's id.
    pub q: Option<String>,
    pub status: Option<Status>,
    pub flow: Option<String>,
    pub source: Option<String>,
    /// Open, and at the step of this name or with a branch at it.
    pub step: Option<String>,
    /// With `flow`: among those that its page takes a step's figures from, the ones that ran the step of this name.
    pub ran: Option<String>,
    /// The same, where that step had a failure.
    pub failed: Option<String>,
    /// Compensated, or being compensated, by the cause with this id.
    pub compensated_by: Option<String>,
    /// Started at or after this time.
    pub since: Option<DateTime<Utc>>,
    /// Started before this time.
    pub until: Option<DateTime<Utc>>,
    /// The `next` of the page before.
    pub after: Option<WorkflowId>,
    /// 50 by default, 200 at most.
    pub limit: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkflowSummary {
    pub id: WorkflowId,
    pub source: String,
    pub flow: String,
    /// 0 for a workflow that something else runs.
    pub version: i32,
    pub title: Text,
    pub key: String,
    pub status: Status,
    pub step: Option<String>,
    pub step_title: Option<Text>,
    pub cause: Option<Cause>,
    /// Null if it has none, or a private one.
    pub amount: Option<Money>,
    pub started_at: DateTime<Utc>,
    /// `started_at` is when it was first seen, since its source keeps no time.
    pub first_seen: bool,
    pub ended_at: Option<DateTime<Utc>>,
}

/// What a list can be narrowed by.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facets {
    pub counts: Vec<(Status, i64)>,
    /// Counting stopped here, so a count this high means as many or more.
    pub cap: i64,
    pub flows: Vec<String>,
    pub sources: Vec<String>,
}
