//! A decision as the rows that record it.

use std::sync::Arc;

use model::{
    flow::OnDeadline,
    json::Json,
    machine::{Decision, Emit, Record},
    search,
    status::Status,
    time::Time,
    view::{Cause, Header},
};
use uuid::Uuid;

use super::{Stored, recent};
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
    /// When it must be woken even if `service` has no room.
    pub lapses_at: Option<Time>,
    pub service: Option<String>,
    pub step: Option<String>,
    pub cause: Option<String>,
    pub fix_by: Option<Time>,
    pub will_undo: bool,
    pub state: String,
    pub revision: i32,
    pub recent: String,
    /// For the timeline's own table.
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
    pub revision: i32,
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
        let entry_row = |revision: u32, Record { entry, edit }: &Record| {
            Ok(EntryRow {
                revision: revision as i32,
                at: entry.at,
                kind: entry.kind.into(),
                step: entry.step.clone(),
                actor: entry.actor.clone(),
                detail: serde_json::to_string(&entry.detail)?,
                edit: edit.as_ref().map(serde_json::to_string).transpose()?,
            })
        };
        let revision = workflow.state.revision;
        let recent = recent::with(&before.recent, revision, &decision.records)?.filter(|_| !workflow.is_watched());
        let mut entries = Vec::new();
        if recent.is_none() {
            let earlier = recent::read(&before.recent)?;
            let all = earlier
                .iter()
                .map(|(of, record)| (*of, record))
                .chain(decision.records.iter().map(|record| (revision, record)));
            entries = all.map(|(of, record)| entry_row(of, record)).collect::<Result<_>>()?;
        }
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
            lapses_at: workflow.lapses_at().filter(|_| due.is_some() && workflow.flow.engine.is_none()),
            service: due.map(|due| due.service.to_owned()),
            step: call.map(|call| workflow.step(call).name.clone()),
            cause: Cause::of(workflow).as_ref().map(serde_json::to_string).transpose()?,
            fix_by: workflow.fix_by(),
            will_undo: call.is_some_and(|call| workflow.on_deadline(call) == OnDeadline::Undo),
            state: serde_json::to_string(&workflow.state)?,
            revision: workflow.state.revision as i32,
            recent: recent.unwrap_or_default(),
            entries,
            terms: new_terms(before, decision),
            audit: audit.into_iter().collect(),
        })
    }

    /// Whether it is only its workflow's own rows, unless that has a case.
    pub fn is_plain(&self) -> bool {
        let is_new_or_ends = self.start.is_some() || self.ended_at.is_some();
        self.entries.is_empty()
            && self.audit.is_empty()
            && self.emits.is_empty()
            && (self.start.is_some() || self.terms.is_empty())
            && (is_new_or_ends || (!self.status_changed && self.new_late_at.is_none()))
    }

    /// Roughly what it adds to a statement.
    pub fn bytes(&self) -> usize {
        let entries = self.entries.iter().map(|entry| entry.detail.len() + entry.edit.as_ref().map_or(0, String::len));
        self.state.len() + self.start.as_ref().map_or(0, |start| start.payload.as_str().len()) + entries.sum::<usize>()
    }
}

/// A value that a fix replaced stays findable, since the customer may still quote it.
fn new_terms(before: &Stored, Decision { workflow, records, .. }: &Decision) -> Vec<String> {
    let terms_of = |payload: &Json| before.fields.terms(&workflow.flow, payload);
    if before.is_new() {
        let mut terms = terms_of(workflow.payload.current());
        terms.insert(search::term(&before.header.key));
        return terms.into_iter().collect();
    }
    // An edit has the payload's shape, so the searchable values that it brings are at the same paths.
    records.iter().filter_map(|record| record.edit.as_ref()).flat_map(|edit| terms_of(edit.values())).collect()
}
