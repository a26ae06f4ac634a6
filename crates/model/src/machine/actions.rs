//! What people's actions do, and when they apply.

use std::sync::Arc;

use super::{Edit, Op, Phase, Progress, Rules, Stop, Turn, Verdict, Workflow};
use crate::{
    action::{Action, ActionRequest, WhyNot, checked_reason},
    flow::Flow,
    json::{Json, Path, Values},
    limits,
    problem::{Problem, ProblemKind},
    status::Status,
    timeline::Detail,
};

impl Workflow {
    /// Whether the action applies to the workflow as it stands, and why not if it does not.
    pub fn allows(&self, action: Action) -> Result<(), WhyNot> {
        let Some(call) = self.current() else { return Err(WhyNot::Ended) };
        let is_stuck = self.state.stop.is_some();
        let undone_by_hand = self.forward_of(call).is_some_and(|forward| forward.progress == Progress::DoneByHand);
        match action {
            Action::Retry if undone_by_hand => Err(WhyNot::ByHand),
            Action::Retry if !is_stuck && self.failure().is_none() => Err(WhyNot::NothingFailing),
            Action::MarkDone | Action::Resolve if !is_stuck => Err(WhyNot::NotStuck),
            Action::Compensate if self.state.phase == Phase::Undoing => Err(WhyNot::AlreadyUndoing),
            Action::Compensate => match self.point_of_no_return() {
                Some(call) if call.op == Op::Confirm => Err(WhyNot::Confirming),
                Some(call) if call.is_done() => Err(WhyNot::NoWayBack),
                Some(_) => Err(WhyNot::MaybeNoWayBack),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    /// Whether a person is holding it back.
    pub fn is_paused(&self) -> bool {
        self.state.paused_by.is_some() || self.state.stop == Some(Stop::Paused)
    }

    /// The values that a person must supply to get past the current call without a reply from it.
    pub fn values_to_supply(&self) -> Vec<Path> {
        let Some(call) = self.current() else { return Vec::new() };
        match &self.state.stop {
            Some(Stop::ReplyLacks(names)) => names.clone(),
            // It may go on without those that did not fit, but not with an older value in their place.
            Some(Stop::PayloadFull(names)) => {
                names.iter().filter(|name| self.payload.now().at(name).is_some()).cloned().collect()
            }
            Some(Stop::NoWayBack) if !call.is_open() => Vec::new(),
            _ => self.step(call).saved_names(call.op).map(Path::member).collect(),
        }
    }

    /// Refuses an action that was decided on an older revision.
    pub fn check_revision(&self, revision: u32) -> Result<(), Problem> {
        if revision == self.state.revision {
            return Ok(());
        }
        let (status, current) = (self.status(), self.state.revision);
        let detail = format!(
            "The workflow has moved on: it is {status} at revision {current}, not {revision}. Look at it again."
        );
        Err(Problem::new(ProblemKind::Stale, detail))
    }
}

impl Turn<'_> {
    pub(super) fn act(
        &mut self,
        actor: String,
        request: ActionRequest,
        flow: Option<Arc<Flow>>,
    ) -> Result<(), Problem> {
        let ActionRequest { action, revision, not_applied, past_keys, version, .. } = request;
        let (reason, patch) = (checked_reason(&request.reason)?, request.checked_patch()?.cloned());
        if version.is_some() && action != Action::Move {
            return Err(Problem::invalid(format!("The action {action} takes no version. Leave it out.")));
        }
        if past_keys && action != Action::Retry {
            return Err(Problem::invalid(format!("The action {action} takes no `past_keys`. Leave it out.")));
        }
        if !request.is_plain_pause() || self.world.rules == Rules::V1 {
            self.workflow.check_revision(revision)?;
        }
        if self.workflow.is_calling() {
            return Err(Problem::new(ProblemKind::Busy, "A call is in flight. Try again when it has ended."));
        }
        let not_applied = not_applied && self.lift_doubt()?;
        self.workflow.allows(action).map_err(|why| why.refusal_of(action))?;

        let past_keys = past_keys && self.workflow.current().is_some_and(|call| self.may_be_forgotten(call));
        let detail = Detail { reason: Some(reason), not_applied, past_keys, version, ..Detail::default() };
        self.record(action.into(), detail).entry.actor = Some(actor.clone());
        if action != Action::Move {
            self.workflow.state.paused_by = (action == Action::Pause).then_some(actor);
        }
        match action {
            Action::Pause => {
                self.workflow.state.stop.get_or_insert(Stop::Paused);
            }
            // A cancelled workflow is let go in order to turn back.
            Action::Retry if self.workflow.is_cancelling() && patch.is_none() => self.workflow.state.stop = None,
            Action::Retry if self.call().is_open() => self.retry(patch, past_keys)?,
            // A finished call is never made again: retrying one whose reply fell short goes on from it.
            Action::Retry | Action::MarkDone => self.get_past_call(patch)?,
            Action::Compensate => {
                self.workflow.state.stop = None;
                self.turn_back();
            }
            Action::Move => self.move_to(flow)?,
            Action::Resolve => {
                self.give_up_call();
                self.workflow.state.stop = None;
                self.workflow.state.phase = Phase::Ended(Status::Resolved);
            }
        }
        Ok(())
    }

    /// Only a stuck workflow makes no tries, so only there is what a person saw at the service still true.
    fn lift_doubt(&mut self) -> Result<bool, Problem> {
        if !self.workflow.current().is_some_and(|call| call.in_doubt) {
            return Ok(false);
        }
        if self.workflow.state.stop.is_none() && self.world.rules == Rules::V2 {
            let detail = "The call is still being tried, so a try may have been applied since you checked. \
                Pause the workflow, check with the service, and then state `not_applied`.";
            return Err(Problem::new(ProblemKind::NotApplicable, detail).about(<&str>::from(WhyNot::NotStuck)));
        }
        let call = self.call();
        call.in_doubt = false;
        call.key_spent = call.failure.as_ref().is_some_and(|failure| failure.verdict == Verdict::Refused);
        Ok(true)
    }

    fn retry(&mut self, patch: Option<Json>, past_keys: bool) -> Result<(), Problem> {
        let now = self.world.now;
        if let Some(patch) = patch {
            if self.call().in_doubt {
                let detail = "An earlier try may have been applied, so the call must go out again unchanged. \
                    Pause the workflow, check with the service, and send `not_applied: true` if it was not.";
                return Err(Problem::new(ProblemKind::InDoubt, detail));
            }
            self.fix(patch)?;
            let edit = self.workflow.payload.edits().len() - 1;
            let call = self.call();
            call.fixes.push(edit);
            call.key_spent = call.tries > 0;
        }
        let was_forgotten = self.workflow.state.stop.take() == Some(Stop::KeysForgotten);
        let mut call = self.call().clone();
        if past_keys || (was_forgotten && self.world.rules == Rules::V1) {
            call.confirmed_at = Some(now);
        } else if was_forgotten && self.may_be_forgotten(&call) {
            let detail = "The service may have forgotten the key, so the call could be applied twice or undo nothing. \
                Check with the service, and send `past_keys: true` to send it all the same.";
            return Err(Problem::new(ProblemKind::PastKeys, detail).about("call"));
        }
        call.deadline = call.failure.as_ref().map(|_| self.workflow.allowance(&call).after(now));
        call.progress = Progress::Due(now);
        (call.streak, call.paused_to, call.unserved_since) = (0, None, None);
        *self.call() = call.clone();
        if call.op == Op::Run && call.tries == 0 {
            self.workflow.applies(call.step).map_err(|path| values_needed(&[path]))?;
            self.open_step();
        }
        let is_to_be_sent =
            self.call().progress == Progress::Due(now) && (self.call().step, self.call().op) == (call.step, call.op);
        if is_to_be_sent {
            self.workflow.request(&call).map_err(|missing| values_needed(&missing))?;
            let lacking = self.workflow.lacking_for_undo(&call, self.world.rules);
            if !lacking.is_empty() {
                return Err(Problem { detail: save_to_add(&lacking), ..values_needed(&lacking) });
            }
        }
        Ok(())
    }

    fn get_past_call(&mut self, patch: Option<Json>) -> Result<(), Problem> {
        let nulls = patch.as_ref().map(|patch| self.nulls_in(patch)).unwrap_or_default();
        let is_supplied = |path: &Path| {
            nulls.contains(path)
                || patch.as_ref().and_then(|patch| patch.at(path)).is_some_and(|value| !value.is_null())
        };
        let missing: Vec<Path> =
            self.workflow.values_to_supply().into_iter().filter(|path| !is_supplied(path)).collect();
        if !missing.is_empty() {
            return Err(values_needed(&missing));
        }
        self.call().unanswered.retain(|name| !is_supplied(&Path::member(name)));
        if let Some(patch) = patch {
            self.fix(patch)?;
        }
        if self.call().is_open() {
            self.end_call(Progress::DoneByHand);
        }
        self.call().edits_after = self.workflow.payload.edits().len();
        self.workflow.state.stop = None;
        self.go_on();
        Ok(())
    }

    /// The nulls in a patch that are values. A field that a call's body names cannot be meant to go, since that call
    /// could then not be made.
    fn nulls_in(&self, patch: &Json) -> Vec<Path> {
        let bodies = self.workflow.flow.calls().flat_map(|call| &call.body).filter(|_| self.world.rules == Rules::V2);
        let mut nulls: Vec<Path> = Vec::new();
        for path in bodies.flat_map(|body| body.reads()) {
            if !nulls.contains(path) && patch.at(path).is_some_and(|value| value.is_null()) {
                nulls.push(path.clone());
            }
        }
        nulls
    }

    fn fix(&mut self, patch: Json) -> Result<(), Problem> {
        /// What a fix may add to a payload that the first rules let grow past the limit.
        const ALLOWANCE: usize = 4 << 10;
        let nulls = self.nulls_in(&patch);
        let edit = if nulls.is_empty() { Edit::Fixed(patch) } else { Edit::FixedWithNulls { patch, nulls } };
        let before = self.workflow.payload_to_fix();
        let after = edit.applied_to(&before);
        let most = match (before.as_str().len(), self.world.rules) {
            (..=limits::PAYLOAD_BYTES, _) => limits::PAYLOAD_BYTES,
            (bytes, Rules::V1) => bytes,
            (bytes, Rules::V2) => bytes + ALLOWANCE,
        };
        if after.as_str().len() > most {
            return Err(Problem::too_large("The fixed payload", "1 MiB"));
        }
        self.edit(edit);
        if let Some(record) = self.records.last_mut() {
            record.entry.detail.changes = before.changes_to(&after);
        }
        Ok(())
    }
}

impl Workflow {
    /// The payload that a fix made now is a change to. For an undo it is older than the current one.
    pub fn payload_to_fix(&self) -> Json {
        match self.current().filter(|call| call.is_open()) {
            Some(call) => self.payload_of(call).whole(),
            None => self.payload.current().clone(),
        }
    }
}

fn values_needed(paths: &[Path]) -> Problem {
    let names = paths.iter().map(Path::to_string).collect::<Vec<_>>().join(", ");
    let advice = "Supply it in `patch`, with no line break if it goes into a header.";
    Problem::new(ProblemKind::ValuesNeeded, format!("The workflow cannot go on without {names}. {advice}")).about(names)
}

/// The `save` that would give a step's undo or confirm these values, if its reply has them under their own names.
pub fn suggested_save(paths: &[Path]) -> String {
    let names: indexmap::IndexSet<String> =
        paths.iter().filter_map(Path::root).map(|name| Path::member(name).to_string()).collect();
    let entries: Vec<String> = names.iter().map(|name| format!("{name}: $.{name}")).collect();
    format!("save: {{ {} }}", entries.join(", "))
}

/// The message for a [`Stop::UndoNeeds`]: the values that are missing, and the `save` to add for them.
pub fn save_to_add(paths: &[Path]) -> String {
    let names = paths.iter().map(Path::to_string).collect::<Vec<_>>().join(", ");
    format!(
        "The step was not begun, because it could not be undone or confirmed without {names}. If its reply has that, \
         add `{}` to its call and move the workflow to that version. Otherwise supply it in `patch`.",
        suggested_save(paths)
    )
}
