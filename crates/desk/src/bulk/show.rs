//! The progress and results of bulk actions.

use model::{
    access::{Caller, Right},
    ids::WorkflowId,
    problem::Problem,
    view::{Bulk, BulkFilter, BulkItem, Page},
};
use sqlx::{Row, postgres::PgRow};
use store::{Result, parse_word};
use uuid::Uuid;

use super::BulkActions;

const PAGE: usize = 100;

/// A workflow, its result, why it was skipped and its outcome.
type ItemRow = (Uuid, String, Option<String>, Option<String>);

impl BulkActions {
    /// The latest twenty, newest first.
    pub async fn list(&self, caller: &Caller) -> Result<Vec<Bulk>> {
        self.bulk_summaries(caller, None).await
    }

    /// One bulk action, with a page of its items.
    pub async fn show(&self, caller: &Caller, id: i64, filter: &BulkFilter) -> Result<Bulk> {
        let bulk = self
            .bulk_summaries(caller, Some(id))
            .await?
            .pop()
            .ok_or_else(|| Problem::not_found(format!("bulk action {id}")))?;
        let query = sqlx::query_as(
            "select workflow_id, result, problem, outcome from bulk_items
             where bulk_id = $1 and ($5::text is null or outcome = $5) and ($2::text is null or result = $2) and ($3::uuid is null or workflow_id > $3) order by 1 limit $4",
        );
        let query = query.bind(id).bind(filter.result.map(<&str>::from)).bind(filter.after.map(|after| after.0));
        let query = query.bind(PAGE as i64 + 1).bind(filter.outcome.map(<&str>::from));
        let rows: Vec<ItemRow> = query.fetch_all(&self.pool).await?;
        let Page { items, next, .. } = Page::cut(rows, PAGE, |row| row.0.to_string());
        let mut workflows = self.search.summaries_of(&items.iter().map(|row| row.0).collect::<Vec<_>>()).await?;
        let item = |(id, result, problem, outcome): ItemRow| {
            let outcome = outcome.as_deref().map(parse_word).transpose()?;
            let problem = problem.as_deref().map(serde_json::from_str).transpose()?;
            Ok(BulkItem {
                id: WorkflowId(id),
                workflow: workflows.remove(&id),
                result: parse_word(&result)?,
                outcome,
                problem,
            })
        };
        Ok(Bulk { items: items.into_iter().map(item).collect::<Result<_>>()?, next, ..bulk })
    }

    async fn bulk_summaries(&self, caller: &Caller, id: Option<i64>) -> Result<Vec<Bulk>> {
        caller.require(Right::Act)?;
        let shown = sqlx::query_as(
            "select id, action from bulk_actions where $1::int8 is null or id = $1 order by id desc limit 20",
        );
        let shown: Vec<(i64, String)> = shown.bind(id).fetch_all(&self.pool).await?;
        for (bulk, action) in shown {
            self.update_outcomes(bulk, parse_word(&action)?).await?;
        }
        let query = sqlx::query(
            "select * from (select * from bulk_actions where $1::int8 is null or id = $1 order by id desc limit 20) b, lateral (
                 select count(*) filter (where result = 'done') as done, count(*) filter (where result = 'asked') as asked,
                        count(*) filter (where result = 'skipped') as skipped, count(*) filter (where result = 'waiting') as waiting,
                        count(*) filter (where result = 'cancelled') as cancelled,
                        count(*) filter (where outcome = 'went_on') as went_on, count(*) filter (where outcome = 'pending') as pending,
                        count(*) filter (where outcome = 'failed_again') as failed_again
                 from bulk_items where bulk_id = b.id) counts
             order by id desc",
        );
        query.bind(id).fetch_all(&self.pool).await?.iter().map(summary).collect()
    }
}

fn summary(row: &PgRow) -> Result<Bulk> {
    Ok(Bulk {
        action: parse_word(row.try_get("action")?)?,
        id: row.try_get("id")?,
        reason: row.try_get("reason")?,
        actor: row.try_get("actor")?,
        per_second: row.try_get("per_second")?,
        created_at: row.try_get("created_at")?,
        cancelled_by: row.try_get("cancelled_by")?,
        ended_at: row.try_get("ended_at")?,
        done: row.try_get("done")?,
        went_on: row.try_get("went_on")?,
        failed_again: row.try_get("failed_again")?,
        pending: row.try_get("pending")?,
        asked: row.try_get("asked")?,
        skipped: row.try_get("skipped")?,
        cancelled: row.try_get("cancelled")?,
        waiting: row.try_get("waiting")?,
        items: Vec::new(),
        next: None,
    })
}
