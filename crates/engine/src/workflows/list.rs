//! Searching and listing workflows.

use model::{
    access::{Caller, Right},
    ids::{OWN_SOURCE, WorkflowId},
    search,
    status::Status,
    time::Time,
    view::{COUNT_CAP, Facets, Page, WorkflowFilter, WorkflowSummary},
};
use sqlx::QueryBuilder;
use strum::VariantArray;
use uuid::Uuid;

use super::search::{Matching, Search};
use crate::{Engine, Result, error::stored};

const SUMMARIES: &str =
    "select w.id, w.source, w.flow, w.version, w.key, w.status, w.started_at, w.first_seen, w.ended_at, o.step,
           coalesce(o.cause, (select raised_for from cases where workflow_id = w.id and closed_at is null)) as cause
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
}

impl Engine {
    /// Newest first.
    pub async fn workflows(&self, caller: &Caller, filter: &WorkflowFilter) -> Result<Page<WorkflowSummary>> {
        caller.require(Right::Read)?;
        self.read_through(filter.q.as_deref().unwrap_or_default()).await;
        let limit = usize::from(filter.limit.unwrap_or(50).clamp(1, 200));
        Ok(Page::cut(self.summaries(filter, Matching::Beginning, limit + 1).await?, limit, |last| last.id.to_string()))
    }

    /// The workflow that a typed value means: the only one that has the whole value, or else the only one that has a
    /// value beginning so. Order 104 opens though there is an order 1042.
    pub async fn only_match(&self, caller: &Caller, typed: &str) -> Result<Option<WorkflowId>> {
        caller.require(Right::Read)?;
        self.read_through(typed).await;
        let filter = WorkflowFilter { q: Some(typed.to_owned()), ..WorkflowFilter::default() };
        for matching in [Matching::Whole, Matching::Beginning].into_iter().filter(|_| !search::term(typed).is_empty()) {
            match self.summaries(&filter, matching, 2).await?.as_slice() {
                [] => {}
                [only] => return Ok(Some(only.id)),
                _ => break,
            }
        }
        Ok(None)
    }

    /// How many workflows of each status pass the rest of the filter.
    pub async fn facets(&self, caller: &Caller, filter: &WorkflowFilter) -> Result<Facets> {
        caller.require(Right::Read)?;
        let (mut counts, flows) = (Vec::new(), self.flow_names().await?);
        for &status in Status::VARIANTS {
            let mut query = QueryBuilder::new("select count(*) from (select from workflows w");
            let filter = WorkflowFilter { status: Some(status), after: None, ..filter.clone() };
            Search { filter: &filter, matching: Matching::Beginning, flows: &flows, limit: COUNT_CAP as usize }
                .push(&mut query);
            query.push(format_args!(" limit {COUNT_CAP}) as counted"));
            counts.push((status, query.build_query_scalar().persistent(false).fetch_one(&self.pool).await?));
        }
        let watched = self.config.watched_flows().into_iter().map(|(source, _)| source);
        let sources: std::collections::BTreeSet<&str> = watched.chain([OWN_SOURCE]).collect();
        Ok(Facets { counts, flows, sources: sources.into_iter().map(str::to_owned).collect() })
    }

    async fn summaries(
        &self,
        filter: &WorkflowFilter,
        matching: Matching,
        limit: usize,
    ) -> Result<Vec<WorkflowSummary>> {
        let mut query = QueryBuilder::new(SUMMARIES);
        Search { filter, matching, flows: &self.flow_names().await?, limit }.push(&mut query);
        query.push(" order by w.id desc limit ").push_bind(limit as i64);
        let mut summaries = Vec::new();
        for row in query.build_query_as::<SummaryRow>().persistent(false).fetch_all(&self.pool).await? {
            summaries.push(self.summary(row).await?);
        }
        Ok(summaries)
    }

    pub(crate) async fn summaries_of(&self, ids: &[Uuid]) -> Result<std::collections::HashMap<Uuid, WorkflowSummary>> {
        let mut query = QueryBuilder::new(SUMMARIES);
        query.push(" where w.id = any(").push_bind(ids).push(")");
        let mut summaries = std::collections::HashMap::new();
        for row in query.build_query_as::<SummaryRow>().fetch_all(&self.pool).await? {
            summaries.insert(row.id, self.summary(row).await?);
        }
        Ok(summaries)
    }

    async fn summary(&self, row: SummaryRow) -> Result<WorkflowSummary> {
        let flow = self.flow(&row.flow, row.version).await?;
        Ok(WorkflowSummary {
            id: WorkflowId(row.id),
            title: flow.title(),
            status: stored(&row.status)?,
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
