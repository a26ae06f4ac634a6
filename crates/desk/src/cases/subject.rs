//! What a case is about.

use model::{
    access::Caller,
    ids::WorkflowId,
    time::Time,
    view::{ParkedMessage, PreparedTransaction},
};
use sqlx::{FromRow, Row, postgres::PgRow};
use store::NewRecord;

/// The select list and the joins that give a case `c` its [`Subject`].
pub(super) const SUBJECT: &str = "
    c.workflow_id, w.source as workflow_source, w.flow, w.version, w.key, w.status = 'stuck' as is_stuck, w.ended_at,
    c.source, c.message_id, f.topic, f.key as message_key, f.waiting_behind, c.gid, t.prepared_at
    from cases c left join workflows w on w.id = c.workflow_id
    left join failed_messages f on (f.source, f.id) = (c.source, c.message_id)
    left join prepared_transactions t on (t.source, t.gid) = (c.source, c.gid)";

/// What a case is about. A case outlives its subject, and then has only its id.
#[derive(Clone)]
pub(super) enum Subject {
    Workflow { id: WorkflowId, workflow: Option<CaseWorkflow> },
    Message { source: String, id: String, parked: Option<ParkedMessage> },
    Transaction { source: String, gid: String, prepared: Option<PreparedTransaction> },
}

/// What a case needs to know of its workflow.
#[derive(Clone, FromRow)]
pub(super) struct CaseWorkflow {
    pub workflow_source: String,
    pub flow: String,
    pub version: i32,
    key: String,
    pub is_stuck: bool,
    pub ended_at: Option<Time>,
}

impl Subject {
    /// Its workflow, if it is one that is still kept.
    pub fn workflow(&self) -> Option<&CaseWorkflow> {
        if let Self::Workflow { workflow, .. } = self { workflow.as_ref() } else { None }
    }

    /// An audit record of something that the caller does to the case of this subject.
    pub fn audit_record(&self, caller: &Caller, action: &'static str, case: i64) -> NewRecord {
        let record = |subject: String| NewRecord::new(caller, action, subject);
        match self {
            Self::Workflow { id, workflow: Some(it) } => record(format!("{} {}", it.flow, it.key)).workflow(*id),
            Self::Workflow { id, workflow: None } => record(format!("case {case}")).workflow(*id),
            Self::Message { source, id, .. } => record(format!("message {source} {id}")),
            Self::Transaction { source, gid, .. } => record(format!("transaction {source} {gid}")),
        }
    }
}

impl FromRow<'_, PgRow> for Subject {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        if let Some(id) = row.try_get("workflow_id")? {
            let is_kept = row.try_get::<Option<&str>, _>("flow")?.is_some();
            let workflow = is_kept.then(|| CaseWorkflow::from_row(row)).transpose()?;
            return Ok(Self::Workflow { id: WorkflowId(id), workflow });
        }
        let source: String = row.try_get("source")?;
        if let Some(gid) = row.try_get::<Option<String>, _>("gid")? {
            let prepared_at: Option<Time> = row.try_get("prepared_at")?;
            let prepared = prepared_at.map(|prepared_at| PreparedTransaction {
                source: source.clone(),
                gid: gid.clone(),
                prepared_at,
            });
            return Ok(Self::Transaction { source, gid, prepared });
        }
        let id: String = row.try_get("message_id")?;
        let parked = match row.try_get("topic")? {
            Some(topic) => {
                let key = row.try_get("message_key")?;
                let waiting_behind = row.try_get("waiting_behind")?;
                Some(ParkedMessage { source: source.clone(), id: id.clone(), topic, key, waiting_behind })
            }
            None => None,
        };
        Ok(Self::Message { source, id, parked })
    }
}
