//! Steps that wait for a signal. The store keeps one that comes early, and gives it once its step is waiting.

use super::{Edit, Progress, Turn, Workflow};
use crate::{
    json::Json,
    time::Time,
    timeline::{Detail, EntryKind},
};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Signal {
    pub name: String,
    pub actor: String,
    pub body: Json,
}

impl Workflow {
    /// The signal that would move it on now, and until when it may come.
    pub fn awaited(&self) -> Option<(&str, Time)> {
        let call = self.current().filter(|_| self.state.stop.is_none())?;
        let Progress::Waiting(until) = call.progress else { return None };
        Some((&self.step(call).wait.as_ref()?.signal, until))
    }

    /// Time spent waiting for a signal does not make a workflow late, and while it waits it has no such time.
    pub fn late_at(&self, started_at: Time) -> Option<Time> {
        let waits = self.state.calls.iter().filter(|call| self.step(call).wait.is_some());
        let waited: chrono::TimeDelta = waits.filter_map(|call| Some(call.ended_at? - call.started_at?)).sum();
        self.awaited().is_none().then(|| self.flow.escalate_after.after(started_at) + waited)
    }
}

impl Turn<'_> {
    pub(super) fn take_signal(&mut self, Signal { name, actor, body }: Signal) {
        if self.workflow.awaited().is_none_or(|(awaited, _)| awaited != name) {
            return;
        }
        self.record(EntryKind::Signal, Detail::default()).entry.actor = Some(actor);
        if body.object().is_some_and(|fields| !fields.is_empty()) {
            self.edit(Edit::Merged(body));
        }
        self.end_call(Progress::Done);
        self.go_on();
    }
}
