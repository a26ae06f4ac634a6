//! One workflow as it was read, and who runs it.

use std::sync::Arc;

use config::Config;
use model::{
    access::Caller,
    action::{Action, WhyNot},
    ids::{EVENTS_SOURCE, OWN_SOURCE},
    machine::{Entry, Workflow},
    search::Fields,
    time::Time,
    view::Header,
};
use uuid::Uuid;

use crate::{NewRecord, Result, Trace};

/// A workflow as the database has it.
#[derive(Clone)]
pub struct Stored {
    pub workflow: Workflow,
    pub header: Arc<Header>,
    pub runner: Runner,
    pub fields: Arc<Fields>,
    pub trace: Trace,
    /// The caller's [trace context](Trace::context).
    pub traceparent: Option<Arc<str>>,
    /// Grows with each change to the row. A write holds only if the row still has the fence that was read. It is zero
    /// before the first write.
    pub fence: i64,
    /// The lease of the node that has a call in flight.
    pub owner: Option<Uuid>,
    /// An action is waiting for the call in flight to end.
    pub is_wanted: bool,
    pub late_at: Option<Time>,
    /// The entries that are not yet in the timeline's table.
    pub recent: String,
}

/// What takes a workflow from step to step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runner {
    /// Our coordinator.
    Coordinator,
    /// Our worker on Temporal, for a flow that names an `engine`.
    Hosted,
    /// A team's code, on its saga table. `is_fenced` says that it notices a row that was changed under it.
    Table { is_writable: bool, is_fenced: bool },
    /// A team's code on Temporal. Its source may be missing from this node's configuration.
    Execution { is_configured: bool, is_writable: bool },
    /// Nothing does: services answer one another's events.
    Choreography,
}

impl Runner {
    /// The runner of a workflow of this source.
    pub fn of(config: &Config, source: &str, workflow: &Workflow) -> Self {
        let is_configured = config.temporal.contains_key(source);
        match source {
            OWN_SOURCE if workflow.flow.engine.is_some() => Self::Hosted,
            OWN_SOURCE => Self::Coordinator,
            EVENTS_SOURCE => Self::Choreography,
            _ if workflow.tracked().is_some() => {
                Self::Execution { is_configured, is_writable: config.is_writable(source) }
            }
            _ => {
                let origin = workflow.state.seen.as_ref().and_then(|seen| seen.origin.as_deref());
                let table = origin.map_or(&workflow.flow.name, |origin| &origin.table);
                let source = config.sources.get(source);
                let is_ours_to_write = |it: &config::Sagas| it.flow == *table && it.layout.is_none();
                Self::Table {
                    is_writable: source.is_some_and(|it| it.writable && it.sagas.iter().any(is_ours_to_write)),
                    is_fenced: source.is_some_and(|it| it.fenced),
                }
            }
        }
    }

    /// Whether it is on Temporal, so that what we have stored may be behind.
    pub fn is_on_temporal(self) -> bool {
        matches!(self, Self::Hosted | Self::Execution { .. })
    }
}

impl Stored {
    /// A workflow that has never been written. `traceparent` is the caller's [trace context](Trace::context).
    pub fn new(
        config: &Config,
        workflow: Workflow,
        header: Header,
        fields: Arc<Fields>,
        traceparent: Option<String>,
    ) -> Self {
        Self {
            runner: Runner::of(config, &header.source, &workflow),
            trace: Trace::new(traceparent.as_deref(), workflow.id),
            traceparent: traceparent.map(Into::into),
            header: Arc::new(header),
            workflow,
            fields,
            fence: 0,
            owner: None,
            is_wanted: false,
            late_at: None,
            recent: String::new(),
        }
    }

    /// Whether it has never been written.
    pub fn is_new(&self) -> bool {
        self.fence == 0
    }

    /// Whether an action applies to the workflow, wherever it runs.
    pub fn allows(&self, action: Action) -> Result<(), WhyNot> {
        let workflow = &self.workflow;
        match (self.runner, workflow.tracked()) {
            (Runner::Coordinator | Runner::Hosted, _) => workflow.allows(action),
            _ if workflow.status().has_ended() => Err(WhyNot::Ended),
            (Runner::Table { is_writable: true, is_fenced }, _) => workflow.row_allows(action, is_fenced),
            // Resolving changes nothing on Temporal, and is the only way that a terminated workflow leaves the queue.
            (Runner::Execution { is_configured: true, is_writable }, Some(tracked))
                if is_writable || action == Action::Resolve =>
            {
                workflow.execution_allows(tracked, action)
            }
            _ => Err(WhyNot::OnlyWatched),
        }
    }

    /// An audit record of something that the caller does to this workflow.
    pub fn audit_record(&self, caller: &Caller, action: &'static str) -> NewRecord {
        NewRecord::new(caller, action, self.subject()).workflow(self.workflow.id)
    }

    /// The audit record of a timeline entry, if a person's action made it.
    pub fn audit_of_action(&self, entry: &Entry) -> Option<NewRecord> {
        let mut detail = entry.detail.clone();
        let reason = detail.reason.take()?;
        let record = NewRecord::by(entry.actor.clone()?, entry.kind.into(), self.subject());
        Some(record.workflow(self.workflow.id).reason(reason).detail(detail))
    }

    fn subject(&self) -> String {
        format!("{} {}", self.workflow.flow.name, self.header.key)
    }
}
