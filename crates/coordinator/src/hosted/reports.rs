//! Storing what our workflows on Temporal report of themselves.

use std::sync::Arc;

use model::{
    machine::{Decision, EntryKind, Payload, Record, Workflow},
    problem::ProblemKind,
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
                flow: self.flows.steps_of(&before.flow.name, report.version, &report.state).await?,
                state: report.state.clone(),
                payload: Payload::new(before.payload.first().clone(), edits.cloned().collect()),
            };
            // A signal was audited when it was sent.
            let actions = records
                .iter()
                .filter(|record| !matches!(record.entry.kind, EntryKind::Signal | EntryKind::ContrarySignal));
            let audit: Vec<_> = actions.filter_map(|record| stored.audit_of_action(&record.entry)).collect();
            let (emits, posts) =
                (newer(&report.emits, before.state.revision), newer(&report.posts, before.state.serial));
            let decision = Decision { workflow, records, request: None, emits, posts };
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

fn newer<N: PartialOrd, T: Clone>(items: &[(N, T)], known: N) -> Vec<T> {
    items.iter().filter(|(number, _)| *number > known).map(|(_, item)| item.clone()).collect()
}
