//! Storing what our workflows on Temporal report of themselves.

use std::sync::Arc;

use model::{
    machine::{Decision, Payload, Record, Workflow},
    problem::ProblemKind,
    timeline::EntryKind,
};
use sources::temporal::Report;
use store::{Error, Flows, Result, Store, Workflows, Writer};

use crate::report::report_decision;

pub(super) struct Reports {
    flows: Arc<Flows>,
    workflows: Arc<Workflows>,
    writer: Arc<Writer>,
}

impl Reports {
    pub fn new(store: &Store) -> Self {
        Self { flows: store.flows.clone(), workflows: store.workflows.clone(), writer: store.writer.clone() }
    }

    /// Stores what is new in a report, as one write with its case, events and audit records.
    pub(super) async fn record_report(&self, report: &Report) -> Result<()> {
        loop {
            let mut stored = match self.workflows.load(report.id).await {
                // It ended, and has been removed since.
                Err(Error::Problem(problem)) if problem.kind == ProblemKind::NotFound => return Ok(()),
                stored => stored?,
            };
            let before = &stored.workflow;
            if report.state.serial <= before.state.serial || before.status().has_ended() {
                return Ok(());
            }
            let records: Vec<Record> = newer(&report.records, before.state.revision);
            let edits = before.payload.edits().iter().chain(records.iter().filter_map(|record| record.edit.as_ref()));
            let workflow = Workflow {
                id: report.id,
                flow: self.flows.version(&before.flow.name, report.version).await?,
                state: report.state.clone(),
                payload: Payload::new(before.payload.first().clone(), edits.cloned().collect()),
            };
            // A signal was audited when it was sent.
            let actions = records
                .iter()
                .filter(|record| !matches!(record.entry.kind, EntryKind::Signal | EntryKind::ContrarySignal));
            let audit: Vec<_> = actions.filter_map(|record| stored.audit_of_action(&record.entry)).collect();
            let decision =
                Decision { workflow, records, request: None, emits: newer(&report.emits, before.state.revision) };
            Arc::make_mut(&mut stored.header).version = report.version;
            let mut write = self.writer.prepare(&stored, &decision)?.audited(audit);
            write.wake_at = None;
            if self.writer.write(Arc::new(write)).await? {
                report_decision(&stored, &decision);
                return Ok(());
            }
        }
    }
}

fn newer<T: Clone>(items: &[(u32, T)], known: u32) -> Vec<T> {
    items.iter().filter(|(revision, _)| *revision > known).map(|(_, item)| item.clone()).collect()
}
