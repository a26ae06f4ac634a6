//! Metrics and log lines for committed decisions.

use model::{machine::Decision, status::Status};
use store::Stored;

/// Adds a committed decision to the metrics and the log.
pub(crate) fn report_decision(before: &Stored, Decision { workflow, .. }: &Decision) {
    let (flow, status) = (&workflow.flow.name, workflow.status());
    if workflow.state.branch.is_some() {
        return;
    }
    if before.is_new() {
        metrics::counter!("sagadesk_workflows_started_total", "flow" => flow.clone()).increment(1);
    }
    if status == before.workflow.status() && !before.is_new() {
        return;
    }
    if status.has_ended() {
        metrics::counter!("sagadesk_workflows_ended_total", "flow" => flow.clone(), "status" => <&str>::from(status))
            .increment(1);
    }
    let step = workflow.current().map(|call| workflow.step(call).name.as_str());
    match status {
        Status::Running | Status::Completed => tracing::debug!(flow, step, "{status}"),
        _ => tracing::info!(flow, step, reply = workflow.failure().and_then(|failure| failure.status), "{status}"),
    }
}
