//! What people's actions do, and when they apply.

use std::sync::Arc;

use super::{Edit, Op, Phase, Progress, Stop, Turn, Verdict, Workflow};
use crate::{
    action::{Action, ActionRequest, WhyNot, checked_reason},
    flow::{CallSpec, Flow},
    json::{Json, Path},
    limits,
    problem::{Problem, ProblemKind},
    status::Status,
    timeline::Detail,
};

impl Workflow {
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

    /// Whether the action is on a step marked `approval`, or would undo one. Pausing only makes things safer.
    pub fn needs_approval(&self, action: Action) -> bool {
        let undone = self.to_undo().filter(|_| action == Action::Compensate);
        action != Action::Pause && self.current().into_iter().chain(undone).any(|call| self.step(call).approval)
    }

    /// The values that a person must supply to get past the current call without a reply from it.
    pub fn values_to_supply(&self) -> Vec<Path> {
        let Some(call) = self.current() else { return Vec::new() };
        match &self.state.stop {
            Some(Stop::ReplyLacks(names)) => names.clone(),
            _ => self.spec(call).into_iter().flat_map(CallSpec::saved_names).map(Path::member).collect(),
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
        let ActionRequest { action, revision, not_applied, version, .. } = request;
        let (reason, patch) = (checked_reason(&request.reason)?, request.checked_patch()?.cloned());
        if version.is_some() && action != Action::Move {
            return Err(Problem::invalid(format!("The action {action} takes no version. Leave it out.")));
        }
        self.workflow.check_revision(revision)?;
        if self.workflow.is_calling() {
            return Err(Problem::new(ProblemKind::Busy, "A call is in flight. Try again when it has ended."));
        }
        let not_applied = not_applied && self.lift_doubt();
        self.workflow.allows(action).map_err(|why| why.refusal_of(action))?;

        let detail = Detail { reason: Some(reason), not_applied, version, ..Detail::default() };
        self.record(action.into(), detail).entry.actor = Some(actor);
        match action {
            Action::Pause => {
                self.workflow.state.stop.get_or_insert(Stop::Paused);
            }
            Action::Retry if self.call().is_open() => self.retry(patch)?,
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

    fn lift_doubt(&mut self) -> bool {
        if !self.workflow.current().is_some_and(|call| call.in_doubt) {
            return false;
        }
        let call = self.call();
        call.in_doubt = false;
        call.key_spent = call.failure.as_ref().is_some_and(|failure| failure.verdict == Verdict::Refused);
        true
    }

    fn retry(&mut self, patch: Option<Json>) -> Result<(), Problem> {
        let now = self.world.now;
        if let Some(patch) = patch {
            if self.call().in_doubt {
                let detail = "An earlier try may have been applied, so the call must go out again unchanged. \
                    Check with the service, and send `not_applied: true` if it was not.";
                return Err(Problem::new(ProblemKind::InDoubt, detail));
            }
            self.fix(patch)?;
            let edit = self.workflow.payload.edits().len() - 1;
            let call = self.call();
            call.fixes.push(edit);
            call.key_spent = call.tries > 0;
        }
        let stop = self.workflow.state.stop.take();
        let mut call = self.call().clone();
        if stop == Some(Stop::KeysForgotten) {
            call.confirmed_at = Some(now);
        }
        call.deadline = call.failure.as_ref().map(|_| self.workflow.allowance(&call).after(now));
        (call.progress, call.streak, call.paused_to) = (Progress::Due(now), 0, None);
        *self.call() = call.clone();
        if call.op == Op::Run && call.tries == 0 {
            self.workflow.applies(call.step).map_err(|path| values_needed(&[path]))?;
            self.open_step();
        }
        let is_to_be_sent =
            self.call().progress == Progress::Due(now) && (self.call().step, self.call().op) == (call.step, call.op);
        if is_to_be_sent {
            self.workflow.request(&call).map_err(|missing| values_needed(&missing))?;
        }
        Ok(())
    }

    fn get_past_call(&mut self, patch: Option<Json>) -> Result<(), Problem> {
        let is_supplied =
            |path: &Path| patch.as_ref().and_then(|patch| patch.at(path)).is_some_and(|value| !value.is_null());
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

    fn fix(&mut self, patch: Json) -> Result<(), Problem> {
        let before = self.workflow.payload_to_fix();
        let after = before.patched(&patch);
        if after.as_str().len() > limits::PAYLOAD_BYTES.max(before.as_str().len()) {
            return Err(Problem::too_large("The fixed payload", "1 MiB"));
        }
        self.edit(Edit::Fixed(patch));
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
            Some(call) => self.payload_of(call),
            None => self.payload.current().clone(),
        }
    }
}

fn values_needed(paths: &[Path]) -> Problem {
    let names = paths.iter().map(Path::to_string).collect::<Vec<_>>().join(", ");
    let advice = "Supply it in `patch`, with no line break if it goes into a header.";
    Problem::new(ProblemKind::ValuesNeeded, format!("The workflow cannot go on without {names}. {advice}")).about(names)
}
