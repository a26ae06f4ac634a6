//! What a finished call or wait leaves in the payload: the values that its `save` names, and nothing else.

use super::{Call, Edit, Progress, Rules, Stop, Turn, Workflow};
use crate::{
    flow::Op,
    json::{Json, Object, Path},
    limits,
};

impl Workflow {
    /// The fields that a run's undo and confirm must go without when its reply is lost, since older values of theirs
    /// would lead to another step's record.
    pub(super) fn owed_by_reply(&self, call: &Call, rules: Rules) -> Vec<String> {
        let step = self.step(call);
        if step.save(Op::Run).is_some() {
            return step.saved_names(Op::Run).filter(|name| !self.has_own(call, name)).map(str::to_owned).collect();
        }
        let merged = self.payload.merged_names();
        let named = step.call(Op::Undo).into_iter().chain(step.call(Op::Confirm)).flat_map(|call| call.reads());
        match rules {
            Rules::V1 => named.filter_map(Path::root).filter(|name| merged.contains(name)).map(str::to_owned).collect(),
            Rules::V2 => {
                let inputs: Vec<&str> = step.run.iter().flat_map(|run| run.reads()).filter_map(Path::root).collect();
                merged.into_iter().filter(|name| !inputs.contains(name)).map(str::to_owned).collect()
            }
        }
    }

    /// Whether the call has a value of this name from when it was taken as pending.
    pub(super) fn has_own(&self, call: &Call, name: &str) -> bool {
        call.own_edits.iter().any(|&edit| self.payload.names_in(edit).any(|edited| edited == name))
    }

    /// Whether the payload can take these values. Temporal carries every edit from one run to the next, so there the
    /// values that were replaced count too.
    fn has_room_for(&self, values: &Object) -> bool {
        if self.payload.stored_bytes() + values.bytes() <= limits::PAYLOAD_BYTES {
            return true;
        }
        let mut fields = self.payload.now().object();
        fields.extend(values.clone());
        self.flow.engine.is_none() && fields.bytes() <= limits::PAYLOAD_BYTES
    }
}

impl Turn<'_> {
    /// Ends the current call as done, saves from its reply or signal, and goes on unless a value could not be saved.
    pub(super) fn finish_with(&mut self, answer: Option<&Json>) {
        let call = self.call().clone();
        let flow = self.workflow.flow.clone();
        let Some(save) = flow.steps[call.step].save(call.op) else { return self.finish_unsaved(&call, answer) };
        let (mut values, mut lacking) = (Object::default(), Vec::new());
        for (name, path) in save {
            let has_own = self.workflow.has_own(&call, name);
            match answer.and_then(|answer| answer.at(path)) {
                Some(value) if has_own && (value.is_null() || self.workflow.is_handle(&call, name)) => {}
                None if has_own => {}
                Some(value) => values.insert(name, value),
                None => lacking.push(name.clone()),
            }
        }
        self.finish_saving(values, lacking, Vec::new());
    }

    /// Ends the current call as done with these values, and goes on unless any is lacking or too large.
    pub(super) fn finish_saving(&mut self, mut values: Object, lacking: Vec<String>, mut too_large: Vec<String>) {
        // The largest go first, so that the id which an undo needs is kept beside a document that does not fit.
        while self.world.rules >= Rules::V2
            && !self.workflow.has_room_for(&values)
            && let Some((largest, _)) = values.iter().max_by_key(|(_, value)| value.as_str().len())
        {
            let largest = largest.to_owned();
            values.remove(&largest);
            too_large.push(largest);
        }
        if !values.is_empty() {
            self.edit(Edit::Saved(values.into()));
        }
        self.end_call(Progress::Done);
        let stop = if lacking.is_empty() { Stop::PayloadFull } else { Stop::ReplyLacks };
        let unsaved = [lacking, too_large].concat();
        if unsaved.is_empty() {
            return self.go_on();
        }
        self.stop(stop(unsaved.iter().map(|name| Path::member(name)).collect()));
        self.call().unanswered = unsaved;
    }

    /// Saves what a reply that says `pending` has so far.
    pub(super) fn save_early(&mut self, answer: &Json) {
        let call = self.call().clone();
        let save = self.workflow.step(&call).save(call.op).into_iter().flatten();
        let found = save.filter_map(|(name, path)| Some((name.as_str(), answer.at(path).filter(|it| !it.is_null())?)));
        let values: Object = found.collect();
        if !values.is_empty() && self.workflow.has_room_for(&values) {
            let edit = self.workflow.payload.edits().len();
            self.edit(Edit::Saved(values.into()));
            self.call().own_edits.push(edit);
        }
    }

    /// Ends the current call as done, with a reply that is past the limits.
    pub(super) fn finish_unread(&mut self) {
        let call = self.call().clone();
        if call.op == Op::Run {
            self.call().unanswered = self.workflow.owed_by_reply(&call, self.world.rules);
        }
        self.end_call(Progress::Done);
        if self.world.rules == Rules::V1
            || self.workflow.step(&call).saved_names(call.op).any(|name| !self.workflow.has_own(&call, name))
        {
            self.stop(Stop::ReplyTooLarge);
        } else {
            self.go_on();
        }
    }

    fn finish_unsaved(&mut self, call: &Call, answer: Option<&Json>) {
        let fields = answer.filter(|answer| call.op == Op::Run && answer.is_object());
        match (self.world.rules, fields) {
            (Rules::V1, Some(fields)) if fields.object().is_some_and(|fields| !fields.is_empty()) => {
                self.edit(Edit::Merged(fields.clone()))
            }
            // An earlier step's `id`, merged under the first rules, must not stand in for the one in this reply.
            (Rules::V2, Some(fields)) => {
                let mut owed = self.workflow.owed_by_reply(call, Rules::V2);
                let payload = self.workflow.payload.now();
                owed.retain(|name| fields.at(&Path::member(name)).is_some_and(|own| Some(own) != payload.field(name)));
                self.call().unanswered = owed;
            }
            _ => {}
        }
        self.end_call(Progress::Done);
        self.go_on();
    }
}
