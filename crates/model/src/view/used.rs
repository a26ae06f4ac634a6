//! Which payload values the finished steps sent, so that a fix cannot make the page claim that they sent others.

use super::Used;
use crate::{
    flow::Op,
    json::{Change, Json, Object, Path},
    machine::{Call, Progress, Snapshot, Workflow},
};

/// Of a step that sends the whole payload. The dialog of a fix shows no more.
const FIELDS: usize = 100;

impl Workflow {
    pub(super) fn used(&self) -> Vec<Used> {
        let stands = |call: &&Call| {
            call.op == Op::Run
                && call.progress == Progress::Done
                && !self.state.call(call.step, Op::Undo).is_some_and(Call::is_done)
        };
        let used = |call: &Call| {
            let (sends, sent) = (self.spec(call)?.sends(), self.payload_of(call));
            let paths = if sends.contains(&Path::default()) {
                sent.fields().take(FIELDS).map(|(name, _)| Path::member(name)).collect()
            } else {
                sends.clone()
            };
            let mut changes = self.fixed_since(call);
            changes.retain(|change| change.before.is_some() && sends.iter().any(|path| path.overlaps(&change.path)));
            Some(Used { step_title: self.step(call).title(), paths, changes })
        };
        self.state.calls.iter().filter(stands).filter(|_| !self.is_watched()).filter_map(used).collect()
    }

    /// How the fields that were fixed after a call differ from those that it was built from.
    fn fixed_since(&self, call: &Call) -> Vec<Change> {
        let edits = self.payload.edits().iter().enumerate().skip(call.basis);
        let fixes = edits.filter(|(index, edit)| edit.is_fix() && !call.fixes.contains(index));
        let names: Vec<&str> = fixes.flat_map(|(index, _)| self.payload.names_in(index)).collect();
        let only_those = |payload: Snapshot| -> Json {
            names.iter().filter_map(|name| Some((*name, payload.field(name)?))).collect::<Object>().into()
        };
        only_those(self.payload_of(call)).changes_to(&only_those(self.payload.now()))
    }
}
