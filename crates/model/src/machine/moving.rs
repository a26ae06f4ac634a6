//! Moving a workflow to another version of its flow.

use std::sync::Arc;

use super::{Progress, Rules, Turn, Workflow};
use crate::{
    action::{Action, WhyNot},
    flow::{Flow, Op},
    problem::{Problem, ProblemKind},
};

impl Turn<'_> {
    pub(super) fn move_to(&mut self, flow: Option<Arc<Flow>>) -> Result<(), Problem> {
        let flow = flow
            .and_then(|whole| whole.at(self.workflow.route()))
            .filter(|flow| flow.has_same_steps(&self.workflow.flow));
        let flow = flow.ok_or_else(|| WhyNot::NoOtherVersion.refusal_of(Action::Move))?;
        let call = self.call().clone();
        let (from, to) = (self.workflow.step(&call), &flow.steps[call.step]);
        if call.is_pending() && to.within(call.op).is_none() {
            let detail = "The call is pending, and that version has no `pending` for it. Let it end first.";
            return Err(Problem::new(ProblemKind::InDoubt, detail));
        }
        if from.signal(call.op) != to.signal(call.op) {
            self.call().next_signal = 0;
        }
        let before = self.workflow.request(&call).ok();
        self.workflow.state.includes = flow.includes.clone();
        let former = std::mem::replace(&mut self.workflow.flow, flow);
        if self.world.rules >= Rules::V2 {
            self.disown_values_not_saved_under(&former);
        }
        if call.is_pending() {
            return Ok(());
        }
        let after = self.workflow.request(&call).ok();
        if !call.is_open() || call.tries == 0 || before.zip(after).is_some_and(|(before, after)| before.is_same(&after))
        {
            return Ok(());
        }
        if call.in_doubt {
            let detail = "An earlier try may have been applied, and that version would send the call differently. \
                Pause the workflow, check with the service, and send `not_applied: true` if it was not.";
            return Err(Problem::new(ProblemKind::InDoubt, detail));
        }
        let now = self.world.now;
        (self.call().key_spent, self.call().progress) = (true, Progress::Due(now));
        Ok(())
    }

    /// A name that the new version saves, and that a step which has ended did not, holds somebody else's value. That
    /// step's undo must not use it.
    fn disown_values_not_saved_under(&mut self, former: &Flow) {
        let Workflow { flow, state, payload, .. } = &mut self.workflow;
        for call in state.calls.iter_mut().filter(|call| call.op == Op::Run && !call.is_open() && call.fan.is_none()) {
            let own_edits = call.basis..call.edits_after;
            let has_own = |name: &str| {
                former.steps[call.step].saved_names(Op::Run).any(|saved| saved == name)
                    || own_edits.clone().any(|edit| payload.names_in(edit).any(|edited| edited == name))
            };
            let foreign: Vec<&str> = flow.steps[call.step].saved_names(Op::Run).filter(|name| !has_own(name)).collect();
            call.unanswered.extend(foreign.into_iter().map(str::to_owned));
        }
    }
}
