//! Who did what, and why. A record is written in the transaction of the change that it describes.

use std::collections::BTreeMap;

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
use strum::VariantArray;
use uuid::Uuid;
use words::Language;

use crate::{Engine, Result, database::Pool, workflows::Stored};

const PAGE: usize = 100;
/// Of a search.
const WORDS: usize = 20;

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

#[derive(sqlx::FromRow)]
struct Row {
    id: i64,
    at: Time,
    actor: String,
    made_by: Option<String>,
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
        let typed = storable(filter.q.as_deref().unwrap_or_default());
        let labels_of = |action: String| {
            let labels: Vec<String> = Language::VARIANTS.iter().map(|language| language.audit_label(&action)).collect();
            (action, labels.join(" "))
        };
        let labels: BTreeMap<String, String> = words::audit_actions().into_iter().map(labels_of).collect();
        let rows: Vec<Row> = sqlx::query_as(
            "select * from audit where ($1::uuid is null or workflow_id = $1) and id < $2
                 and ($4::text is null or action = $4) and (at < $5) is not true and (at >= $6) is not true
                 and not exists (select from unnest($7::text[]) as word where strpos(
                     lower(concat_ws(' ', actor, made_by, action, $8::jsonb ->> action, subject, reason, detail)), lower(word)) = 0)
             order by id desc limit $3",
        )
        .bind(filter.workflow.map(|id| id.0))
        .bind(filter.after.unwrap_or(i64::MAX))
        .bind(PAGE as i64 + 1)
        .bind(filter.action.as_deref().map(storable))
        .bind(filter.since)
        .bind(filter.until)
        .bind(typed.split_whitespace().take(WORDS).collect::<Vec<_>>())
        .bind(sqlx::types::Json(labels))
        .fetch_all(&self.pool)
        .await?;
        let record = |Row { id, at, actor, made_by, action, subject, workflow_id, reason, detail }| {
            Ok(AuditRecord {
                id,
                at,
                actor,
                made_by,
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
