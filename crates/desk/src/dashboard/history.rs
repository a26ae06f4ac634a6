//! Cases, open or closed, by when something happened to them.

use model::{
    access::{Caller, Right},
    machine::Cause,
    text::storable,
    time::Time,
    view::{HistoryFilter, Page, PastCase},
};
use sqlx::{AssertSqlSafe, Postgres, postgres::PgArguments, query::QueryScalar};
use store::Result;
use uuid::Uuid;

use super::Figures;

const PAGE: usize = 100;

#[derive(sqlx::FromRow)]
struct Row {
    id: i64,
    workflow_id: Option<Uuid>,
    version: Option<i32>,
    message_id: Option<String>,
    cause_id: String,
    cause: Option<String>,
    owner: Option<String>,
    team: Option<String>,
    opened_at: Time,
    taken_at: Option<Time>,
    closed_at: Option<Time>,
}

impl Figures {
    /// A page of the cases that pass the filter, newest first.
    pub async fn case_history(&self, caller: &Caller, filter: &HistoryFilter) -> Result<Page<PastCase>> {
        caller.require(Right::Read)?;
        let ids = matching("id", "and id < $4 order by id desc limit $5", filter);
        let ids = ids.bind(filter.after.unwrap_or(i64::MAX)).bind(PAGE as i64 + 1).fetch_all(&self.pool).await?;
        let Page { items, next, is_cut } = Page::cut(ids, PAGE, i64::to_string);
        Ok(Page { items: self.past_cases(&items).await?, next, is_cut })
    }

    /// How many cases all the pages of that history hold.
    pub async fn count_past_cases(&self, caller: &Caller, filter: &HistoryFilter) -> Result<i64> {
        caller.require(Right::Read)?;
        Ok(matching("count(*)", "", filter).fetch_one(&self.pool).await?)
    }

    pub(super) async fn past_cases(&self, ids: &[i64]) -> Result<Vec<PastCase>> {
        let query = sqlx::query_as(
            "select c.*, w.version from cases c left join workflows w on w.id = workflow_id where c.id = any($1) order by c.id desc",
        );
        let rows: Vec<Row> = query.bind(ids).fetch_all(&self.pool).await?;
        let workflows =
            self.search.summaries_of(&rows.iter().filter_map(|row| row.workflow_id).collect::<Vec<_>>()).await?;
        let mut cases = Vec::new();
        for Row {
            id,
            workflow_id,
            version,
            message_id,
            cause_id,
            cause,
            owner,
            team,
            opened_at,
            taken_at,
            closed_at,
        } in rows
        {
            let cause: Option<Cause> =
                cause.as_deref().filter(|_| message_id.is_none()).map(serde_json::from_str).transpose()?;
            let step_title = match cause.as_ref().zip(version) {
                Some((cause, version)) => self.flows.version(&cause.flow, version).await?.title_of(&cause.step),
                None => None,
            };
            let workflow = workflow_id.and_then(|id| workflows.get(&id).cloned());
            cases.push(PastCase {
                id,
                workflow,
                message_id,
                cause_id,
                cause,
                step_title,
                owner,
                team,
                opened_at,
                taken_at,
                closed_at,
            });
        }
        Ok(cases)
    }
}

/// Selects `what` of the cases that pass the filter, which takes `$1` to `$3`.
fn matching(what: &str, rest: &str, filter: &HistoryFilter) -> QueryScalar<'static, Postgres, i64, PgArguments> {
    let event = filter.event.unwrap_or_default();
    let query = sqlx::query_scalar(AssertSqlSafe(format!(
        "select {what} from cases where {event}_at >= coalesce($1, '-infinity') and {event}_at < coalesce($2, 'infinity')
             and ($3::text is null or cause_id = $3) {rest}"
    )));
    query.bind(filter.since).bind(filter.until).bind(filter.cause.as_deref().map(storable))
}
