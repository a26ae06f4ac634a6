//! Who did what, and why. A record is written in the transaction of the change that it describes.

use model::{access::Caller, ids::WorkflowId, json::Json};
use serde::Serialize;
use sqlx::{PgConnection, Postgres, Transaction};
use uuid::Uuid;

use crate::{Pool, Result};

/// An audit record that is not yet stored.
#[derive(Clone, Debug)]
pub struct NewRecord {
    actor: String,
    action: &'static str,
    subject: String,
    workflow: Option<Uuid>,
    reason: Option<String>,
    detail: Json,
}

impl NewRecord {
    /// `subject` is what the action is on, such as `order 1042`.
    pub fn new(caller: &Caller, action: &'static str, subject: String) -> Self {
        Self::by(caller.name.clone(), action, subject)
    }

    pub(crate) fn by(actor: String, action: &'static str, subject: String) -> Self {
        Self { actor, action, subject, workflow: None, reason: None, detail: Json::empty_object() }
    }

    /// Ties the record to a workflow.
    pub fn workflow(self, id: WorkflowId) -> Self {
        Self { workflow: Some(id.0), ..self }
    }

    /// Adds the reason that the person gave.
    pub fn reason(self, reason: impl Into<Option<String>>) -> Self {
        Self { reason: reason.into(), ..self }
    }

    /// Adds what else there is to say, as JSON.
    pub fn detail(self, detail: impl Serialize) -> Self {
        Self { detail: Json::of(&detail), ..self }
    }

    /// Stores a record that stands alone.
    pub async fn commit(&self, pool: &Pool) -> Result<()> {
        self.commit_with(pool.begin().await?).await
    }

    /// Stores the record and commits the transaction of the change that it describes.
    pub async fn commit_with(&self, mut tx: Transaction<'_, Postgres>) -> Result<()> {
        self.insert(&mut tx).await?;
        Ok(tx.commit().await?)
    }

    /// Audits `work` that cannot share our transaction, so that a crash between the two hides nothing. This record is
    /// the intent, and is committed first, with `tx`. Whatever record `result` makes of the outcome is committed after.
    pub async fn around<T>(
        &self,
        tx: Transaction<'_, Postgres>,
        pool: &Pool,
        work: impl Future<Output = Result<T>>,
        result: impl FnOnce(&Result<T>) -> Option<Self>,
    ) -> Result<T> {
        self.commit_with(tx).await?;
        let outcome = work.await;
        if let Some(record) = result(&outcome) {
            record.commit(pool).await?;
        }
        outcome
    }

    /// A token is known by its name, since an action that ran on Temporal comes back with nothing else.
    pub async fn insert(&self, connection: &mut PgConnection) -> Result<()> {
        sqlx::query(
            "insert into audit (actor, action, subject, workflow_id, reason, detail, made_by) values ($1, $2, $3, $4, $5, $6, (
                 select string_agg(distinct made_by, ' or ') from tokens
                 where $1 in (name, name || $7) and not exists (select from users where name = $1)))",
        )
        .bind(&self.actor)
        .bind(self.action)
        .bind(&self.subject)
        .bind(self.workflow)
        .bind(&self.reason)
        .bind(self.detail.as_str())
        .bind(Caller::TOKEN_MARK)
        .execute(connection)
        .await?;
        Ok(())
    }
}
