//! Searching and listing workflows.

mod query;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use config::Config;
use model::{
    access::{Caller, Right},
    ids::{OWN_SOURCE, WorkflowId},
    problem::Problem,
    status::Status,
    text::{clip, storable},
    time::Time,
    view::{Facets, Page, WorkflowFilter, WorkflowSummary},
};
use sqlx::QueryBuilder;
use store::{Flows, Pool, Result, Runners, parse_word};
use strum::VariantArray;
use uuid::Uuid;

use self::query::{Conditions, Matches};
use crate::{Amounts, flows::latest_runs};

/// Counts stop here, so that they cost the same however many workflows there are.
const COUNT_CAP: usize = 10_000;
/// A search's matches are scattered over the table, so each one counted may be a read from the disk.
const SEARCH_COUNT_CAP: usize = 100;

const SUMMARIES: &str =
    "select w.id, w.source, w.flow, w.version, case when is_branch(w.id) then split_part(w.key, chr(10), 1) else w.key end as key, w.status, w.started_at, w.first_seen, case when not w.is_end_unknown then w.ended_at end as ended_at, o.step,
           w.amount::text, w.currency,
           coalesce(o.cause, (select coalesce(raised_for, case when failing_with is not null then cause end)
                              from cases where workflow_id = w.id and closed_at is null)) as cause
    from workflows w left join open_workflows o using (id)";

#[derive(sqlx::FromRow)]
struct SummaryRow {
    id: Uuid,
    source: String,
    flow: String,
    version: i32,
    key: String,
    status: String,
    started_at: Time,
    first_seen: bool,
    ended_at: Option<Time>,
    step: Option<String>,
    cause: Option<String>,
    amount: Option<String>,
    currency: Option<String>,
}

/// Finds and lists workflows.
pub struct Search {
    pub(crate) amounts: Arc<Amounts>,
    pub(crate) pool: Pool,
    pub(crate) config: Arc<Config>,
    pub(crate) flows: Arc<Flows>,
    pub(crate) runners: Arc<Runners>,
}

impl Search {
    /// The workflow of ours that has this flow and key.
    pub async fn find(&self, caller: &Caller, flow: &str, key: &str) -> Result<WorkflowId> {
        caller.require(Right::ReadWorkflows)?;
        caller.require_flow(flow)?;
        let query = sqlx::query_scalar(
            "select id from workflows where flow = $1 and key = $2 and source = $3 and not is_branch(id)",
        );
        let id = query.bind(storable(flow)).bind(storable(key)).bind(OWN_SOURCE).fetch_optional(&self.pool).await?;
        let missing =
            || Problem::not_found(format!("workflow of {:?} with the key {:?}", clip(flow, 80), clip(key, 80)));
        Ok(WorkflowId(id.ok_or_else(missing)?))
    }

    /// A page of the workflows that pass the filter, newest first.
    pub async fn list(&self, caller: &Caller, filter: &WorkflowFilter) -> Result<Page<WorkflowSummary>> {
        let matches = self.matches_for(caller, filter).await?;
        self.page_of(caller, filter, matches.as_ref()).await
    }

    /// The same, with how many workflows of each status pass the rest of the filter.
    pub async fn list_with_facets(
        &self,
        caller: &Caller,
        filter: &WorkflowFilter,
    ) -> Result<(Page<WorkflowSummary>, Facets)> {
        let matches = self.matches_for(caller, filter).await?;
        tokio::try_join!(self.page_of(caller, filter, matches.as_ref()), self.facets(caller, filter, matches.as_ref()))
    }

    /// The workflow that a typed value means: the only one that has the whole value, or else the only one that has a
    /// value beginning or ending so. Order 104 opens though there is an order 1042.
    pub async fn only_match(&self, caller: &Caller, typed: &str) -> Result<Option<WorkflowId>> {
        caller.require(Right::Read)?;
        let filter = WorkflowFilter { q: Some(typed.to_owned()), ..WorkflowFilter::default() };
        let Some(matches) = self.matches_for(caller, &filter).await? else { return Ok(None) };
        for ids in [matches.whole, matches.partial] {
            let first_two = sqlx::query_scalar("select id from workflows where id = any($1) limit 2");
            match first_two.persistent(false).bind(ids).fetch_all(&self.pool).await?.as_slice() {
                [] => {}
                [only] => return Ok(Some(WorkflowId(*only))),
                _ => break,
            }
        }
        Ok(None)
    }

