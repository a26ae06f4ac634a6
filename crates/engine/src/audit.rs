//! Who did what, and why. A record is written in the transaction of the change that it describes.

use model::{
    access::{Caller, Right},
    ids::WorkflowId,
    json::Json,
    text::storable,
    time::Time,
    timeline::Entry,
    view::{AuditFilter, AuditRecord, Page},
};
use serde::Serialize;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Engine, Result, database::Pool, workflows::Stored};

const PAGE: usize = 100;

#[derive(Clone, Debug)]
pub(crate) struct NewRecord {
    actor: String,
    action: &'static str,
    subject: String,
    workflow: Option<Uuid>,
    reason: Option<String>,
    detail: Json,
}

impl NewRecord {
    pub fn new(caller: &Caller, action: &'static str, subject: String) -> Self {
        let detail = Json::of(&serde_json::json!({}));
        Self { actor: caller.name.clone(), action, subject, workflow: None, reason: None, detail }
    }

    /// The record of an entry that a person's action made.
    pub fn of_action(stored: &Stored, entry: &Entry) -> Option<Self> {
        let (action, mut detail) = (entry.kind.into(), entry.detail.clone());
        let (actor, reason) = (entry.actor.clone()?, Some(detail.reason.take()?));
        Some(Self {
            actor,
            action,
            subject: stored.subject(),
            workflow: Some(stored.workflow.id.0),
            reason,
            detail: Json::of(&detail),
        })
    }

    pub fn workflow(self, id: WorkflowId) -> Self {
        Self { workflow: Some(id.0), ..self }
    }

    pub fn reason(self, reason: Option<String>) -> Self {
        Self { reason, ..self }
    }

    pub fn detail(self, detail: impl Serialize) -> Self {
        Self { detail: Json::of(&detail), ..self }
    }

    /// For a record that stands alone.
    pub async fn commit(&self, pool: &Pool) -> Result<()> {
        let mut tx = pool.begin().await?;
        self.insert(&mut tx).await?;
        Ok(tx.commit().await?)
    }

    pub async fn insert(&self, connection: &mut PgConnection) -> Result<()> {
        sqlx::query(
            "insert into audit (actor, action, subject, workflow_id, reason, detail) values ($1, $2, $3, $4, $5, $6)",
        )
        .bind(&self.actor)
        .bind(self.action)
        .bind(&self.subject)
        .bind(self.workflow)
        .bind(&self.reason)
        .bind(self.detail.as_str())
        .execute(connection)
        .await?;
        Ok(())
    }
}

#[derive(sqlx::FromRow)]
struct Row {
    id: i64,
    at: Time,
    actor: String,
    action: String,
    subject: String,
    workflow_id: Option<Uuid>,
    reason: Option<String>,
    detail: String,
}

impl Engine {
    /// Newest first.
    pub async fn audit(&self, caller: &Caller, filter: &AuditFilter) -> Result<Page<AuditRecord>> {
        caller.require(Right::ReadAudit)?;
        let rows: Vec<Row> = sqlx::query_as(
            "select * from audit where ($1::uuid is null or workflow_id = $1) and id < $2
                 and ($4::text is null or action = $4) and (at < $5) is not true and (at >= $6) is not true
                 and ($7::text is null or strpos(lower(concat_ws(' ', actor, subject, reason)), lower($7)) > 0)
             order by id desc limit $3",
        )
        .bind(filter.workflow.map(|id| id.0))
        .bind(filter.after.unwrap_or(i64::MAX))
        .bind(PAGE as i64 + 1)
        .bind(filter.action.as_deref().map(storable))
        .bind(filter.since)
        .bind(filter.until)
        .bind(filter.q.as_deref().map(|typed| storable(typed.trim())))
        .fetch_all(&self.pool)
        .await?;
        let record = |Row { id, at, actor, action, subject, workflow_id, reason, detail }| {
            Ok(AuditRecord {
                id,
                at,
                actor,
                action,
                subject,
                workflow: workflow_id.map(WorkflowId),
                reason,
                detail: Json::parse(&detail)?,
            })
        };
        Ok(Page::cut(rows.into_iter().map(record).collect::<Result<_>>()?, PAGE, |record| record.id.to_string()))
    }
}
