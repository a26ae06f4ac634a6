//! Which effect a signal or a poll's reply speaks of. A provider sends word of every attempt at an order to one address,
//! and word of an earlier attempt must not decide this one.

use super::{Call, Snapshot, Workflow};
use crate::{
    flow::Op,
    json::{Json, Path, Segment},
};

/// What an answer is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum About {
    /// The call under its current key.
    This,
    /// An effect that is not the call's.
    Another,
    /// It does not say, and the call has had other keys.
    Unclear,
}

impl Workflow {
    /// What an answer with this body is about. One that does not say is about the only key that the call has had.
    pub(super) fn about(&self, call: &Call, body: &Json) -> About {
        match self.names_call(call, body) {
            Some(true) => About::This,
            Some(false) => About::Another,
            None if call.key == 0 => About::This,
            None => About::Unclear,
        }
    }

    /// Whether the body names the call or something else: by the key at `sagadesk.key`, or by an id that the call has
    /// saved for its poll, undo or confirm. `None` if it names nothing.
    pub(super) fn names_call(&self, call: &Call, body: &Json) -> Option<bool> {
        let path = Path::member("sagadesk").then(Segment::Name("key".to_owned()));
        if let Some(key) = body.at(&path).and_then(|key| key.scalar_text()).filter(|_| call.tries > 0) {
            return Some(key == self.key_of(call).to_string());
        }
        let save = self.step(call).save(call.op).into_iter().flatten();
        let ids = save.filter_map(|(name, path)| Some((self.id_saved_as(call, name)?, path)));
        let compared = ids.filter_map(|(own, path)| {
            // An event may have an id of its own there, and ours further in.
            if body.texts().contains(&own) {
                return Some(true);
            }
            body.at(path)?.scalar_text().filter(|other| kind_of(other) == kind_of(&own)).map(|_| false)
        });
        compared.reduce(|one, other| one || other)
    }

    /// The value that the call itself has saved under this name, if later calls find its effect by that.
    fn id_saved_as(&self, call: &Call, name: &str) -> Option<String> {
        let is_saved = self.has_own(call, name) || (call.is_done() && !call.unanswered.iter().any(|it| it == name));
        let edits = if call.is_open() { self.payload.edits().len() } else { call.edits_after };
        let value =
            Snapshot { edits, ..self.payload.now() }.field(name).filter(|_| is_saved && self.is_handle(call, name));
        value?.scalar_text()
    }

    /// Whether the call's poll, undo or confirm finds its effect by this name. A later answer does not replace such a
    /// value, since the `id` of a webhook is often the webhook's own.
    pub(super) fn is_handle(&self, call: &Call, name: &str) -> bool {
        let step = self.step(call);
        let later_calls = [step.poll(call.op), step.call(Op::Undo), step.call(Op::Confirm)];
        later_calls.into_iter().flatten().flat_map(|spec| spec.reads()).any(|path| path.root() == Some(name))
    }
}

/// The letters that many providers begin an id with, such as `pi` in `pi_123`, to say what it names.
fn kind_of(id: &str) -> Option<&str> {
    id.split_once('_').map(|(kind, _)| kind).filter(|kind| kind.chars().all(|c| c.is_ascii_lowercase()))
}
