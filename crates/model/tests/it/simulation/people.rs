//! Operators. What they state was true when they looked, and they may act on it long afterwards.

use rand::{RngExt, seq::IndexedRandom};
use sagadesk_model::{
    action::{Action, Action::*, ActionRequest},
    json::Json,
};
use serde_json::json;

use super::Simulation;

pub struct Seen {
    revision: u32,
    /// The service had no effect under the call's key, and none was on its way.
    had_no_effect: bool,
    /// Work by hand cannot shut out a call that is still on its way.
    can_be_done_by_hand: bool,
    /// The id that the service has for the step, unless a call that could change that is on its way.
    id: Option<String>,
}

impl Simulation {
    pub(super) fn look(&mut self) {
        let workflow = &self.run.workflow;
        self.seen = workflow.current().map(|call| {
            let (step, key) = (&workflow.step(call).name, workflow.key_of(call));
            let had_no_effect = !self.services.has_applied(key) && !self.strays.iter().any(|stray| stray.key == key);
            // The console has them pause before they work by hand.
            let is_quiet = workflow.state.stop.is_some() && !self.strays.iter().any(|stray| stray.step == *step);
            let (revision, id) = (workflow.state.revision, is_quiet.then(|| self.services.id_of(step)));
            Seen { revision, had_no_effect, can_be_done_by_hand: had_no_effect && is_quiet, id }
        });
    }

    pub(super) fn act(&mut self) {
        if self.seen.is_none() {
            self.look();
        }
        let (Some(seen), Some(call)) = (self.seen.take(), self.run.workflow.current().cloned()) else { return };
        let action = *[Retry, Retry, Retry, Retry, Pause, Compensate, MarkDone, Skip].choose(&mut self.random).unwrap();
        if action == MarkDone && !seen.can_be_done_by_hand {
            return;
        }
        let (before, total) = (self.run.workflow.clone(), self.run.timeline.len());
        let request = ActionRequest {
            patch: self.patch(action, &seen, total),
            not_applied: seen.had_no_effect && self.random.random_bool(0.5),
            past_keys: action == Retry && self.random.random_bool(0.5),
            ..ActionRequest::new(action, "ticket 7", seen.revision)
        };
        if self.run.request(request.clone()).is_err() {
            return;
        }
        // An approver agrees to all that they are asked.
        if request.patch.as_ref().is_some_and(|patch| patch.as_str().contains("total")) {
            self.services.totals.push(Json::of(&total));
            if !before.needs_approval_for(&request, &self.run.workflow) {
                self.services.unapproved_totals.push(Json::of(&total));
            }
        }
        if action == MarkDone {
            // On a step that is shown as done, it only tells the workflow to go on.
            if !call.is_done() {
                self.services.do_by_hand(&before.step(&call).name, call.op);
            }
            // Whoever has shipped by hand overrules a cancellation.
            self.services.is_cancelled &= !before.step(&call).is_irreversible();
        }
        self.services.observe(&mut self.run);
    }

    fn patch(&mut self, action: Action, seen: &Seen, total: usize) -> Option<Json> {
        let needs_id = !self.run.workflow.values_to_supply().is_empty() && action == MarkDone;
        let is_asked_for_id = self.run.stop().is_some_and(|stop| Json::of(&stop).as_str().contains(r#""id""#));
        match action {
            Retry | MarkDone if needs_id || is_asked_for_id => {
                seen.id.as_ref().map(|id| Json::of(&json!({ "id": id })))
            }
            Retry if self.random.random_bool(0.4) => Some(Json::of(&json!({ "total": total, "unclear": true }))),
            _ => None,
        }
    }
}
