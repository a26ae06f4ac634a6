//! Steps that wait for a signal. The store keeps one that comes early, and gives it once its step is waiting.

use super::{Op, Phase, Progress, Turn, Workflow};
use crate::{
    json::Json,
    status::Status,
    time::Time,
    timeline::{Detail, EntryKind},
};

/// A named message to a workflow, for the step that waits for it.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Signal {
    pub name: String,
    pub actor: String,
    pub body: Json,
    /// Why a member of staff sent it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Workflow {
    /// The signal that would move it on now, and until when it may come.
    pub fn awaited(&self) -> Option<(&str, Time)> {
        let call = self.current().filter(|_| self.state.stop.is_none())?;
        let Progress::Waiting(until) = call.progress else { return None };
        Some((&self.step(call).wait.as_ref()?.signal, until))
    }

    /// Whether a signal for this step has come in vain: the workflow will not reach the wait, or has given it up.
    pub fn has_no_use_for_signal(&self, step: usize) -> bool {
        let is_off = matches!(self.state.phase, Phase::Undoing | Phase::Ended(Status::Compensated | Status::Resolved));
        let was_taken = self.state.call(step, Op::Run).is_some_and(|call| call.progress == Progress::Done);
        (is_off || self.state.is_cancelled) && !was_taken
    }

    /// When the workflow becomes late, or `None` while it waits for a signal.
    /// Time spent waiting for one does not count.
    pub fn late_at(&self, started_at: Time) -> Option<Time> {
        let waits = self.state.calls.iter().filter(|call| self.step(call).wait.is_some());
        let waited: chrono::TimeDelta = waits.filter_map(|call| Some(call.ended_at? - call.started_at?)).sum();
        self.awaited().is_none().then(|| self.flow.escalate_after.after(started_at) + waited)
    }
}

impl Turn<'_> {
    pub(super) fn take_signal(&mut self, Signal { name, actor, body, reason }: Signal) {
        if self.workflow.awaited().is_none_or(|(awaited, _)| awaited != name) {
            return;
        }
        self.record(EntryKind::Signal, Detail { reason, ..Detail::default() }).entry.actor = Some(actor);
        self.finish_with(Some(&body));
    }
}
