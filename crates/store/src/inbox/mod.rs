//! The inbox: durable messages to workflows, each written in its sender's transaction. They are signals, and the mail
//! between a parent and its branches.
//!
//! A signal is stored at once, whatever the workflow is doing: its sender may be the very service whose reply the workflow
//! is waiting for. The waker gives it to the workflow when its step is reached.

mod mail;
mod pass_on;
mod unused;

use std::sync::Arc;

use model::{
    flow::Op,
    ids::WorkflowId,
    json::Json,
    limits,
    machine::{Decision, Input, Signal, Workflow},
    problem::{Problem, ProblemKind},
    text::clip,
};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Lookout, Pool, Result, Runner, Stored, Workflows};

/// The signals that workflows have been sent.
pub struct Inbox {
    pub(crate) pool: Pool,
    pub(crate) workflows: Arc<Workflows>,
    pub(crate) lookout: Arc<Lookout>,
}

/// A signal as it is kept.
struct Kept {
    workflow: WorkflowId,
    signal: Signal,
    /// It is not yet known to have been taken, or to be of no use.
    is_pending: bool,
}

impl Inbox {
    /// Stores a signal for a step, and gives it its number. Returns false for a repeat, which gets the number of the
    /// signal that it repeats.
    pub async fn deliver(
        &self,
        tx: &mut PgConnection,
        stored: &Stored,
        step: usize,
        signal: &mut Signal,
    ) -> Result<bool> {
        let (id, step) = (stored.workflow.id, &stored.workflow.flow.steps[step]);
        let take_turn = sqlx::query("select pg_advisory_xact_lock(hashtextextended($1::uuid::text, 0))");
        take_turn.bind(id.0).execute(&mut *tx).await?;
        let mut earlier = read(&mut *tx, &[id.0]).await?;
        earlier.retain(|kept| kept.signal.name == signal.name);
        if let Some(same) = earlier.iter().find(|kept| step.is_plain_wait() || kept.signal.body == signal.body) {
            signal.number = same.signal.number;
            return Ok(false);
        }
        if earlier.len() >= limits::SIGNALS {
            let limit = format!("{} signals of one name", limits::SIGNALS);
            return Err(Problem::too_large("The workflow", &limit).into());
        }
        signal.number = earlier.len() as u32;
        if stored.runner == Runner::Coordinator {
            // A node that has just found no signal, and is about to give the wait up, must look again.
            let fence = sqlx::query("update open_workflows set fence = fence + 1 where id = $1 and owner is null");
            fence.bind(id.0).execute(&mut *tx).await?;
        }
        let insert = sqlx::query(
            "insert into signals (workflow_id, name, number, step, actor, body, reason) values ($1, $2, $3, $4, $5, $6, $7)",
        );
        let insert = insert.bind(id.0).bind(&signal.name).bind(signal.number as i32).bind(&step.name);
        insert.bind(&signal.actor).bind(signal.body.as_str()).bind(&signal.reason).execute(tx).await?;
        self.lookout.wake();
        Ok(true)
    }

    /// Every signal that the workflow has been sent, in order within each name.
    pub async fn all_signals(&self, id: WorkflowId) -> Result<Vec<Signal>> {
        Ok(read(&self.pool, &[id.0]).await?.into_iter().map(|kept| kept.signal).collect())
    }

    /// Those of them that it may yet take.
    pub async fn pending_signals(&self, id: WorkflowId) -> Result<Vec<Signal>> {
        let kept = read(&self.pool, &[id.0]).await?;
        Ok(kept.into_iter().filter(|kept| kept.is_pending).map(|kept| kept.signal).collect())
    }

    /// Adds what follows from the signals that have come to a decision that is not yet stored.
    pub async fn give_signals(&self, mut decision: Decision) -> Result<Decision> {
        if decision.workflow.listens() {
            // One that the workflow does not take changes nothing.
            for signal in Box::pin(self.pending_signals(decision.workflow.id)).await? {
                decision = self.workflows.decide_next(decision, Input::Signal(signal))?;
            }
        }
        Ok(decision)
    }
}

async fn read(database: impl sqlx::PgExecutor<'_>, ids: &[Uuid]) -> Result<Vec<Kept>> {
    let query = sqlx::query_as(
        "select workflow_id, name, number, actor, body, reason, is_pending from signals
         where workflow_id = any($1) order by workflow_id, name, number",
    );
    type Row = (Uuid, String, i32, String, String, Option<String>, bool);
    let kept = |(id, name, number, actor, body, reason, is_pending): Row| {
        let signal = Signal { name, number: number as u32, actor, body: Json::parse(&body)?, reason };
        Ok(Kept { workflow: WorkflowId(id), signal, is_pending })
    };
    query.bind(ids).fetch_all(database).await?.into_iter().map(kept).collect()
}

/// The step and the operation that the signal of this name answers.
pub fn place_of_signal(workflow: &Workflow, name: &str) -> Result<(usize, Op), Problem> {
    workflow.flow.place_of_signal(name).ok_or_else(|| {
        let known = workflow.flow.all_signals().join(", ");
        let detail = format!("The flow waits for no signal {:?}. Its signals are: [{known}].", clip(name, 80));
        Problem::new(ProblemKind::NotFound, detail)
    })
}
