//! Sending a signal to a workflow.

use model::{
    access::{Caller, Right, Role},
    action::checked_reason,
    ids::WorkflowId,
    json::Json,
    limits,
    machine::{Op, Signal},
    problem::{Problem, ProblemKind},
};
use serde_json::json;
use store::{Result, Runner, Stored, waiting_step};

use super::Actions;

impl Actions {
    /// Sends a signal, and returns whether it is the first of its name. A repeat changes nothing, whatever its body.
    pub async fn signal(
        &self,
        caller: &Caller,
        id: WorkflowId,
        name: &str,
        body: Json,
        reason: Option<&str>,
    ) -> Result<bool> {
        caller.require(Right::Start)?;
        body.check_as_payload("The signal")?;
        let needs_reason = matches!(caller.role, Role::Operator | Role::Manager);
        let reason = reason.or(needs_reason.then_some("")).map(checked_reason).transpose()?;
        let signal = Signal { name: name.to_owned(), actor: caller.name.clone(), body, reason };

        let stored = self.workflows.load_for(caller, id).await?;
        let step = waiting_step(&stored.workflow, name)?;
        let is_repeat = self.inbox.has_signal(id, name).await?;
        if !is_repeat && !stored.workflow.has_no_use_for_signal(step) {
            check_signal(caller, &stored, step, &signal.body)?;
        }
        let is_first = !is_repeat && self.keep_signal(caller, &stored, step, &signal).await?;
        if !stored.workflow.status().has_ended() {
            self.runners.of(&stored).signal(&stored, name).await?;
            self.runners.refresh(&stored).await;
        }
        // Read again now that it is kept, since the wait's deadline may have passed meanwhile.
        let stored = self.workflows.load(id).await?;
        if !stored.workflow.has_no_use_for_signal(step) {
            return Ok(is_first);
        }
        self.inbox.raise_unused_signal(&stored, step).await?;
        let detail = "The workflow was cancelled, undone or closed before it could take this signal. \
            The signal is on its timeline, and staff have a case for it.";
        Err(Problem::new(ProblemKind::NotOpen, detail).into())
    }

    async fn keep_signal(&self, caller: &Caller, stored: &Stored, step: usize, signal: &Signal) -> Result<bool> {
        let mut tx = self.pool.begin().await?;
        let is_first = self.inbox.deliver(&mut tx, stored, step, signal).await?;
        if is_first && caller.is_staff() {
            let record = stored.audit_record(caller, "signal").reason(signal.reason.clone());
            record.detail(json!({ "signal": signal.name })).insert(&mut tx).await?;
        }
        tx.commit().await?;
        Ok(is_first)
    }
}

/// Only the first signal of a name counts, so one that could not be used is refused while its sender can mend it.
fn check_signal(caller: &Caller, stored: &Stored, step: usize, body: &Json) -> Result<(), Problem> {
    let workflow = &stored.workflow;
    if workflow.status().has_ended() {
        let detail = format!("The workflow is {} already, and takes no signal.", workflow.status());
        return Err(Problem::new(ProblemKind::NotOpen, detail));
    }
    if stored.runner == Runner::Hosted && body.as_str().len() > limits::TEMPORAL_BYTES {
        return Err(Problem::too_large("A signal to a flow that runs on Temporal", "256 KiB"));
    }
    if caller.is_staff() && workflow.signal_needs_approval(step) {
        let detail = "This signal reaches a step marked `approval`, so staff cannot send it alone. \
            Pause the workflow and mark the wait as done, which asks a second person.";
        return Err(Problem::new(ProblemKind::ApprovalNeeded, detail));
    }
    let saved = workflow.flow.steps[step].save(Op::Run).into_iter().flat_map(|save| save.values());
    let lacking: Vec<String> = saved.filter(|path| body.at(path).is_none()).map(ToString::to_string).collect();
    if lacking.is_empty() {
        return Ok(());
    }
    let lacking = lacking.join(", ");
    let detail = format!("The signal lacks {lacking}, which its wait saves. Send it again with that in its body.");
    Err(Problem::new(ProblemKind::ValuesNeeded, detail).about(lacking))
}
