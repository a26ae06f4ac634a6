//! A decision as the rows that record it.

use std::sync::Arc;

use model::{
    flow::OnDeadline,
    json::Json,
    machine::{Decision, Emit},
    search,
    status::Status,
    time::Time,
    view::{Cause, Header},
};
use uuid::Uuid;

use super::Stored;
use crate::{Result, audit::NewRecord};

pub(crate) struct Write {
    pub id: Uuid,
    pub flow: String,
    pub header: Arc<Header>,
    /// The fence that was read.
    pub fence: i64,
    pub owner: Option<Uuid>,
    pub start: Option<Start>,
    pub status: Status,
    pub status_changed: bool,
    pub ended_at: Option<Time>,
    pub wake_at: Option<Time>,
    pub service: Option<String>,
    pub step: Option<String>,
    pub cause: Option<String>,
    pub fix_by: Option<Time>,
    pub will_undo: bool,
    pub state: String,
    pub revision: i32,
    pub entries: Vec<EntryRow>,
    pub terms: Vec<String>,
    pub emits: Vec<Emit>,
    /// `header` has a new version.
    pub is_moved: bool,
    /// Set when a wait begins or ends, which changes when the workflow is late.
    pub new_late_at: Option<Option<Time>>,
    pub audit: Vec<NewRecord>,
}

/// What only the first write has.
pub(crate) struct Start {
    pub payload: Json,
    pub traceparent: Option<Arc<str>>,
    pub late_at: Option<Time>,
}

pub(crate) struct EntryRow {
    pub at: Time,
    pub kind: &'static str,
    pub step: Option<String>,
    pub actor: Option<String>,
    pub detail: String,
    pub edit: Option<String>,
}

impl Write {
    pub fn new(before: &Stored, decision: &Decision, owner: Option<Uuid>, audit: Option<NewRecord>) -> Result<Self> {
        let (workflow, status) = (&decision.workflow, decision.workflow.status());
        let (due, call) = (workflow.due(), workflow.current());
        let entry_row = |model::machine::Record { entry, edit }: &model::machine::Record| {
            Ok(EntryRow {
                at: entry.at,
                kind: entry.kind.into(),
                step: entry.step.clone(),
                actor: entry.actor.clone(),
                detail: serde_json::to_string(&entry.detail)?,
                edit: edit.as_ref().map(serde_json::to_string).transpose()?,
            })
        };
        let late_at = workflow.late_at(before.header.started_at);
        Ok(Self {
            emits: decision.emits.clone(),
            is_moved: decision.records.iter().any(|record| record.entry.kind == model::timeline::EntryKind::Move),
            new_late_at: (late_at != before.workflow.late_at(before.header.started_at)).then_some(late_at),
            id: workflow.id.0,
            flow: workflow.flow.name.clone(),
            header: before.header.clone(),
            fence: before.fence,
            owner,
            start: before.is_new().then(|| Start {
                payload: workflow.payload.first().clone(),
                traceparent: before.traceparent.clone(),
                late_at,
            }),
            status,
            status_changed: status != before.workflow.status(),
            ended_at: decision.records.last().map(|record| record.entry.at).filter(|_| status.has_ended()),
            wake_at: due.as_ref().map(|due| due.at),
            service: due.map(|due| due.service.to_owned()),
            step: call.map(|call| workflow.step(call).name.clone()),
            cause: Cause::of(workflow).as_ref().map(serde_json::to_string).transpose()?,
            fix_by: workflow.fix_by(),
            will_undo: call.is_some_and(|call| workflow.on_deadline(call) == OnDeadline::Undo),
            state: serde_json::to_string(&workflow.state)?,
            revision: workflow.state.revision as i32,
            entries: decision.records.iter().map(entry_row).collect::<Result<_>>()?,
            terms: new_terms(before, decision),
            audit: audit.into_iter().collect(),
        })
    }

    /// Roughly what it adds to a statement.
    pub fn bytes(&self) -> usize {
        let entries = self.entries.iter().map(|entry| entry.detail.len() + entry.edit.as_ref().map_or(0, String::len));
        self.state.len() + self.start.as_ref().map_or(0, |start| start.payload.as_str().len()) + entries.sum::<usize>()
    }
}

/// A value that a fix replaced stays findable, since the customer may still quote it.
fn new_terms(before: &Stored, Decision { workflow, records, .. }: &Decision) -> Vec<String> {
    let terms_of = |payload: &Json| search::terms(&workflow.flow, payload);
    if before.is_new() {
        let mut terms = terms_of(workflow.payload.current());
        terms.insert(search::term(&before.header.key));
        return terms.into_iter().collect();
    }
    // An edit has the payload's shape, so the searchable values that it brings are at the same paths.
    records.iter().filter_map(|record| record.edit.as_ref()).flat_map(|edit| terms_of(edit.values())).collect()
}
