//! Sending actions, cancellations and signals to our workflows on Temporal.

use std::sync::Arc;

use async_trait::async_trait;
use model::{
    action::{Action, WhyNot},
    json::Json,
    machine::Cancellation,
    problem::{Problem, ProblemKind},
    time::{Span, Time},
};
use sources::{
    down,
    temporal::{Act, Cancel},
};
use store::{ACTION_TIMEOUT, Acted, Clock, Instruction, Result, Run, Stored};

use super::Hosted;

#[async_trait]
impl Run for Hosted {
    async fn act(self: Arc<Self>, stored: &Stored, instruction: Instruction<'_>) -> Result<Acted> {
        let id = stored.workflow.id;
        let settled = self.coordinator.settle(stored, instruction.request).await?;
        let request = &settled.request;
        let act = Act {
            actor: instruction.caller.name.clone(),
            approved_by: instruction.approver.map(|approver| approver.name.clone()),
            request: request.clone(),
            flow: settled.flow.as_ref().map(|flow| Json::parse(&flow.content)).transpose()?,
            until: deadline(&self.clock),
        };
        match self.reach(&settled.stored, |server| server.act(id, act.clone())).await? {
            Some(Err(problem)) if problem.kind == ProblemKind::ApprovalNeeded => {
                return self.coordinator.carry_out(settled, instruction, true).await;
            }
            Some(outcome) => {
                self.reports.record_report(&outcome?).await?;
                return Ok(Acted::Decided(Box::new(self.workflows.load(id).await?)));
            }
            None => {}
        }
        // Temporal no longer has the workflow, so our own coordinator takes what actions are safe.
        let workflow = self.workflows.load(id).await?.workflow;
        if !request.is_plain_pause() {
            workflow.check_revision(request.revision)?;
        }
        match request.action {
            action if workflow.status().has_ended() => Err(WhyNot::Ended.refusal_of(action).into()),
            Action::Pause | Action::Resolve => self.coordinator.carry_out(settled, instruction, false).await,
            _ => Err(forgotten().into()),
        }
    }

    async fn cancel(self: Arc<Self>, stored: Stored, cancellation: Cancellation) -> Result<bool> {
        let id = stored.workflow.id;
        if stored.workflow.status().has_ended() {
            return self.coordinator.clone().cancel(stored, cancellation).await;
        } else if stored.workflow.state.is_cancelled {
            return Ok(true);
        }
        let cancel = Cancel { cancellation, until: deadline(&self.clock) };
        match self.reach(&stored, |server| server.cancel(id, cancel.clone())).await? {
            Some(outcome) => self.reports.record_report(&outcome?).await.map(|()| true),
            None if self.workflows.load(id).await?.workflow.status().has_ended() => Ok(false),
            None => Err(forgotten().into()),
        }
    }

    /// Sends the signals of this name in their order. The workflow takes each only once.
    async fn signal(&self, stored: &Stored, name: &str) -> Result<()> {
        let id = stored.workflow.id;
        for signal in self.inbox.pending_signals(id).await?.into_iter().filter(|signal| signal.name == name) {
            let sent = self.reach(stored, |server| server.signal(id, signal.clone())).await?;
            if sent.is_none() && !self.workflows.load(id).await?.workflow.status().has_ended() {
                return Err(down(&self.host_of(stored)?.name, "Temporal no longer has this workflow.".to_owned()));
            }
        }
        Ok(())
    }

    async fn refresh(&self, stored: &Stored) -> Result<()> {
        self.ask_for_report(self.host_of(stored)?, stored.workflow.id).await.map(drop)
    }
}

/// When the sender stops waiting. Temporal judges it by its own clock, so the later of our two is taken, in case one
/// was set back.
fn deadline(clock: &Clock) -> Time {
    Span::from(ACTION_TIMEOUT).after(clock.now().max(chrono::Utc::now()))
}

fn forgotten() -> Problem {
    let cause = "Temporal no longer has this workflow, and steps may have run since its last report. \
                 Check with the services, then pause and resolve it.";
    Problem::new(ProblemKind::NotApplicable, cause).about(<&str>::from(WhyNot::RunClosed))
}
