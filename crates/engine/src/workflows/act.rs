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
    time::{Span, Time},
    view::WorkflowView,
};

use super::Stored;
use crate::{
    Engine, Error, Result,
    audit::NewRecord,
    coordinator::Step,
    temporal::{Act, Acted},
};

/// How long an action waits for the call in flight.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);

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
            if !request.is_plain_pause() || stored.workflow.is_watched() {
                stored.workflow.check_revision(request.revision)?;
            }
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
            let mut needs_approval = false;
            if stored.workflow.flow.engine.is_some() {
                let act = Act {
                    actor: caller.name.clone(),
                    approved_by: approver.map(|approver| approver.name.clone()),
                    request: request.clone(),
                    flow: flow.as_ref().map(|flow| Json::parse(&flow.content)).transpose()?,
                    until: self.end_of_patience(),
                };
                match self.act_on_temporal(&stored, act).await? {
                    Acted::Done => {
                        return self.report_action(approver.unwrap_or(caller), request, &self.load(id).await?).await;
                    }
                    Acted::NeedsApproval => needs_approval = true,
                    Acted::LeftToUs => {}
                }
            }
            let (step, is_guarded) = self.decide_action(caller, stored, request, flow.clone(), approver)?;
            if needs_approval || (is_guarded && approver.is_none()) {
                self.ask_for_approval(caller, &step, request).await?;
                return self.workflow(caller, id).await;
            }
            if let Some((driven, _)) = self.drive(step).await? {
                return self.report_action(approver.unwrap_or(caller), request, &driven.stored).await;
            }
        }
        Err(still_in_flight())
    }

    async fn report_action(&self, caller: &Caller, request: &ActionRequest, after: &Stored) -> Result<WorkflowView> {
        metrics::counter!("sagadesk_actions_total", "action" => <&str>::from(request.action)).increment(1);
        self.plain_view(caller, after).await
    }

    /// For Temporal, which judges it by its own clock. Of our two the later is taken, in case one was set back.
    pub(super) fn end_of_patience(&self) -> Time {
        Span::from(PATIENCE).after(self.now().max(chrono::Utc::now()))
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
        Arc::make_mut(&mut stored.header).version = version;
        Ok((ActionRequest { version: Some(version), ..request.clone() }, Some(flow)))
    }

    /// Also says whether the action needs a second person.
    fn decide_action(
        &self,
        caller: &Caller,
        stored: Stored,
        request: &ActionRequest,
        flow: Option<Arc<Flow>>,
        approver: Option<&Caller>,
    ) -> Result<(Step, bool)> {
        let action = Input::Action { actor: caller.name.clone(), request: request.clone(), flow };
        let before = self.in_world(|world| machine::decide(&stored.workflow, Input::Orphaned, world))?.workflow;
        let mut decision = self.in_world(|world| machine::decide(&before, action, world))?;
        let needs_approval = before.needs_approval_for(request, &decision.workflow);
        let audit = decision.records.first_mut().and_then(|record| {
            record.entry.detail.approved_by = approver.map(|approver| approver.name.clone());
            NewRecord::of_action(&stored, &record.entry)
        });
        Ok((Step { stored, decision, audit, has_queued: true }, needs_approval))
    }

    /// Holds back the next call for a moment, or a workflow that keeps moving would never leave a gap. The new fence
    /// makes the node that has the call out read the row again, and see that it is wanted.
    pub(super) async fn wait_for_turn(&self, id: WorkflowId) -> Result<()> {
        let want = "update open_workflows
                    set wanted_until = now() + interval '1 second', fence = fence + ((wanted_until > now()) is not true)::int
                    where id = $1 and owner is not null";
        sqlx::query(want).bind(id.0).execute(&self.pool).await?;
        tokio::time::sleep(Duration::from_millis(50)).await;
        Ok(())
    }
}

pub(super) fn still_in_flight() -> Error {
    Problem::new(ProblemKind::Busy, "A call is still in flight, and nothing was changed. Try again shortly.").into()
}
