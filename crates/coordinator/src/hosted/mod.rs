//! Our flows on Temporal. A workflow's row is written when it starts, and then only from its reports.

mod act;
mod reports;
mod sleeping;
mod worker;

use std::{sync::Arc, time::Duration};

use config::Config;
use model::{
    ids::WorkflowId,
    json::Json,
    machine::{Decision, Rules},
    time::Span,
};
use sources::temporal::{Answer, Begin, Namespace, Namespaces, Server};
use store::{Clock, Inbox, Jobs, NO_SERVICE, Result, Store, Stored, Workflows, Writer};

use self::reports::Reports;
pub use self::{sleeping::wake_runs, worker::Worker};
use crate::Coordinator;

/// A start that Temporal has not taken in this time is left to the waker.
const PROMPTLY: Duration = Duration::from_secs(2);

/// The way to our workflows on Temporal.
pub struct Hosted {
    config: Arc<Config>,
    clock: Arc<Clock>,
    jobs: Arc<Jobs>,
    workflows: Arc<Workflows>,
    writer: Arc<Writer>,
    inbox: Arc<Inbox>,
    namespaces: Arc<Namespaces>,
    coordinator: Arc<Coordinator>,
    reports: Reports,
}

impl Hosted {
    pub fn new(store: &Store, namespaces: &Arc<Namespaces>, coordinator: &Arc<Coordinator>) -> Self {
        Self {
            config: store.config.clone(),
            clock: store.clock.clone(),
            jobs: store.jobs.clone(),
            workflows: store.workflows.clone(),
            writer: store.writer.clone(),
            inbox: store.inbox.clone(),
            namespaces: namespaces.clone(),
            coordinator: coordinator.clone(),
            reports: Reports::new(store),
        }
    }

    /// The row comes first: it makes the key unique across both engines, and the start durable though Temporal is down.
    /// Returns whether the key was free.
    pub(crate) async fn start_on_temporal(&self, stored: &mut Stored, decision: &Decision) -> Result<bool> {
        let mut write = self.writer.prepare(stored, decision)?;
        write.wake_at = Some(self.config.lease.after(self.clock.now()));
        write.service = Some(NO_SERVICE.to_owned());
        if !self.writer.write(Arc::new(write)).await? {
            return Ok(false);
        }
        stored.fence = 1;
        if !decision.posts.is_empty() {
            self.coordinator.alarm.notify_one();
        }
        if !matches!(tokio::time::timeout(PROMPTLY, self.hand_over(stored, false)).await, Ok(Ok(()))) {
            tracing::warn!(id = %stored.workflow.id, "Temporal has not taken a workflow yet; it will be offered again");
        }
        Ok(true)
    }

    /// For the waker: a workflow that has made no report may never have reached Temporal.
    pub(crate) async fn make_sure_of_start(self: &Arc<Self>, stored: &Stored) -> Result<()> {
        let id = stored.workflow.id;
        // A node without the source only steps aside for one that has it.
        let delay = if self.host_of(stored).is_ok() { self.config.lease } else { Span::seconds(1) };
        self.workflows.offer_again_at(id, delay.after(self.clock.now())).await?;
        let (this, stored) = (self.clone(), stored.clone());
        // Apart from the waker, which a Temporal that hangs must not hold up.
        self.jobs.spawn_until(&self.jobs.stopping, async move {
            let settle = async {
                this.hand_over(&stored, false).await?;
                this.workflows.mark_handed_over(id).await
            };
            if let Err(error) = settle.await {
                tracing::debug!(%id, %error, "Temporal has not taken a workflow yet");
            }
        });
        Ok(())
    }

    /// For the waker: passes a workflow's mail on. It stays in our database until a report says that it was taken.
    pub(crate) async fn forward_mail(self: &Arc<Self>, stored: &Stored) -> Result<()> {
        let id = stored.workflow.id;
        let (this, stored, letters) = (self.clone(), stored.clone(), self.inbox.letters_to_forward(id).await?);
        self.jobs.spawn_until(&self.jobs.stopping, async move {
            if let Err(error) = this.reach(&stored, |server| server.post(id, letters.clone())).await {
                tracing::debug!(%id, %error, "Temporal has not taken a workflow's mail yet");
            }
        });
        Ok(())
    }

    fn host_of(&self, stored: &Stored) -> Result<&Arc<Namespace>> {
        self.namespaces.get(stored.workflow.flow.engine.as_deref().unwrap_or_default())
    }

    async fn hand_over(&self, stored: &Stored, again: bool) -> Result<()> {
        if stored.workflow.status().has_ended() {
            return Ok(());
        }
        let workflow = &stored.workflow;
        let host = self.host_of(stored)?;
        let is_called = |service: &str| workflow.flow.calls().any(|call| call.service() == Some(service));
        let begin = Begin {
            id: workflow.id,
            flow: Json::parse(&workflow.flow.content)?,
            version: stored.header.version,
            started_at: stored.header.started_at,
            traceparent: stored.traceparent.as_deref().map(str::to_owned),
            payload: workflow.payload.first().clone(),
            edits: workflow.payload.edits().to_vec(),
            state: workflow.state.clone(),
            signals: if again { self.inbox.pending_signals(workflow.id).await? } else { Vec::new() },
            letters: Vec::new(),
            taken: Default::default(),
            keys_last: self.config.keys_last(),
            replies: self
                .config
                .service_rules
                .iter()
                .filter(|(name, _)| is_called(name))
                .map(|(name, rules)| (name.clone(), rules.clone()))
                .collect(),
            rules: Rules::CURRENT,
            lease: self.config.lease.duration(),
        };
        host.server.begin(&begin, again).await.map_err(|error| host.down(error))
    }

    /// Returns whether Temporal has the workflow.
    pub(super) async fn ask_for_report(&self, host: &Namespace, id: WorkflowId) -> Result<bool> {
        let Some(report) = host.found(host.server.report(id).await)? else { return Ok(false) };
        self.reports.record_report(&report).await.map(|()| true)
    }

    /// Asks the running workflow. One that never reached Temporal, or that somebody terminated there, is first started
    /// from where it stood. Gives nothing if Temporal has forgotten it.
    async fn reach<T>(
        &self,
        stored: &Stored,
        ask: impl for<'a> Fn(&'a dyn Server) -> Answer<'a, T>,
    ) -> Result<Option<T>> {
        let host = self.host_of(stored)?;
        let id = stored.workflow.id;
        if let Some(answer) = host.found(ask(&*host.server).await)? {
            return Ok(Some(answer));
        }
        let was_handed_over = stored.fence > 1;
        if !self.ask_for_report(host, id).await? && was_handed_over {
            return Ok(None);
        }
        self.hand_over(&self.workflows.load(id).await?, true).await?;
        host.found(ask(&*host.server).await)
    }
}
