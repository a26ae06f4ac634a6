//! The inbox: durable messages to workflows, each written in its sender's transaction. Today they are signals.
//!
//! One is stored at once, whatever the workflow is doing: its sender may be the very service whose reply the workflow
//! is waiting for. The waker gives it to the workflow when its step is reached.

mod unused;

use std::sync::Arc;

use model::{
    ids::WorkflowId,
    json::Json,
    machine::{Signal, Workflow},
    problem::{Problem, ProblemKind},
    text::clip,
};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Pool, Result, Runner, Stored, Workflows};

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

/// The signals that workflows have been sent.
pub struct Inbox {
    pub(crate) pool: Pool,
    pub(crate) workflows: Arc<Workflows>,
}

impl Inbox {
    /// Stores a signal for the step that waits for it. Returns whether it is the first of its name, which alone counts.
    pub async fn deliver(&self, tx: &mut PgConnection, stored: &Stored, step: usize, signal: &Signal) -> Result<bool> {
        let workflow = &stored.workflow;
        if stored.runner == Runner::Coordinator {
            // A node that has just found no signal, and is about to give the wait up, must look again.
            let fence = sqlx::query("update open_workflows set fence = fence + 1 where id = $1 and owner is null");
            fence.bind(workflow.id.0).execute(&mut *tx).await?;
        }
        let insert = sqlx::query(
            "insert into signals (workflow_id, name, step, actor, body, reason) values ($1, $2, $3, $4, $5, $6) on conflict do nothing",
        );
        let insert = insert.bind(workflow.id.0).bind(&signal.name).bind(&workflow.flow.steps[step].name);
        let insert = insert.bind(&signal.actor).bind(signal.body.as_str()).bind(&signal.reason);
        Ok(insert.execute(tx).await?.rows_affected() > 0)
    }

    /// Whether the workflow has been sent a signal of this name.
    pub async fn has_signal(&self, id: WorkflowId, name: &str) -> Result<bool> {
        let query = sqlx::query_scalar("select exists (select from signals where workflow_id = $1 and name = $2)");
        Ok(query.bind(id.0).bind(name).fetch_one(&self.pool).await?)
    }

    /// Makes each workflow due that is waiting for a signal which has come, and raises those that came in vain.
    pub async fn pass_signals_on(&self) -> Result<()> {
        let overtaken: Vec<(Uuid, String)> = sqlx::query_as(PASS_ON).fetch_all(&self.pool).await?;
        for (id, name) in overtaken {
            let stored = self.workflows.load(WorkflowId(id)).await?;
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

    /// The signal that the workflow is waiting for, if it has come.
    pub async fn signal_for(&self, workflow: &Workflow) -> Result<Option<Signal>> {
        let Some((name, _)) = workflow.awaited() else { return Ok(None) };
        Ok(self.kept_signals(workflow.id).await?.into_iter().find(|signal| signal.name == name))
    }

    /// Every signal that the workflow has been sent.
    pub async fn kept_signals(&self, id: WorkflowId) -> Result<Vec<Signal>> {
        let query = sqlx::query_as("select name, actor, body, reason from signals where workflow_id = $1");
        let rows: Vec<(String, String, String, Option<String>)> = query.bind(id.0).fetch_all(&self.pool).await?;
        let signal = |(name, actor, body, reason): (String, String, String, Option<String>)| {
            Ok(Signal { name, actor, body: Json::parse(&body)?, reason })
        };
        rows.into_iter().map(signal).collect()
    }

    /// The names of those that it has not yet taken.
    pub async fn pending_signals(&self, id: WorkflowId) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("select name from signals where workflow_id = $1 and is_pending order by at");
        Ok(query.bind(id.0).fetch_all(&self.pool).await?)
    }
}

/// The step that waits for the signal of this name.
pub fn waiting_step(workflow: &Workflow, name: &str) -> Result<usize, Problem> {
    let signals = || workflow.flow.steps.iter().map(|step| step.wait.as_ref().map(|wait| wait.signal.as_str()));
    signals().position(|signal| signal == Some(name)).ok_or_else(|| {
        let known = signals().flatten().collect::<Vec<_>>().join(", ");
        let detail = format!("The flow waits for no signal {:?}. Its signals are: [{known}].", clip(name, 80));
        Problem::new(ProblemKind::NotFound, detail)
    })
}
