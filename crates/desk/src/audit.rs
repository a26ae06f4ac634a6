//! Reading the audit.

use std::collections::BTreeMap;

use model::{
    access::{Caller, Right},
    ids::WorkflowId,
    json::Json,
    text::storable,
    time::Time,
    view::{AuditFilter, AuditRecord, Page},
};
use store::{Pool, Result};
use strum::VariantArray;
use uuid::Uuid;
use words::Language;

const PAGE: usize = 100;

/// Of a search.
const WORDS: usize = 20;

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

/// The record of who did what, and why.
pub struct Audit {
    pub(crate) pool: Pool,
}

impl Audit {
    /// A page of the records that pass the filter, newest first.
    pub async fn list(&self, caller: &Caller, filter: &AuditFilter) -> Result<Page<AuditRecord>> {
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
