//! Moving a workflow to another version of its flow.

use std::sync::Arc;

use super::{Progress, Turn};
use crate::{
    action::{Action, WhyNot},
    flow::Flow,
    problem::{Problem, ProblemKind},
};

impl Turn<'_> {
    pub(super) fn move_to(&mut self, flow: Option<Arc<Flow>>) -> Result<(), Problem> {
        let flow = flow.filter(|flow| flow.has_same_steps(&self.workflow.flow));
        let flow = flow.ok_or_else(|| WhyNot::NoOtherVersion.refusal_of(Action::Move))?;
        let call = self.call().clone();
        let before = self.workflow.request(&call).ok();
        self.workflow.flow = flow;
        let after = self.workflow.request(&call).ok();
        if !call.is_open() || call.tries == 0 || before.zip(after).is_some_and(|(before, after)| before.is_same(&after))
        {
            return Ok(());
        }
        if call.in_doubt {
            let detail = "An earlier try may have been applied, and that version would send the call differently. \
                Check with the service, and send `not_applied: true` if it was not.";
            return Err(Problem::new(ProblemKind::InDoubt, detail));
        }
        let now = self.world.now;
        (self.call().key_spent, self.call().progress) = (true, Progress::Due(now));
        Ok(())
    }
}
