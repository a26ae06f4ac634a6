//! What people's actions do, and when they apply.

use std::sync::Arc;

use super::{Failure, Phase, Progress, Rules, Stop, Turn, Verdict, Workflow};
use crate::{
    action::{Action, ActionRequest, WhyNot, checked_reason},
    flow::{Flow, Op},
    json::{Path, Values},
    machine::Detail,
    problem::{Problem, ProblemKind},
    status::Status,
};

impl Workflow {
    /// Whether the action applies to the workflow as it stands, and why not if it does not.
    pub fn allows(&self, action: Action) -> Result<(), WhyNot> {
        let Some(call) = self.current() else { return Err(WhyNot::Ended) };
        let (is_stuck, is_branch) = (self.status() == Status::Stuck, self.state.branch.is_some());
        let is_forked = call.progress == Progress::Forked;
        let undone_by_hand = self.forward_of(call).is_some_and(|forward| forward.progress == Progress::DoneByHand);
        match action {
            Action::Resolve if is_branch => Err(WhyNot::WholeWorkflow),
            _ if action != Action::Move && self.is_resting() => Err(WhyNot::BranchIsDone),
            Action::MarkDone if is_forked && self.state.stop != Some(Stop::NoWayBack) => Err(WhyNot::InBranch),
            Action::Move if is_forked && call.op == Op::Run => Err(WhyNot::InBranch),
            Action::Retry if let Some(why) = self.why_no_retry_of_branches() => Err(why),
            Action::Retry if undone_by_hand => Err(WhyNot::ByHand),
            Action::Retry if !is_stuck && self.failure().is_none() && self.trouble().is_none() => {
                Err(WhyNot::NothingFailing)
            }
            Action::MarkDone | Action::Resolve if !is_stuck => Err(WhyNot::NotStuck),
            Action::Skip if !self.may_go_without_step() && !self.may_be_left_out() => Err(WhyNot::NotOptional),
            Action::Compensate if self.state.phase == Phase::Undoing => Err(WhyNot::AlreadyUndoing),
            Action::Compensate => match self.point_of_no_return() {
                Some(call) if call.op == Op::Confirm => Err(WhyNot::Confirming),
                Some(call) if call.is_done() => Err(WhyNot::NoWayBack),
                Some(_) => Err(WhyNot::MaybeNoWayBack),
                None if self.state.branch.as_ref().is_some_and(|it| it.is_past_return) => Err(WhyNot::NoWayBack),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    /// Whether the key of the current call, or of the call that it follows up, was first sent over `keys_last` ago.
    pub fn is_past_keys(&self, keys_last: crate::time::Span, now: crate::time::Time) -> bool {
        let calls = self.current().into_iter().flat_map(|call| [Some(call), self.forward_of(call)]).flatten();
        calls.filter_map(|call| call.key_first_sent()).any(|since| keys_last.after(since) < now)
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
            _ if call.progress == Progress::Forked => Vec::new(),
            _ => {
                let names = self.step(call).saved_names(call.op);
                names.filter(|name| !self.has_own(call, name)).map(Path::member).collect()
            }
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
        let is_forked = self.call().progress == Progress::Forked;
        if is_forked && patch.is_some() {
            return Err(WhyNot::InBranch.refusal_of(action));
        }

        let past_keys = past_keys && self.workflow.current().is_some_and(|call| self.may_be_forgotten(call));
        let detail = Detail { reason: Some(reason.clone()), not_applied, past_keys, version, ..Detail::default() };
        self.record(action.into(), detail).entry.actor = Some(actor.clone());
        if action != Action::Move {
            self.workflow.state.paused_by = (action == Action::Pause).then(|| actor.clone());
        }
        match action {
            Action::Pause => {
                self.workflow.state.stop.get_or_insert(Stop::Paused);
            }
            // A cancelled workflow is let go in order to turn back.
            Action::Retry if self.workflow.is_cancelling() && patch.is_none() => self.workflow.state.stop = None,
            Action::Retry if is_forked => self.retry_branches(actor, reason),
            Action::MarkDone if is_forked => self.overrule_branches(),
            Action::Retry if self.call().is_open() => self.retry(patch, past_keys)?,
            // A finished call is never made again: retrying one whose reply fell short goes on from it.
            Action::Retry | Action::MarkDone => self.get_past_call(patch)?,
            Action::Compensate => {
                self.workflow.state.stop = None;
                self.workflow.state.branch.iter_mut().for_each(|branch| branch.is_compensated = true);
                self.turn_back();
            }
            Action::Skip => {
                self.workflow.state.stop = None;
                if self.workflow.may_go_without_step() { self.go_without_step() } else { self.turn_back() }
            }
            Action::Move => self.move_to(flow)?,
            Action::Resolve => self.close(actor, reason),
        }
        Ok(())
    }

    /// Only a stuck workflow makes no tries, so only there is what a person saw at the service still true.
    fn lift_doubt(&mut self) -> Result<bool, Problem> {
        if !self.workflow.current().is_some_and(|call| call.in_doubt) {
            return Ok(false);
        }
        if self.workflow.state.stop.is_none() && self.world.rules >= Rules::V2 {
            let detail = "The call is still being tried, so a try may have been applied since you checked. \
                Pause the workflow, check with the service, and then state `not_applied`.";
            return Err(Problem::new(ProblemKind::NotApplicable, detail).about(<&str>::from(WhyNot::NotStuck)));
        }
        let (now, was_pending) = (self.world.now, self.call().is_pending());
        self.end_pending();
        let call = self.call();
        call.in_doubt = false;
        // The service would replay any answer that it has stored under the key.
        let is_stored = |failure: &Failure| {
            failure.verdict == Verdict::Refused || failure.rule.is_some() || matches!(failure.status, Some(200..300))
        };
        call.key_spent = was_pending || call.failure.as_ref().is_some_and(is_stored);
        if was_pending {
            call.progress = Progress::Due(now);
        }
        Ok(true)
    }
}
