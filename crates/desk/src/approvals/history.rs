//! A workflow's requests for approval and their ends, read from the audit.

use model::{
    action::Action,
    ids::WorkflowId,
    json::Change,
    machine::Entry,
    time::{Span, Time},
    view::{ApprovalEvent, ApprovalRecord},
};
use serde::Deserialize;
use store::{ACTION_TIMEOUT, Result, parse_word};
use strum::VariantArray;

use super::Approvals;

const SHOWN: i64 = 200;

#[derive(sqlx::FromRow)]
struct Row {
    at: Time,
    action: String,
    actor: String,
    made_by: Option<String>,
    reason: Option<String>,
    detail: String,
}

#[derive(Deserialize)]
struct Detail {
    action: Option<Action>,
    #[serde(default)]
    changes: Vec<Change>,
}

impl Approvals {
    /// The latest, oldest first.
    pub(crate) async fn approval_history(&self, id: WorkflowId, timeline: &[Entry]) -> Result<Vec<ApprovalRecord>> {
        let events: Vec<&str> = ApprovalEvent::VARIANTS.iter().map(Into::into).collect();
        let query =
            sqlx::query_as("select * from audit where workflow_id = $1 and action = any($2) order by id desc limit $3");
        let rows: Vec<Row> = query.bind(id.0).bind(events).bind(SHOWN).fetch_all(&self.pool).await?;
        let record = |Row { at, action: event, actor, made_by, reason, detail }| {
            let Detail { action, changes } = serde_json::from_str(&detail)?;
            Ok(ApprovalRecord { at, event: parse_word(&event)?, actor, made_by, action, reason, changes })
        };
        let mut records: Vec<ApprovalRecord> = rows.into_iter().rev().map(record).collect::<Result<_>>()?;

        // A node that died between an approval and its action left no record of the failure.
        let approved = records.iter().filter(|record| record.event == ApprovalEvent::Approve).count();
        let failures = [ApprovalEvent::ApprovedNotDone, ApprovalEvent::ApprovedUnconfirmed];
        let failed = records.iter().filter(|record| failures.contains(&record.event)).count();
        let carried_out = timeline.iter().filter(|entry| entry.detail.approved_by.is_some()).count();
        let is_overdue = |last: &&ApprovalRecord| {
            last.event == ApprovalEvent::Approve && Span::from(ACTION_TIMEOUT * 2).after(last.at) < self.clock.now()
        };
        if let Some(last) = records.last().filter(is_overdue).filter(|_| approved > failed + carried_out) {
            records.push(ApprovalRecord { event: ApprovalEvent::ApprovedNotDone, reason: None, ..last.clone() });
        }
        Ok(records)
    }
}
