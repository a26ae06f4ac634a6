//! Brings stored search terms and causes up to date when a version of a flow changes its `search` or `private`.
//!
//! A pass goes through the workflows that are open or have had a case. If a searched field has become private it then
//! goes through all, since their terms would let support spell the value out.

use std::sync::Arc;

use model::{
    json::{Json, Path},
    machine::Cause,
    search,
};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Flows, Pool, Result, Stored, Workflows, causes::reword_cause};

const BATCH: i64 = 100;

#[derive(sqlx::FromRow)]
struct Pass {
    flow: String,
    indexed: Option<String>,
    after_id: Option<Uuid>,
    after_key: Option<String>,
}

/// The job that makes those passes.
pub struct Reindexer {
    pool: Pool,
    flows: Arc<Flows>,
    workflows: Arc<Workflows>,
}

impl Reindexer {
    pub fn new(pool: &Pool, flows: &Arc<Flows>, workflows: &Arc<Workflows>) -> Self {
        Self { pool: pool.clone(), flows: flows.clone(), workflows: workflows.clone() }
    }

    /// A condition that a flow is to be indexed again.
    pub const IS_DUE: &str = "exists (select from reindexing where due_at <= now())";

    /// Works for about a second, so that a long pass leaves the database to others in between.
    pub async fn reindex(&self) -> Result<()> {
        let began = std::time::Instant::now();
        while began.elapsed().as_secs() < 1 && self.reindex_batch().await? {}
        Ok(())
    }

    /// Returns whether there was anything to do.
    async fn reindex_batch(&self) -> Result<bool> {
        let is_due = sqlx::query_scalar(sqlx::AssertSqlSafe(format!("select {}", Self::IS_DUE)));
        let is_due: bool = is_due.fetch_one(&self.pool).await?;
        if !is_due {
            return Ok(false);
        }
        let mut tx = self.pool.begin().await?;
        let due = sqlx::query_as(
            "select * from reindexing where due_at <= now() order by due_at limit 1 for update skip locked",
        );
        let Some(mut pass): Option<Pass> = due.fetch_optional(&mut *tx).await? else { return Ok(false) };
        let (fields, exposing) = self.flows.read_fields(&pass.flow).await?;
        let wanted = serde_json::to_string(&(&fields, &exposing))?;
        let is_needed = pass.indexed.as_ref() != Some(&wanted);
        let batch = if is_needed { pass.next_batch(&mut tx, &exposing).await? } else { None };
        let Some(ids) = batch else {
            let finish =
                "update reindexing set indexed = $2, due_at = null, after_id = null, after_key = null where flow = $1";
            sqlx::query(finish).bind(&pass.flow).bind(wanted).execute(&mut *tx).await?;
            return Ok(tx.commit().await.map(|()| true)?);
        };

        // Keeps each from being erased between the reading of its payload and the writing of its terms.
        sqlx::query("select from workflows where id = any($1) for key share").bind(&ids).execute(&mut *tx).await?;
        for stored in self.workflows.load_many(&ids).await? {
            if stored.workflow.state.branch.is_none() {
                renew_terms(&mut tx, &stored, &fields).await?;
            }
            self.renew_causes(&stored).await?;
        }
        let advance =
            sqlx::query("update reindexing set after_id = $2, after_key = $3, due_at = now() where flow = $1");
        advance.bind(&pass.flow).bind(pass.after_id).bind(&pass.after_key).execute(&mut *tx).await?;
        Ok(tx.commit().await.map(|()| true)?)
    }

    /// Each is a statement of its own, so that no lock is held while another is waited for.
    async fn renew_causes(&self, Stored { workflow, fence, .. }: &Stored) -> Result<()> {
        let present = Cause::of(workflow).as_ref().map(serde_json::to_string).transpose()?;
        let renew = sqlx::query(
            "with renewed as (update open_workflows set cause = $3 where id = $1 and fence = $2 and cause <> $3 returning case_id)
             update cases set cause = $3 where id = (table renewed) and closed_at is null",
        );
        renew.bind(workflow.id.0).bind(fence).bind(&present).execute(&self.pool).await?;

        let past = sqlx::query_scalar("select distinct cause from cases where workflow_id = $1 and cause is not null");
        let past: Vec<String> = past.bind(workflow.id.0).fetch_all(&self.pool).await?;
        for stored in past.iter().filter(|stored| Some(*stored) != present.as_ref()) {
            let was: Cause = serde_json::from_str(stored)?;
            let mut cause = was.clone();
            cause.forget_values(&workflow.payload);
            if cause != was {
                let renew = sqlx::query("update cases set cause = $3 where workflow_id = $1 and cause = $2");
                let renewed = serde_json::to_string(&cause)?;
                renew.bind(workflow.id.0).bind(stored).bind(&renewed).execute(&self.pool).await?;
                reword_cause(&mut *self.pool.connections.acquire().await?, stored, &renewed).await?;
            }
        }
        Ok(())
    }
}

impl Pass {
    /// Moves the pass on, and gives the workflows that it has passed. Gives nothing at its end.
    async fn next_batch(&mut self, connection: &mut PgConnection, exposing: &[i32]) -> Result<Option<Vec<Uuid>>> {
        if self.after_key.is_none() {
            let next = sqlx::query_scalar(
                "(select id from open_workflows join workflows using (id) where flow = $1 and id > $2 order by id limit $3)
                 union (select distinct workflow_id from cases where flow = $1 and workflow_id > $2 order by 1 limit $3)
                 order by 1 limit $3",
            );
            let next = next.persistent(false).bind(&self.flow).bind(self.after_id.unwrap_or_default()).bind(BATCH);
            let ids: Vec<Uuid> = next.fetch_all(&mut *connection).await?;
            self.after_id = Some(ids.last().copied().unwrap_or(Uuid::max()));
            if !ids.is_empty() {
                return Ok(Some(ids));
            }
        }
        if exposing.is_empty() {
            return Ok(None);
        }
        let next = sqlx::query_as(
            "select id, key, version from workflows where flow = $1 and key > $2 order by key fetch first ($3) rows with ties",
        );
        let next = next.persistent(false).bind(&self.flow).bind(self.after_key.as_deref().unwrap_or_default());
        let rows: Vec<(Uuid, String, i32)> = next.bind(BATCH).fetch_all(connection).await?;
        let Some((_, last_key, _)) = rows.last() else { return Ok(None) };
        self.after_key = Some(last_key.clone());
        Ok(Some(rows.iter().filter(|(.., version)| exposing.contains(version)).map(|(id, ..)| *id).collect()))
    }
}

async fn renew_terms(connection: &mut PgConnection, stored: &Stored, fields: &search::Fields) -> Result<()> {
    let workflow = &stored.workflow;
    let of_payload = workflow.payload.history().flat_map(|values| fields.terms(&workflow.flow, values));
    let terms: Vec<String> = of_payload.chain([search::term(&stored.header.key)]).collect();
    let found = |values: &Json| -> Vec<(Path, Json)> {
        fields.private.iter().flat_map(|pattern| pattern.find(values)).collect()
    };
    let private = workflow.payload.history().flat_map(found).flat_map(|(_, value)| value.texts());
    let exposed: Vec<String> = private.map(|text| search::term(&text)).collect();
    let renew = sqlx::query(
        "with hidden as (delete from search_terms where workflow_id = $1 and term = any($3) and term <> all($2))
         insert into search_terms select distinct unnest($2::text[]), $1 on conflict do nothing",
    );
    renew.bind(workflow.id.0).bind(terms).bind(exposed).execute(connection).await?;
    Ok(())
}
