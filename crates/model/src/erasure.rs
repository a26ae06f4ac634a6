//! What is left of an ended workflow once its personal data is erased: what happened and when, without what was said.

use crate::{
    json::Json,
    machine::{Cause, Detail, Edit, End, Failure, State},
    text::HIDDEN,
};

/// A value whose personal data can be erased in place.
/// Each implementation takes its value apart, so that a field added later must be judged here.
pub trait Erase {
    fn erase(&mut self);
}

impl Erase for Failure {
    fn erase(&mut self) {
        let Self { summary, text, at: _, verdict: _, status: _, fault: _, rule: _ } = self;
        (*summary, *text) = Default::default();
    }
}

impl Erase for Detail {
    fn erase(&mut self) {
        let Self {
            reply,
            failure,
            reason,
            changes,
            op: _,
            status: _,
            stop: _,
            approved_by: _,
            version: _,
            not_applied: _,
            past_keys: _,
            rule: _,
            is_optional: _,
            branch: _,
        } = self;
        (*reply, *changes) = Default::default();
        // A reason is what marks an entry as a person's.
        reason.iter_mut().for_each(|reason| *reason = HIDDEN.to_owned());
        failure.iter_mut().for_each(Erase::erase);
    }
}

/// Calls name edits by their place, so each stays, empty.
impl Erase for Edit {
    fn erase(&mut self) {
        match self {
            Self::Saved(values) | Self::Merged(values) | Self::Fixed(values) => *values = Json::empty_object(),
            Self::FixedWithNulls { .. } => *self = Self::Fixed(Json::empty_object()),
        }
    }
}

/// A watched workflow keeps its digest, so it is not copied again unless its source changes it.
impl Erase for State {
    fn erase(&mut self) {
        let Self {
            calls,
            seen,
            revision: _,
            phase: _,
            stop: _,
            serial: _,
            seed: _,
            is_cancelled: _,
            paused_by: _,
            branch: _,
            includes: _,
        } = self;
        calls.iter_mut().flat_map(|call| &mut call.failure).for_each(Erase::erase);
        let Some(seen) = seen else { return };
        seen.spent_error = None;
        for activity in seen.execution.iter_mut().flat_map(|execution| &mut execution.earlier) {
            if let Some((_, End::Failed(error))) = &mut activity.end {
                error.clear();
            }
        }
    }
}

/// One word is a code that other cases share. A sentence may name somebody.
impl Erase for Cause {
    fn erase(&mut self) {
        if self.error.contains(' ') {
            self.error.clear();
        }
    }
}
