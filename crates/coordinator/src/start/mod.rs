//! Starting a workflow, and waiting for its outcome.

mod dry_run;

use std::{sync::Arc, time::Duration};

use config::{
    Config,
    inbound::{Inbound, Purpose},
};
use model::{
    access::{Caller, Right},
    action::Action,
    ids::{OWN_SOURCE, WorkflowId},
    json::Json,
    limits,
    machine::{self, Cancellation, Input, State, seed_of},
    problem::{Problem, ProblemKind},
    status::Status,
    view::{Header, WorkflowView},
};
use store::{Clock, Flows, Jobs, Pool, Result, Runner, Store, Stored, Trace, Workflows, parse_word};
use tokio::task::JoinHandle;
use uuid::Uuid;

use crate::{
    Coordinator, Hosted, Services,
    drive::{Driven, Transition},
};

/// A request to start a workflow.
pub struct Start {
    pub flow: String,
    pub key: String,
    pub payload: Json,
    pub traceparent: Option<String>,
    pub tracestate: Option<String>,
    /// How long to hold the answer for the workflow to be blocked, stuck or ended.
    pub wait: Duration,
}

/// The answer to a start.
pub struct Started {
    /// False if the flow already had a workflow with this key and payload.
    pub created: bool,
    pub workflow: WorkflowView,
}

/// A start that is durable, and not yet answered. It holds no payload while its caller waits.
pub struct Starting {
    id: WorkflowId,
    created: bool,
    wait: Duration,
    task: Option<JoinHandle<Option<Driven>>>,
    /// The workflow as the answer will show it, if that is known without reading it.
    driven: Option<Driven>,
}

/// Starts workflows, on our coordinator or on Temporal.
pub struct Starter {
    pool: Pool,
    config: Arc<Config>,
    clock: Arc<Clock>,
    jobs: Arc<Jobs>,
    flows: Arc<Flows>,
    workflows: Arc<Workflows>,
    services: Arc<Services>,
    coordinator: Arc<Coordinator>,
    hosted: Arc<Hosted>,
}

impl Starter {
    pub fn new(store: &Store, services: &Arc<Services>, coordinator: &Arc<Coordinator>, hosted: &Arc<Hosted>) -> Self {
        Self {
            pool: store.pool.clone(),
            config: store.config.clone(),
            clock: store.clock.clone(),
            jobs: store.jobs.clone(),
            flows: store.flows.clone(),
            workflows: store.workflows.clone(),
            services: services.clone(),
            coordinator: coordinator.clone(),
            hosted: hosted.clone(),
        }
    }

    /// Starts a workflow, or finds the one that this key has started, and waits as long as was asked.
    pub async fn start(&self, caller: &Caller, start: Start) -> Result<Started> {
        let mut starting = self.store_start(caller, start).await?;
        self.wait_for_outcome(&mut starting).await;
        self.answer_start(caller, starting).await
    }

    /// The first of the three parts of [`Starter::start`], for a caller that treats the wait apart.
    pub async fn store_start(&self, caller: &Caller, start: Start) -> Result<Starting> {
        caller.require(Right::Start)?;
        caller.require_flow(&start.flow)?;
        check_key(&start.key)?;
        start.payload.check_as_payload("The payload")?;
        let mut transition = self.first_transition(caller, &start).await?;
        let mut starting =
            Starting { id: transition.stored.workflow.id, created: false, wait: start.wait, task: None, driven: None };
        if self.flows.is_retired(&start.flow) {
            Box::pin(self.refuse_if_new(&start)).await?;
        } else if transition.stored.runner == Runner::Hosted {
            starting.created =
                Box::pin(self.hosted.start_on_temporal(&mut transition.stored, &transition.decision)).await?;
        } else if let Some((driven, task)) = self.coordinator.drive(transition).await? {
            starting.created = true;
            starting.task = Some(task);
            starting.driven = start.wait.is_zero().then_some(driven);
        }
        if !starting.created {
            starting.id = Box::pin(self.same_start(&start)).await?;
        }
        Ok(starting)
    }

    /// The second part: waits until the workflow is blocked, stuck or ended, or the time is up.
    pub async fn wait_for_outcome(&self, starting: &mut Starting) {
        if !starting.wait.is_zero() {
            let waiting = tokio::time::timeout(starting.wait, self.until_settled(starting.id, starting.task.take()));
            starting.driven = self.jobs.stopping.run_until_cancelled(waiting).await.and_then(|waited| waited.ok()?);
        }
    }