    async fn matches_for(&self, caller: &Caller, filter: &WorkflowFilter) -> Result<Option<Matches>> {
        caller.require(Right::ReadWorkflows)?;
        self.runners.look_up(filter.q.as_deref().unwrap_or_default()).await;
        if filter.ran.is_none() && filter.failed.is_none() {
            return self.matches(filter.q.as_deref()).await;
        }
        let (Some(flow), None) = (&filter.flow, &filter.q) else {
            return Err(Problem::invalid("`ran` and `failed` need `flow`, and do not go with `q`.").into());
        };
        let runs = latest_runs(&self.pool, &self.flows, &storable(flow)).await?;
        let step = filter.failed.as_ref().or(filter.ran.as_ref());
        let wanted = runs.iter().filter(|run| Some(&run.step) == step && (run.has_failed || filter.failed.is_none()));
        Ok(Some(Matches::exactly(wanted.map(|run| run.workflow).collect())))
    }

    async fn facets(&self, caller: &Caller, filter: &WorkflowFilter, matches: Option<&Matches>) -> Result<Facets> {
        let cap = if matches.is_some() || filter.compensated_by.is_some() { SEARCH_COUNT_CAP } else { COUNT_CAP };
        // A short list of matches is read once. Otherwise each status is counted apart, up to the cap.
        let statuses: Vec<Option<Status>> = match matches {
            Some(matches) if matches.whole.len() + matches.partial.len() < cap => vec![None],
            _ => Status::VARIANTS.iter().copied().map(Some).collect(),
        };
        let mut found: HashMap<String, i64> = HashMap::new();
        for status in statuses {
            let mut query = QueryBuilder::new("select status, count(*) from (select w.status from workflows w");
            let filter = WorkflowFilter { status, after: None, ..filter.clone() };
            Conditions { filter: &filter, matches, flows: &caller.flows, limit: cap }.push(&mut query);
            query.push(format_args!(" limit {cap}) as counted group by status"));
            found.extend(query.build_query_as::<(String, i64)>().persistent(false).fetch_all(&self.pool).await?);
        }
        let count = |status: &Status| (*status, found.get(&status.to_string()).copied().unwrap_or(0));
        let counts = Status::VARIANTS.iter().map(count).collect();
        let watched = self.config.watched_flows().into_iter().map(|(source, _)| source);
        let sources: BTreeSet<&str> = watched.chain([OWN_SOURCE]).collect();
        Ok(Facets {
            counts,
            cap: cap as i64,
            flows: self.flows.names().await?,
            sources: sources.into_iter().map(str::to_owned).collect(),
        })
    }

    async fn page_of(
        &self,
        caller: &Caller,
        filter: &WorkflowFilter,
        matches: Option<&Matches>,
    ) -> Result<Page<WorkflowSummary>> {
        let limit = usize::from(filter.limit.unwrap_or(50).clamp(1, 200));
        let mut query = QueryBuilder::new(SUMMARIES);
        Conditions { filter, matches, flows: &caller.flows, limit: limit + 1 }.push(&mut query);
        query.push(" order by w.id desc limit ").push_bind(limit as i64 + 1);
        let mut summaries = Vec::new();
        for row in query.build_query_as::<SummaryRow>().persistent(false).fetch_all(&self.pool).await? {
            summaries.push(self.summary(row).await?);
        }
        let is_cut = matches.is_some_and(|matches| matches.is_cut);
        Ok(Page { is_cut, ..Page::cut(summaries, limit, |last| last.id.to_string()) })
    }

    pub(crate) async fn summaries_of(&self, ids: &[Uuid]) -> Result<HashMap<Uuid, WorkflowSummary>> {
        let mut query = QueryBuilder::new(SUMMARIES);
        query.push(" where w.id = any(").push_bind(ids).push(")");
        let mut summaries = HashMap::new();
        for row in query.build_query_as::<SummaryRow>().fetch_all(&self.pool).await? {
            summaries.insert(row.id, self.summary(row).await?);
        }
        Ok(summaries)
    }

    async fn summary(&self, row: SummaryRow) -> Result<WorkflowSummary> {
        let flow = self.flows.version(&row.flow, row.version).await?;
        Ok(WorkflowSummary {
            id: WorkflowId(row.id),
            title: flow.title(),
            amount: self.amounts.shown(&row.flow, row.amount.as_deref(), row.currency.as_deref()).await?,
            status: parse_word(&row.status)?,
            step_title: row.step.as_ref().and_then(|step| flow.title_of(step)),
            cause: row.cause.as_deref().map(serde_json::from_str).transpose()?,
            source: row.source,
            flow: row.flow,
            version: row.version.max(0),
            key: row.key,
            step: row.step,
            started_at: row.started_at,
            first_seen: row.first_seen,
            ended_at: row.ended_at,
        })
    }
}
