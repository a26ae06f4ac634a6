//! Signals. One is stored at once, whatever the workflow is doing: its sender may be the very service whose reply the
//! workflow is waiting for. The waker gives it to the workflow when its step is reached.

use model::{
    access::{Caller, Right, Role},
    action::checked_reason,
    ids::WorkflowId,
    json::Json,
    limits,
    machine::{Op, Signal, Workflow},
    problem::{Problem, ProblemKind},
    text::clip,
};
use serde_json::json;
use uuid::Uuid;

use super::Stored;
use crate::{Engine, Result, audit::NewRecord};

/// A signal stops being pending once its workflow has completed, or its step is past. It gives those that are still
/// pending though their workflows have turned back or been closed.
const PASS_ON: &str = "
    with spent as (
        update signals s set is_pending = false
        where is_pending and (
            not exists (select from workflows where id = s.workflow_id and status <> 'completed')
            or exists (select from timeline where workflow_id = s.workflow_id and step = s.step and kind in ('signal', 'skipped', 'mark_done')))
        returning workflow_id, name),
    woken as (
        update open_workflows set wake_at = now() where wake_at > now() and id in (
            select o.id from signals s join open_workflows o on (o.id, o.step) = (s.workflow_id, s.step)
            where is_pending and wake_at > now() for update of o skip locked))
    select workflow_id, name from signals s
    where is_pending and (workflow_id, name) not in (table spent)
      and (select status from workflows where id = s.workflow_id) in ('compensating', 'compensated', 'resolved')
    limit 200";

impl Engine {
    /// Returns whether it is the first of its name. A repeat changes nothing, whatever its body.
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

        let stored = self.load_for(caller, id).await?;
        let step = waiting_step(&stored.workflow, name)?;
        let had = sqlx::query_scalar("select exists (select from signals where workflow_id = $1 and name = $2)");
        let is_repeat: bool = had.bind(id.0).bind(name).fetch_one(&self.pool).await?;
        if !is_repeat && !stored.workflow.has_no_use_for_signal(step) {
            check_signal(caller, &stored.workflow, step, &signal.body)?;
        }
        let is_first = !is_repeat && self.keep_signal(caller, &stored, step, &signal).await?;
        if stored.workflow.flow.engine.is_some() && !stored.workflow.status().has_ended() {
            self.signal_on_temporal(&stored, name).await?;
            self.catch_up(&stored).await;
        }
        // Read again now that it is kept, since the wait's deadline may have passed meanwhile.
        let stored = self.load(id).await?;
        if !stored.workflow.has_no_use_for_signal(step) {
            return Ok(is_first);
        }
        self.raise_unused_signal(&stored, step).await?;
        let detail = "The workflow was cancelled, undone or closed before it could take this signal. \
            The signal is on its timeline, and staff have a case for it.";
        Err(Problem::new(ProblemKind::NotOpen, detail).into())
    }

    async fn keep_signal(&self, caller: &Caller, stored: &Stored, step: usize, signal: &Signal) -> Result<bool> {
        let (workflow, mut tx) = (&stored.workflow, self.pool.begin().await?);
        if workflow.flow.engine.is_none() {
            // A node that has just found no signal, and is about to give the wait up, must look again.
            let fence = sqlx::query("update open_workflows set fence = fence + 1 where id = $1 and owner is null");
            fence.bind(workflow.id.0).execute(&mut *tx).await?;
        }
        let keep = sqlx::query(
            "insert into signals (workflow_id, name, step, actor, body, reason) values ($1, $2, $3, $4, $5, $6) on conflict do nothing",
        );
        let keep = keep.bind(workflow.id.0).bind(&signal.name).bind(&workflow.flow.steps[step].name);
        let keep = keep.bind(&signal.actor).bind(signal.body.as_str()).bind(&signal.reason);
        let is_first = keep.execute(&mut *tx).await?.rows_affected() > 0;
        if is_first && caller.is_staff() {
            let record = NewRecord::new(caller, "signal", stored.subject()).workflow(workflow.id);
            record.reason(signal.reason.clone()).detail(json!({ "signal": signal.name })).insert(&mut tx).await?;
        }
        tx.commit().await?;
        Ok(is_first)
    }

    /// Makes each workflow due that is waiting for a signal which has come, and raises those that came in vain.
    pub(crate) async fn pass_signals_on(&self) -> Result<()> {
        let overtaken: Vec<(Uuid, String)> = sqlx::query_as(PASS_ON).fetch_all(&self.pool).await?;
        for (id, name) in overtaken {
            let stored = self.load(WorkflowId(id)).await?;
            match waiting_step(&stored.workflow, &name) {
                Ok(step) if stored.workflow.has_no_use_for_signal(step) => {
                    self.raise_unused_signal(&stored, step).await?
                }
                _ => {
                    let spend =
                        sqlx::query("update signals set is_pending = false where workflow_id = $1 and name = $2");
                    spend.bind(id).bind(name).execute(&self.pool).await?;
                }
            }
        }
        Ok(())
    }

    pub(crate) async fn signal_for(&self, workflow: &Workflow) -> Result<Option<Signal>> {
        let Some((name, _)) = workflow.awaited() else { return Ok(None) };
        Ok(self.kept_signals(workflow.id).await?.into_iter().find(|signal| signal.name == name))
    }

    pub(crate) async fn kept_signals(&self, id: WorkflowId) -> Result<Vec<Signal>> {
        let query = sqlx::query_as("select name, actor, body, reason from signals where workflow_id = $1");
        let rows: Vec<(String, String, String, Option<String>)> = query.bind(id.0).fetch_all(&self.pool).await?;
        let signal = |(name, actor, body, reason): (String, String, String, Option<String>)| {
            Ok(Signal { name, actor, body: Json::parse(&body)?, reason })
        };
        rows.into_iter().map(signal).collect()
    }

    pub(super) async fn pending_signals(&self, id: WorkflowId) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("select name from signals where workflow_id = $1 and is_pending order by at");
        Ok(query.bind(id.0).fetch_all(&self.pool).await?)
    }
}

/// The step that waits for the signal of this name.
fn waiting_step(workflow: &Workflow, name: &str) -> Result<usize, Problem> {
    let signals = || workflow.flow.steps.iter().map(|step| step.wait.as_ref().map(|wait| wait.signal.as_str()));
    signals().position(|signal| signal == Some(name)).ok_or_else(|| {
        let known = signals().flatten().collect::<Vec<_>>().join(", ");
        let detail = format!("The flow waits for no signal {:?}. Its signals are: [{known}].", clip(name, 80));
        Problem::new(ProblemKind::NotFound, detail)
    })
}

/// Only the first signal of a name counts, so one that could not be used is refused while its sender can mend it.
fn check_signal(caller: &Caller, workflow: &Workflow, step: usize, body: &Json) -> Result<(), Problem> {
    if workflow.status().has_ended() {
        let detail = format!("The workflow is {} already, and takes no signal.", workflow.status());
        return Err(Problem::new(ProblemKind::NotOpen, detail));
    }
    if workflow.flow.engine.is_some() && body.as_str().len() > limits::TEMPORAL_BYTES {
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
