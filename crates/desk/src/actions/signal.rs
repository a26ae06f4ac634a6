//! Sending a signal to a workflow.

use model::{
    access::{Caller, Right, Role},
    action::checked_reason,
    flow::Outcome,
    ids::WorkflowId,
    json::Json,
    limits,
    machine::{Signal, SignalFate},
    problem::{Problem, ProblemKind},
};
use serde_json::json;
use store::{Result, Runner, Stored, place_of_signal};

use super::Actions;
use crate::workflows::saved_by_wait;

/// What came of a signal that is durable.
pub struct Signalled {
    /// It repeats none that came before.
    pub is_new: bool,
    pub fate: SignalFate,
}

impl Actions {
    /// Sends a signal, and returns whether it is new. One that staff now have a case for is an error.
    pub async fn signal(
        &self,
        caller: &Caller,
        id: WorkflowId,
        name: &str,
        body: Json,
        reason: Option<&str>,
    ) -> Result<bool> {
        let Signalled { is_new, fate } = self.deliver_signal(caller, id, name, body, reason).await?;
        let cause = match fate {
            SignalFate::Unused => "The workflow was cancelled, undone or closed before it could take this signal.",
            SignalFate::Contrary => "The signal's step has ended, and not as the signal says.",
            _ => return Ok(is_new),
        };
        let detail = format!("{cause} The signal is on its timeline, and staff have a case for it.");
        Err(Problem::new(ProblemKind::NotOpen, detail).into())
    }

    /// Stores a signal, and passes it on. A repeat changes nothing: one with the same body or, for a wait with no
    /// `replies`, with any.
    pub async fn deliver_signal(
        &self,
        caller: &Caller,
        id: WorkflowId,
        name: &str,
        body: Json,
        reason: Option<&str>,
    ) -> Result<Signalled> {
        caller.require(Right::Start)?;
        body.check_as_payload("The signal")?;
        let needs_reason = matches!(caller.role, Role::Operator | Role::Manager);
        let reason = reason.or(needs_reason.then_some("")).map(checked_reason).transpose()?;
        let mut signal = Signal { name: name.to_owned(), number: 0, actor: caller.name.clone(), body, reason };

        let stored = self.addressee(self.workflows.load_for(caller, id).await?, name, &signal.body).await?;
        let id = stored.workflow.id;
        let (step, _) = place_of_signal(&stored.workflow, name)?;
        let mut tx = self.pool.begin().await?;
        let is_new = self.inbox.deliver(&mut tx, &stored, step, &mut signal).await?;
        if is_new {
            let says = self.workflows.in_world(|world| stored.workflow.meaning_of_signal(name, &signal.body, world));
            check_signal(caller, &stored, step, &signal.body, says == Some(Outcome::Done))?;
        }
        if is_new && caller.is_staff() {
            let record = stored.audit_record(caller, "signal").reason(signal.reason.clone());
            record.detail(json!({ "signal": signal.name })).insert(&mut tx).await?;
        }
        tx.commit().await?;
        if !stored.workflow.status().has_ended() {
            self.runners.of(&stored).signal(&stored, name).await?;
            self.runners.refresh(&stored).await;
        }
        // Read again now that it is kept, since the wait's deadline may have passed meanwhile.
        let (stored, all) = (self.workflows.load(id).await?, self.inbox.all_signals(id).await?);
        Ok(Signalled { is_new, fate: self.inbox.settle(&stored, &signal, &all).await? })
    }
}

/// A signal that could not be used is refused while its sender can mend it.
fn check_signal(caller: &Caller, stored: &Stored, step: usize, body: &Json, says_done: bool) -> Result<(), Problem> {
    let workflow = &stored.workflow;
    let described = &workflow.flow.steps[step];
    if described.wait.is_some() && workflow.has_no_use_for_signal(step) {
        return Ok(());
    }
    if described.is_plain_wait() && workflow.status().has_ended() {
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
    let saved = saved_by_wait(described).filter(|_| says_done);
    let lacking: Vec<String> = saved.filter(|path| body.at(path).is_none()).map(ToString::to_string).collect();
    if lacking.is_empty() {
        return Ok(());
    }
    let lacking = lacking.join(", ");
    let detail = format!("The signal lacks {lacking}, which its wait saves. Send it again with that in its body.");
    Err(Problem::new(ProblemKind::ValuesNeeded, detail).about(lacking))
}
