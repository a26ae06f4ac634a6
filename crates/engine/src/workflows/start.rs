//! Starting a workflow, and waiting for its outcome.

use std::{sync::Arc, time::Duration};

use model::{
    access::{Caller, Right},
    ids::{OWN_SOURCE, WorkflowId},
    json::Json,
    limits, machine,
    problem::{Problem, ProblemKind},
    status::Status,
    view::{Header, WorkflowView},
};
use tokio::task::JoinHandle;
use uuid::Uuid;

use super::Stored;
use crate::{
    Engine, Result,
    coordinator::{Driven, Step},
    error::stored,
    trace::Trace,
};

pub struct Start {
    pub flow: String,
    pub key: String,
    pub payload: Json,
    pub traceparent: Option<String>,
    /// How long to hold the answer for the workflow to be blocked, stuck or ended.
    pub wait: Duration,
}

pub struct Started {
    /// False if the flow already had a workflow with this key and payload.
    pub created: bool,
    pub workflow: WorkflowView,
}

impl Engine {
    pub async fn start(&self, caller: &Caller, start: Start) -> Result<Started> {
        caller.require(Right::Start)?;
        check_key(&start.key)?;
        start.payload.check_as_payload("The payload")?;
        let mut step = self.first_step(caller, &start).await?;
        let (id, mut task) = (step.stored.workflow.id, None);
        let created = if step.stored.workflow.flow.engine.is_some() {
            Box::pin(self.start_on_temporal(&mut step.stored, &step.decision)).await?
        } else if let Some((driven, driving)) = self.drive(step).await? {
            if start.wait.is_zero() {
                return Ok(Started { created: true, workflow: driven.view(caller) });
            }
            task = Some(driving);
            true
        } else {
            false
        };
        let id = if created { id } else { Box::pin(self.same_start(&start)).await? };
        let waiting = tokio::time::timeout(start.wait, self.until_settled(id, task));
        let workflow = match self.stopping.run_until_cancelled(waiting).await {
            Some(Ok(Some(driven))) => driven.view(caller),
            _ => Box::pin(async { self.plain_view(caller, &self.load(id).await?).await }).await?,
        };
        Ok(Started { created, workflow })
    }

    async fn first_step(&self, caller: &Caller, start: &Start) -> Result<Step> {
        let (version, flow) = Box::pin(self.current_flow(&start.flow)).await?;
        self.check_runnable(&flow)?;
        if flow.engine.is_some() && start.payload.as_str().len() > limits::TEMPORAL_BYTES {
            return Err(Problem::too_large("The payload of a flow that runs on Temporal", "256 KiB").into());
        }
        let id = WorkflowId(Uuid::now_v7());
        let (decision, started_at) = self.in_world(|world| {
            (machine::start(id, flow.clone(), start.payload.clone(), &caller.name, world), world.now)
        });
        let traceparent =
            start.traceparent.as_deref().filter(|header| header.len() < 256 && Trace::parse(header).is_some());
        let stored = Stored {
            workflow: decision.workflow.clone(),
            header: Arc::new(Header { source: OWN_SOURCE.to_owned(), version, key: start.key.clone(), started_at }),
            trace: Trace::new(traceparent, id),
            traceparent: traceparent.map(Into::into),
            fence: 0,
            recent: String::new(),
            owner: None,
            late_at: Some(flow.escalate_after.after(started_at)),
        };
        Ok(Step { stored, decision, audit: None, has_queued: false })
    }

    /// The workflow that already has this key, if it was started with the same payload.
    async fn same_start(&self, start: &Start) -> Result<WorkflowId> {
        let query = sqlx::query_as("select id, payload from workflows where flow = $1 and key = $2 and source = $3");
        let (id, payload): (Uuid, String) =
            query.bind(&start.flow).bind(&start.key).bind(OWN_SOURCE).fetch_one(&self.pool).await?;
        if Json::parse(&payload)? == start.payload {
            return Ok(WorkflowId(id));
        }
        let detail =
            format!("The workflow {id} has this flow and key, and was started with another payload. Use a new key.");
        Err(Problem::new(ProblemKind::PayloadDiffers, detail).into())
    }

    /// Returns the workflow too if it settled in the task that started it. Otherwise any node may have it, so we poll.
    async fn until_settled(&self, id: WorkflowId, task: Option<JoinHandle<Option<Driven>>>) -> Option<Driven> {
        if let Some(task) = task
            && let Ok(Some(driven)) = task.await
            && driven.stored.workflow.status().is_settled()
        {
            return Some(driven);
        }
        Box::pin(self.poll_until_settled(id)).await.and(None)
    }

    async fn poll_until_settled(&self, id: WorkflowId) -> Option<()> {
        let mut pause = Duration::from_millis(10);
        loop {
            let status =
                sqlx::query_scalar("select status from workflows where id = $1").bind(id.0).fetch_one(&self.pool);
            let status: String = status.await.ok()?;
            if stored::<Status>(&status).ok()?.is_settled() {
                return Some(());
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(250));
        }
    }
}

impl Driven {
    /// Right only for the task that started the workflow, which has its whole timeline.
    fn view(self, caller: &Caller) -> WorkflowView {
        self.stored.workflow.view(&self.stored.header, self.entries, caller)
    }
}

fn check_key(key: &str) -> Result<(), Problem> {
    if key.len() > limits::KEY_BYTES {
        return Err(Problem::too_large("The key", "512 bytes"));
    }
    if key.trim().is_empty() || key.contains(char::is_control) {
        return Err(Problem::invalid(
            "The key is empty or holds a control character. Send one such as an order number.",
        ));
    }
    Ok(())
}
