//! What a person's retry does, and the fix that it may bring.

use super::{Call, Edit, Phase, Progress, Rules, Stop, Turn, Workflow, fill};
use crate::{
    action::WhyNot,
    flow::{Op, When},
    json::{Json, Path},
    limits,
    problem::{Problem, ProblemKind},
};

impl Turn<'_> {
    pub(super) fn retry(&mut self, patch: Option<Json>, past_keys: bool) -> Result<(), Problem> {
        let now = self.world.now;
        if let Some(patch) = patch.clone().filter(|patch| self.rules_step_out(patch)) {
            self.fix(patch)?;
            self.workflow.state.stop = None;
            self.skip_after_fix();
            return Ok(());
        }
        if self.call().is_pending() && self.call().tries > 0 {
            return self.wait_again(patch);
        }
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
        self.plan_look_up();
        if call.op == Op::Run && call.tries == 0 {
            self.workflow.applies(call.step).map_err(|path| values_needed(&[path]))?;
            self.open_step();
        }
        let is_to_be_sent =
            self.call().progress == Progress::Due(now) && (self.call().step, self.call().op) == (call.step, call.op);
        if let Some(spec) = self.workflow.spec(&call).filter(|_| is_to_be_sent) {
            fill(spec, &self.workflow.payload_of(&call)).map_err(|missing| values_needed(&missing))?;
            let lacking = self.workflow.lacking_for_undo(&call, self.world.rules);
            if !lacking.is_empty() {
                return Err(Problem { detail: save_to_add(&lacking), ..values_needed(&lacking) });
            }
        }
        Ok(())
    }

    /// Whether this fix makes the `when` of a step false that has been tried, and whose effect can be ruled out.
    fn rules_step_out(&self, patch: &Json) -> bool {
        let Some(call) = self.workflow.current().filter(|call| matches!(call.op, Op::Check | Op::Run)) else {
            return false;
        };
        let step = self.workflow.step(call);
        if self.world.rules == Rules::V1 || call.tries == 0 || (call.in_doubt && step.is_irreversible()) {
            return false;
        }
        let fixed = || self.edit_for(patch.clone()).applied_to(self.workflow.payload.current());
        step.when.as_ref().is_some_and(|when| when.holds_for(&fixed()) == Ok(false))
    }

    /// A pending call is not sent again. It gets its whole time anew, and a fix reaches only its poll and its undo.
    fn wait_again(&mut self, patch: Option<Json>) -> Result<(), Problem> {
        if let Some(patch) = patch {
            let call = self.call().clone();
            let (before, edit) = (self.workflow.payload_of(&call).whole(), self.workflow.payload.edits().len());
            let after = self.edit_for(patch.clone()).applied_to(&before);
            let sent = self.workflow.spec(&call).map(|spec| spec.sends()).unwrap_or_default();
            let changes = before.changes_to(&after);
            if changes.iter().any(|it| it.before.is_some() && sent.iter().any(|path| path.overlaps(&it.path))) {
                let detail = "The service has taken the call, so what it sent cannot change. \
                    Pause the workflow, check with the service, and send `not_applied: true` if it came to nothing.";
                return Err(Problem::new(ProblemKind::InDoubt, detail));
            }
            self.fix(patch)?;
            self.call().own_edits.push(edit);
        }
        self.workflow.state.stop = None;
        self.begin_pending();
        let (now, call) = (self.world.now, self.call().clone());
        if call.is_polling {
            self.workflow.poll_request(&call).map_err(|missing| values_needed(&missing))?;
            self.call().progress = Progress::Due(now);
        }
        Ok(())
    }

    pub(super) fn get_past_call(&mut self, patch: Option<Json>) -> Result<(), Problem> {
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
        let bodies = self.workflow.flow.calls().flat_map(|call| &call.body).filter(|_| self.world.rules >= Rules::V2);
        let mut nulls: Vec<Path> = Vec::new();
        for path in bodies.flat_map(|body| body.reads()) {
            if !nulls.contains(path) && patch.at(path).is_some_and(|value| value.is_null()) {
                nulls.push(path.clone());
            }
        }
        nulls
    }

    fn edit_for(&self, patch: Json) -> Edit {
        let nulls = self.nulls_in(&patch);
        if nulls.is_empty() { Edit::Fixed(patch) } else { Edit::FixedWithNulls { patch, nulls } }
    }

    fn fix(&mut self, patch: Json) -> Result<(), Problem> {
        /// What a fix may add to a payload that the first rules let grow past the limit.
        const ALLOWANCE: usize = 4 << 10;
        let edit = self.edit_for(patch);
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
        if self.world.rules >= Rules::V2 {
            self.workflow.check_choice_of_steps(&edit)?;
        }
        self.edit(edit);
        if let Some(record) = self.records.last_mut() {
            record.entry.detail.changes = before.changes_to(&after);
        }
        Ok(())
    }
}

impl Workflow {
    /// Refuses a fix that trades a step which is past for one which is not. Say an order's `method` is changed to a way
    /// to pay whose step was passed over: the other step would be skipped too, and the order would ship unpaid.
    fn check_choice_of_steps(&self, fix: &Edit) -> Result<(), Problem> {
        if self.state.phase != Phase::Forward || self.flow.steps.iter().all(|step| step.when.is_none()) {
            return Ok(());
        }
        let after = fix.applied_to(self.payload.current());
        // The steps whose `when` the fix turns to this value, each with how far its run has got.
        let turned_to = |value: bool| -> Vec<(&str, Option<&Call>)> {
            let turns =
                |when: &When| when.holds_for(&after) == Ok(value) && when.holds_for(&self.payload.now()) == Ok(!value);
            let steps = self.flow.steps.iter().enumerate().filter(|(_, step)| step.when.as_ref().is_some_and(turns));
            steps.map(|(index, step)| (step.name.as_str(), self.state.call(index, Op::Run))).collect()
        };
        let (chosen, dropped) = (turned_to(true), turned_to(false));
        let first = |steps: &[(&str, Option<&Call>)], is: fn(Option<&Call>) -> bool| {
            steps.iter().find(|(_, run)| is(*run)).map(|(name, _)| name.to_string())
        };
        let is_ahead = |run: Option<&Call>| run.is_none_or(Call::is_open);
        let passed_over = first(&chosen, |run| run.is_some_and(|run| run.progress == Progress::Skipped));
        let done = first(&dropped, |run| run.is_some_and(Call::is_done));
        let cause = match (passed_over.zip(first(&dropped, is_ahead)), done.zip(first(&chosen, is_ahead))) {
            (Some((past, ahead)), _) => {
                format!("chooses {past:?}, which has been passed over, in place of {ahead:?}, so neither would run")
            }
            (_, Some((past, ahead))) => {
                format!("chooses {ahead:?} in place of {past:?}, which is done, so both would have their effect")
            }
            (None, None) => return Ok(()),
        };
        let detail = format!("The fix {cause}. Compensate the workflow, and start the order anew.");
        Err(Problem::new(ProblemKind::NotApplicable, detail).about(<&str>::from(WhyNot::StepIsPast)))
    }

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
