//! A flow's checks, with no workflow.

use model::{
    access::{Caller, Right},
    flow::Op,
    ids::WorkflowId,
    json::Json,
    machine::{self, Input, Stop},
    problem::{Problem, ProblemKind},
    view::{CheckResult, Surroundings},
};
use store::{Result, Trace};
use uuid::Uuid;

use super::Starter;

impl Starter {
    /// Makes each check once, in order, up to the first that does not pass. Nothing is stored.
    pub async fn dry_run(&self, caller: &Caller, flow: &str, payload: Json) -> Result<Vec<CheckResult>> {
        caller.require(Right::Start)?;
        caller.require_flow(flow)?;
        payload.check_as_payload("The payload")?;
        let ((_, flow), id) = (self.flows.current(flow).await?, WorkflowId(Uuid::now_v7()));
        let fields = self.flows.fields_of(&flow.name).await?;
        // A key of its own, so that no service replays an answer to it, or its answers to an order.
        let key = id.to_string();
        let mut workflow =
            self.workflows.in_world(|world| machine::start(id, flow, &key, payload, &caller.name, world)).workflow;
        let mut results: Vec<CheckResult> = Vec::new();
        while let Some(call) =
            workflow.current().filter(|call| call.op == Op::Check && results.iter().all(|result| result.passed))
        {
            let (index, step) = (call.step, workflow.step(call).name.clone());
            if workflow.service_of(call).is_none() {
                return Err(Problem::invalid(format!(
                    "The check of {step:?} is a message, which a dry run does not send."
                ))
                .into());
            }
            let tried = self.workflows.decide(&workflow, Input::Due)?;
            let Some(request) = tried.request else {
                let lacking: Vec<_> =
                    workflow.request(call).err().into_iter().flatten().map(|path| path.to_string()).collect();
                let detail = format!(
                    "The check of {step:?} cannot be made without {}. Add it to the payload.",
                    lacking.join(", ")
                );
                return Err(Problem::new(ProblemKind::ValuesNeeded, detail).into());
            };
            let permit = self.services.permit(&request.service, true);
            let busy = || {
                Problem::new(
                    ProblemKind::Busy,
                    format!("The service {} is paused or has no room. Try again later.", request.service),
                )
            };
            let response = permit.ok_or_else(busy)?.call(request, id, Trace::new(None, id), self.clock.now()).await;
            workflow = self.workflows.decide(&tried.workflow, Input::Response(response))?.workflow;
            let failure = workflow.state.call(index, Op::Check).and_then(|check| check.failure.clone());
            let is_unsaved =
                matches!(workflow.state.stop, Some(Stop::ReplyLacks(_) | Stop::ReplyTooLarge | Stop::PayloadFull(_)));
            let passed = workflow.state.call(index, Op::Check).is_some_and(|check| check.is_done()) && !is_unsaved;
            let around = Surroundings { now: self.clock.now(), private: &fields.private, signals: &[] };
            results.push(CheckResult { step, passed, failure, says: workflow.situation(&around).refusal });
        }
        Ok(results)
    }
}
