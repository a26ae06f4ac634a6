//! Cancelling a workflow, whatever it is doing.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use model::{
    access::{Caller, Right},
    action::{Action, WhyNot},
    ids::WorkflowId,
    machine::{self, Cancellation, Input},
    problem::ProblemKind,
    view::WorkflowView,
};

use super::{
    Stored, Write,
    act::{PATIENCE, still_in_flight},
};
use crate::{Engine, Error, Result, audit::NewRecord, coordinator::Step, temporal::Cancel};

impl Engine {
    /// Returns once the cancellation is stored. No forward call starts after that. It waits only for a step with no
    /// undo that is in flight, whose reply decides whether it is too late.
    pub async fn cancel(&self, caller: &Caller, id: WorkflowId, reason: &str) -> Result<WorkflowView> {
        caller.require(Right::Start)?;
        let cancellation =
            Cancellation { actor: caller.name.clone(), reason: reason.to_owned(), by_staff: caller.is_staff() };
        let began = Instant::now();
        while began.elapsed() < PATIENCE && !self.stopping.is_cancelled() {
            match self.try_to_cancel(self.load_for(caller, id).await?, cancellation.clone()).await {
                Ok(true) => return self.plain_view(caller, &self.load(id).await?).await,
                Ok(false) => tokio::time::sleep(Duration::from_millis(10)).await,
                Err(Error::Problem(problem)) if problem.kind == ProblemKind::Busy => self.wait_for_turn(id).await?,
                Err(error) => return Err(error),
            }
        }
        Err(still_in_flight())
    }

    /// Returns false if the workflow had moved on since it was read.
    async fn try_to_cancel(&self, stored: Stored, cancellation: Cancellation) -> Result<bool> {
        let workflow = &stored.workflow;
        if workflow.is_watched() {
            return Err(WhyNot::NotOffered.refusal_of(Action::Compensate).into());
        }
        if workflow.flow.engine.is_some() && !workflow.status().has_ended() {
            let cancel = Cancel { cancellation, until: self.end_of_patience() };
            return Ok(workflow.state.is_cancelled || self.cancel_on_temporal(&stored, cancel).await?);
        }
        let cancel = Input::Cancel(cancellation);
        let decision = self.in_world(|world| match stored.owner {
            Some(_) => machine::decide(workflow, cancel, world),
            None => machine::decide(workflow, Input::Orphaned, world)?.then(cancel, world),
        })?;
        let Some(first) = decision.records.first() else { return Ok(true) };
        let audit = NewRecord::of_action(&stored, &first.entry);
        if stored.owner.is_some() {
            // The node that has the call out keeps the workflow, and turns it back when the reply comes.
            return self.write(Arc::new(Write::new(&stored, &decision, stored.owner, audit)?)).await;
        }
        Ok(self.drive(Step { stored, decision, audit, has_queued: true }).await?.is_some())
    }
}
