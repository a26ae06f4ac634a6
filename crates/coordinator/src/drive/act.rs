//! Actions and cancellations, as inputs to the state machine.

use std::sync::Arc;

use async_trait::async_trait;
use model::{
    action::{Action, ActionRequest},
    flow::Flow,
    machine::{Cancellation, Input},
};
use store::{Acted, Instruction, Result, Run, Stored};

use super::{Coordinator, Transition};

/// An action whose destination is settled, if it is a move.
pub(crate) struct Settled {
    /// For a move, its header has the new version.
    pub stored: Stored,
    pub request: ActionRequest,
    /// The version to move to.
    pub flow: Option<Arc<Flow>>,
}

#[async_trait]
impl Run for Coordinator {
    async fn act(self: Arc<Self>, stored: &Stored, instruction: Instruction<'_>) -> Result<Acted> {
        if stored.owner.is_some() {
            self.workflows.wait_for_turn(stored.workflow.id).await?;
            return Ok(Acted::TryAgain);
        }
        self.carry_out(self.settle(stored, instruction.request).await?, instruction, false).await
    }

    async fn cancel(self: Arc<Self>, stored: Stored, cancellation: Cancellation) -> Result<bool> {
        let (workflow, cancel) = (&stored.workflow, Input::Cancel(cancellation));
        let decision = match stored.owner {
            Some(_) => self.workflows.decide(workflow, cancel)?,
            None => self.workflows.decide_next(self.workflows.decide(workflow, Input::Orphaned)?, cancel)?,
        };
        let Some(first) = decision.records.first() else { return Ok(true) };
        let audit = stored.audit_of_action(&first.entry);
        if stored.owner.is_some() {
            // The node that has the call out keeps the workflow, and turns it back when the reply comes.
            let mut write = self.writer.prepare(&stored, &decision)?.audited(audit);
            write.owner = stored.owner;
            return self.writer.write(Arc::new(write)).await;
        }
        Ok(self.drive(Transition { stored, decision, audit, has_queued: true }).await?.is_some())
    }
}

impl Coordinator {
    pub(crate) async fn settle(&self, stored: &Stored, request: &ActionRequest) -> Result<Settled> {
        let mut settled = Settled { stored: stored.clone(), request: request.clone(), flow: None };
        if request.action == Action::Move {
            let destination = self.workflows.destination(stored, request.version).await?;
            let (version, flow) = destination.map_err(|why| why.refusal_of(Action::Move))?;
            Arc::make_mut(&mut settled.stored.header).version = version;
            settled.request.version = Some(version);
            settled.flow = Some(flow);
        }
        Ok(settled)
    }

    /// Decides the action and commits it, unless it needs a second person or is `known_to_need_approval`.
    pub(crate) async fn carry_out(
        self: &Arc<Self>,
        Settled { stored, request, flow }: Settled,
        Instruction { caller, approver, .. }: Instruction<'_>,
        known_to_need_approval: bool,
    ) -> Result<Acted> {
        let before = self.workflows.decide(&stored.workflow, Input::Orphaned)?.workflow;
        let action = Input::Action { actor: caller.name.clone(), request: request.clone(), flow };
        let mut decision = self.workflows.decide(&before, action)?;
        if known_to_need_approval || (approver.is_none() && before.needs_approval_for(&request, &decision.workflow)) {
            let changes = decision.records.into_iter().flat_map(|record| record.entry.detail.changes);
            return Ok(Acted::NeedsApproval(request, changes.collect()));
        }
        let audit = decision.records.first_mut().and_then(|record| {
            record.entry.detail.approved_by = approver.map(|approver| approver.name.clone());
            stored.audit_of_action(&record.entry)
        });
        let decision = self.inbox.give_mail(decision).await?;
        let driven = self.drive(Transition { stored, decision, audit, has_queued: true }).await?;
        Ok(driven.map_or(Acted::TryAgain, |(driven, _)| Acted::Decided(Box::new(driven.stored))))
    }
}