    /// The third part: the workflow as it now is.
    pub async fn answer_start(
        &self,
        caller: &Caller,
        Starting { id, created, driven, .. }: Starting,
    ) -> Result<Started> {
        let workflow = match driven {
            // The task that started the workflow has its whole timeline.
            Some(Driven { stored, entries }) => stored.workflow.view(&stored.header, entries, caller),
            None => {
                Box::pin(async { self.workflows.unmasked_view(caller, &self.workflows.load(id).await?).await }).await?
            }
        };
        Ok(Started { created, workflow })
    }

    async fn first_transition(&self, caller: &Caller, start: &Start) -> Result<Transition> {
        let (version, flow) = Box::pin(self.flows.current(&start.flow)).await?;
        flow.check_lists(&start.payload)?;
        let fields = self.flows.fields_of(&start.flow).await?;
        if flow.engine.is_some() && start.payload.as_str().len() > limits::TEMPORAL_BYTES {
            return Err(Problem::too_large("The payload of a flow that runs on Temporal", "256 KiB").into());
        }
        let id = WorkflowId(Uuid::now_v7());
        let (mut decision, started_at) = self.workflows.in_world(|world| {
            (machine::start(id, flow.clone(), &start.key, start.payload.clone(), &caller.name, world), world.now)
        });
        if let Some(cancellation) = self.early_cancellation(start).await?
            && decision.workflow.allows(Action::Compensate).is_ok()
        {
            decision = self.workflows.decide_next(decision, Input::Cancel(cancellation))?;
        }
        let context =
            start.traceparent.as_deref().and_then(|header| Trace::context(header, start.tracestate.as_deref()));
        let header = Header { source: OWN_SOURCE.to_owned(), version, key: start.key.clone(), started_at };
        let stored = Stored::new(&self.config, decision.workflow.clone(), header, fields, context);
        Ok(Transition { stored, decision, audit: None, has_queued: false })
    }

    /// A cancellation that an inbound is keeping for this workflow. It must count before the first call goes out.
    async fn early_cancellation(&self, start: &Start) -> Result<Option<Cancellation>> {
        let cancels = |inbound: &Inbound| inbound.flow == start.flow && matches!(inbound.purpose, Purpose::Cancel);
        let names: Vec<&str> =
            self.config.inbound.iter().filter(|(_, it)| cancels(it)).map(|(name, _)| &**name).collect();
        if names.is_empty() {
            return Ok(None);
        }
        let query = sqlx::query_scalar(
            "select inbound from inbound_messages where flow = $1 and key = $2 and inbound = any($3) and is_verified and refusal is null",
        );
        let name: Option<String> =
            Box::pin(query.bind(&start.flow).bind(&start.key).bind(names).fetch_optional(&self.pool)).await?;
        Ok(name.map(|name| Cancellation {
            actor: Inbound::actor(&name),
            reason: Inbound::REASON.to_owned(),
            by_staff: false,
        }))
    }

    /// A start that is repeated after its flow was retired must still learn of its workflow.
    async fn refuse_if_new(&self, start: &Start) -> Result<()> {
        let exists =
            sqlx::query_scalar("select exists (select from workflows where flow = $1 and key = $2 and source = $3)");
        if exists.bind(&start.flow).bind(&start.key).bind(OWN_SOURCE).fetch_one(&self.pool).await? {
            return Ok(());
        }
        let detail =
            format!("The flow {:?} is retired, and takes no more starts. Loading it again undoes that.", start.flow);
        Err(Problem::new(ProblemKind::NotOpen, detail).into())
    }

    /// The workflow that already has this key, if it was started with the same payload. Once that is erased, the seed
    /// of its idempotency keys still tells.
    async fn same_start(&self, start: &Start) -> Result<WorkflowId> {
        let query =
            sqlx::query_as("select id, payload, state from workflows where flow = $1 and key = $2 and source = $3");
        let (id, payload, state): (Uuid, String, Option<String>) =
            query.bind(&start.flow).bind(&start.key).bind(OWN_SOURCE).fetch_one(&self.pool).await?;
        let seed = state.as_deref().map(serde_json::from_str::<State>).transpose()?.and_then(|state| state.seed);
        if Json::parse(&payload)? == start.payload || seed == Some(seed_of(&start.flow, &start.key, &start.payload)) {
            return Ok(WorkflowId(id));
        }
        let detail = format!(
            "The workflow {id} has this flow and key, and its payload is another or has been erased. Read that workflow \
             first: starting the same order under another key would repeat its effects."
        );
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
            let settled_here = self.coordinator.until_settled_here(id);
            let status =
                sqlx::query_scalar("select status from workflows where id = $1").bind(id.0).fetch_one(&self.pool);
            let status: String = status.await.ok()?;
            if parse_word::<Status>(&status).ok()?.is_settled() {
                return Some(());
            }
            let _ = tokio::time::timeout(pause, settled_here).await;
            pause = (pause * 2).min(Duration::from_millis(250));
        }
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
