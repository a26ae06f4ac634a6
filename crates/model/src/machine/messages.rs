//! Calls that are messages. Each goes into our outbox in the commit that records it, so it is never in doubt for want
//! of a reply.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Call, Progress, Stop, Turn, fill};
use crate::{
    flow::{CallSpec, Op, Target},
    json::Json,
    machine::{Detail, EntryKind},
};

/// A message to put in the outbox. Temporal stores it in histories: add fields with defaults, and rename nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Emit {
    pub topic: String,
    /// The one for `events` by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sink: Option<String>,
    pub step: String,
    /// The call's idempotency key, which is the message's id too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Uuid>,
    /// For an undo or a confirm, the key of its step's run.
    pub forward_key: Option<Uuid>,
    pub payload: Json,
}

impl Turn<'_> {
    /// Makes a try of `call`, which becomes the current one.
    pub(super) fn emit_call(&mut self, mut call: Call, spec: &CallSpec) {
        let Target::Message { topic, sink } = &spec.target else { return };
        let payload = self.workflow.payload_of(&call);
        let payload = match fill(spec, &payload) {
            Ok(filled) => filled.body.unwrap_or_else(|| payload.whole()),
            Err(missing) => return self.stop(Stop::Needs(missing)),
        };
        self.emits.push(Emit {
            topic: topic.clone(),
            sink: sink.clone(),
            step: self.workflow.step(&call).name.clone(),
            key: Some(self.workflow.key_of(&call)),
            forward_key: self.workflow.forward_of(&call).map(|forward| self.workflow.key_of(forward)),
            payload,
        });
        call.tries += 1;
        call.started_at.get_or_insert(self.world.now);
        let kind = if call.op == Op::Undo { EntryKind::Undone } else { EntryKind::Done };
        *self.call() = call;
        if spec.pending.is_some() {
            self.record(EntryKind::Pending, Detail::default());
            self.call().in_doubt = true;
            self.begin_pending();
        } else {
            self.record(kind, Detail::default());
            self.bound_locks();
            self.finish_with(None);
        }
    }

    /// Finishes the current confirm, if it is only a topic.
    pub(super) fn emit_confirm(&mut self) {
        let call = self.call().clone();
        let (step, forward) = (self.workflow.step(&call), self.workflow.forward_of(&call));
        let Some((topic, forward)) = step.emits().zip(forward) else { return };
        self.emits.push(Emit {
            topic: topic.to_owned(),
            sink: None,
            step: step.name.clone(),
            key: None,
            forward_key: Some(self.workflow.key_of(forward)),
            payload: self.workflow.payload_of(&call).whole(),
        });
        self.record(EntryKind::Done, Detail::default());
        self.end_call(Progress::Done);
        self.go_on();
    }
}
