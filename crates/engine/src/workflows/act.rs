//! Carrying out a person's action.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use model::{
    access::{Caller, Right},
    action::{Action, ActionRequest, checked_reason},
    flow::Flow,
    ids::WorkflowId,
    json::Json,
    machine::{self, Input},
    problem::{Problem, ProblemKind},
    time::Span,
    view::WorkflowView,
};

use super::Stored;
use crate::{Engine, Result, audit::NewRecord, coordinator::Step, temporal::Act};

/// How long an action waits for the call in flight.
const PATIENCE: Duration = Duration::from_secs(60);

impl Engine {
    /// Returns the workflow as the action left it. If the action waits for a second person, the workflow is unchanged
    /// and its `situation` has the approval.
    pub async fn act(&self, caller: &Caller, id: WorkflowId, request: ActionRequest) -> Result<WorkflowView> {
        self.carry_out(caller, id, &request, None).await
    }

    pub(super) async fn carry_out(
        &self,
        caller: &Caller,
        id: WorkflowId,
        request: &ActionRequest,
        approver: Option<&Caller>,
    ) -> Result<WorkflowView> {
        caller.require(Right::Act)?;
        checked_reason(&request.reason)?;
        let began = Instant::now();
        while began.elapsed() < PATIENCE && !self.stopping.is_cancelled() {
            let mut stored = self.load(id).await?;
            if stored.workflow.flow.engine.is_some() && stored.workflow.state.revision < request.revision {
                self.catch_up(&stored).await;
                stored = self.load(id).await?;
            }
            stored.workflow.check_revision(request.revision)?;
            if stored.workflow.tracked().is_some() {
                self.act_on_execution(caller, &stored, request).await?;
                return self.workflow(caller, id).await;
            } else if stored.workflow.is_watched() {
                self.act_on_row(caller, &stored, request).await?;
                return self.workflow(caller, id).await;
            } else if stored.owner.is_some() {
                self.wait_for_turn(id).await?;
                continue;
            }
            let (request, flow) = &self.settle_move(&mut stored, request).await?;
            if approver.is_none() && stored.workflow.needs_approval(request.action) {
                let step = self.decide_action(caller, stored, request, flow.clone(), None)?;
                self.ask_for_approval(caller, &step, request).await?;
                return self.workflow(caller, id).await;
            }
            let is_done_there = stored.workflow.flow.engine.is_some() && {
                let act = Act {
                    actor: caller.name.clone(),
                    approved_by: approver.map(|approver| approver.name.clone()),
                    request: request.clone(),
                    flow: flow.as_ref().map(|flow| Json::parse(&flow.content)).transpose()?,
                    until: Span::from(PATIENCE).after(self.now()),
                };
                self.act_on_temporal(&stored, act).await?
            };
            let after = match is_done_there {
                true => Some(self.load(id).await?),
                false => self
                    .drive(self.decide_action(caller, stored, request, flow.clone(), approver)?)
                    .await?
                    .map(|(driven, _)| driven.stored),
            };
            if let Some(after) = after {
                metrics::counter!("sagadesk_actions_total", "action" => <&str>::from(request.action)).increment(1);
                return self.plain_view(approver.unwrap_or(caller), &after).await;
            }
        }
        Err(Problem::new(ProblemKind::Busy, "A call is still in flight, and nothing was changed. Try again shortly.")
            .into())
    }

    /// For a move, names its version in the request and in the header that will be stored, and gives that version.
    async fn settle_move(
        &self,
        stored: &mut Stored,
        request: &ActionRequest,
    ) -> Result<(ActionRequest, Option<Arc<Flow>>)> {
        if request.action != Action::Move {
            return Ok((request.clone(), None));
        }
        let (version, flow) =
            self.destination(stored, request.version).await?.map_err(|why| why.refusal_of(Action::Move))?;
        self.check_runnable(&flow)?;
        Arc::make_mut(&mut stored.header).version = version;
        Ok((ActionRequest { version: Some(version), ..request.clone() }, Some(flow)))
    }

    fn decide_action(
        &self,
        caller: &Caller,
        stored: Stored,
        request: &ActionRequest,
        flow: Option<Arc<Flow>>,
        approver: Option<&Caller>,
    ) -> Result<Step> {
        let action = Input::Action { actor: caller.name.clone(), request: request.clone(), flow };
        let mut decision =
            self.in_world(|world| machine::decide(&stored.workflow, Input::Orphaned, world)?.then(action, world))?;
        let audit = decision.records.first_mut().and_then(|record| {
            record.entry.detail.approved_by = approver.map(|approver| approver.name.clone());
            NewRecord::of_action(&stored, &record.entry)
        });
        Ok(Step { stored, decision, audit, has_queued: true })
    }

    /// Holds back the next try for a moment, or a step that retries quickly would never leave a gap.
    async fn wait_for_turn(&self, id: WorkflowId) -> Result<()> {
        let want =
            "update open_workflows set wanted_until = now() + interval '1 second' where id = $1 and owner is not null";
        sqlx::query(want).bind(id.0).execute(&self.pool).await?;
        tokio::time::sleep(Duration::from_millis(50)).await;
        Ok(())
    }
}
