//! Our flows on Temporal. A workflow's row is written when it starts, and then only from its reports.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use model::{
    action::{Action, WhyNot},
    ids::WorkflowId,
    json::Json,
    machine::{Decision, Payload, Record, Rules, Workflow},
    problem::{Problem, ProblemKind},
    time::Span,
    timeline::EntryKind,
};

use super::{Act, Answer, Begin, Cancel, Namespace, Report, Server};
use crate::{
    Engine, Result,
    audit::NewRecord,
    sources::down,
    workflows::{Stored, Write},
};

/// A start that Temporal has not taken in this time is left to the waker.
const PROMPTLY: Duration = Duration::from_secs(2);

/// What came of sending an action to a workflow on Temporal.
pub(crate) enum Acted {
    Done,
    /// Nothing was changed, since it needs a second person.
    NeedsApproval,
    /// Temporal no longer has the workflow, so our own coordinator carries the action out.
    LeftToUs,
}

impl Engine {
    /// The row comes first: it makes the key unique across both engines, and the start durable though Temporal is down.
    /// Returns whether the key was free.
    pub(crate) async fn start_on_temporal(&self, stored: &mut Stored, decision: &Decision) -> Result<bool> {
        let mut write = Write::new(stored, decision, None, None)?;
        (write.wake_at, write.service) = (Some(self.config.lease.after(self.now())), Some(String::new()));
        if !self.write(Arc::new(write)).await? {
            return Ok(false);
        }
        stored.fence = 1;
        if !matches!(tokio::time::timeout(PROMPTLY, self.hand_over(stored, false)).await, Ok(Ok(()))) {
            tracing::warn!(id = %stored.workflow.id, "Temporal has not taken a workflow yet; it will be offered again");
        }
        Ok(true)
    }

    /// For the waker: a workflow that has made no report may never have reached Temporal.
    pub(crate) async fn make_sure_of_start(&self, stored: &Stored) -> Result<()> {
        let id = stored.workflow.id.0;
        let put_off = sqlx::query("update open_workflows set wake_at = $2 where id = $1 and wake_at is not null");
        // A node without the source only steps aside for one that has it.
        let delay = if self.host_of(stored).is_ok() { self.config.lease } else { Span::seconds(1) };
        put_off.bind(id).bind(delay.after(self.now())).execute(&self.pool).await?;
        let (engine, stored) = (self.clone(), stored.clone());
        // Apart from the waker, which a Temporal that hangs must not hold up.
        self.jobs.spawn(self.stopping.clone().run_until_cancelled_owned(async move {
            let settle = async {
                engine.hand_over(&stored, false).await?;
                let settled = sqlx::query("update open_workflows set wake_at = null, fence = fence + 1 where id = $1");
                Ok::<_, crate::Error>(settled.bind(id).execute(&engine.pool).await?)
            };
            if let Err(error) = settle.await {
                tracing::debug!(%id, %error, "Temporal has not taken a workflow yet");
            }
        }));
        Ok(())
    }

    fn host_of(&self, stored: &Stored) -> Result<&Arc<Namespace>> {
        self.namespace(stored.workflow.flow.engine.as_deref().unwrap_or_default())
    }

    async fn hand_over(&self, stored: &Stored, again: bool) -> Result<()> {
        if stored.workflow.status().has_ended() {
            return Ok(());
        }
        let (workflow, host) = (&stored.workflow, self.host_of(stored)?);
        let begin = Begin {
            id: workflow.id,
            flow: Json::parse(&workflow.flow.content)?,
            version: stored.header.version,
            started_at: stored.header.started_at,
            traceparent: stored.traceparent.as_deref().map(str::to_owned),
            payload: workflow.payload.first().clone(),
            edits: workflow.payload.edits().to_vec(),
            state: workflow.state.clone(),
            signals: if again { self.kept_signals(workflow.id).await? } else { Vec::new() },
            keys_last: self.keys_last(),
            rules: Rules::CURRENT,
            lease: self.config.lease.duration(),
        };
        host.server.begin(&begin, again).await.map_err(|error| host.down(error))
    }

    pub(super) fn keys_last(&self) -> BTreeMap<String, Duration> {
        self.config.services.iter().map(|(name, service)| (name.clone(), service.keys_last.duration())).collect()
    }

    /// Returns whether Temporal has the workflow.
    pub(super) async fn ask_for_report(&self, host: &Namespace, id: WorkflowId) -> Result<bool> {
        let Some(report) = host.found(host.server.report(id).await)? else { return Ok(false) };
        self.record_report(&report).await.map(|()| true)
    }

    /// Stores what is new in a report, as one write with its case, events and audit records.
    pub(super) async fn record_report(&self, report: &Report) -> Result<()> {
        loop {
            let mut stored = match self.load(report.id).await {
                // It ended, and has been removed since.
                Err(crate::Error::Problem(problem)) if problem.kind == ProblemKind::NotFound => return Ok(()),
                stored => stored?,
            };
            let before = &stored.workflow;
            if report.state.serial <= before.state.serial || before.status().has_ended() {
                return Ok(());
            }
            let records: Vec<Record> = newer(&report.records, before.state.revision);
            let edits = before.payload.edits().iter().chain(records.iter().filter_map(|record| record.edit.as_ref()));
            let workflow = Workflow {
                id: report.id,
                flow: self.flow(&before.flow.name, report.version).await?,
                state: report.state.clone(),
                payload: Payload::new(before.payload.first().clone(), edits.cloned().collect()),
            };
            // A signal was audited when it was sent.
            let actions = records.iter().filter(|record| record.entry.kind != EntryKind::Signal);
            let audit = actions.filter_map(|record| NewRecord::of_action(&stored, &record.entry)).collect();
            let decision =
                Decision { workflow, records, request: None, emits: newer(&report.emits, before.state.revision) };
            Arc::make_mut(&mut stored.header).version = report.version;
            let mut write = Write { wake_at: None, audit, ..Write::new(&stored, &decision, None, None)? };
            // After a restore, the entry of its end may have gone to the database that was replaced.
            write.ended_at = write.status.has_ended().then(|| write.ended_at.unwrap_or(self.now()));
            if self.write(Arc::new(write)).await? {
                crate::coordinator::count(&stored, &decision);
                return Ok(());
            }
        }
    }

    /// Asks the running workflow. One that never reached Temporal, or that somebody terminated there, is first started
    /// from where it stood. Gives nothing if Temporal has forgotten it.
    async fn reach<T>(
        &self,
        stored: &Stored,
        ask: impl for<'a> Fn(&'a dyn Server) -> Answer<'a, T>,
    ) -> Result<Option<T>> {
        let (host, id) = (self.host_of(stored)?, stored.workflow.id);
        if let Some(answer) = host.found(ask(&*host.server).await)? {
            return Ok(Some(answer));
        }
        let was_handed_over = stored.fence > 1;
        if !self.ask_for_report(host, id).await? && was_handed_over {
            return Ok(None);
        }
        self.hand_over(&self.load(id).await?, true).await?;
        host.found(ask(&*host.server).await)
    }

    pub(crate) async fn act_on_temporal(&self, stored: &Stored, act: Act) -> Result<Acted> {
        let id = stored.workflow.id;
        match self.reach(stored, |server| server.act(id, act.clone())).await? {
            Some(Err(problem)) if problem.kind == ProblemKind::ApprovalNeeded => return Ok(Acted::NeedsApproval),
            Some(outcome) => return self.record_report(&outcome?).await.map(|()| Acted::Done),
            None => {}
        }
        let workflow = self.load(id).await?.workflow;
        if !act.request.is_plain_pause() {
            workflow.check_revision(act.request.revision)?;
        }
        if workflow.status().has_ended() {
            return Err(WhyNot::Ended.refusal_of(act.request.action).into());
        }
        if matches!(act.request.action, Action::Pause | Action::Resolve) {
            return Ok(Acted::LeftToUs);
        }
        Err(forgotten().into())
    }

    /// Returns false if the workflow has ended meanwhile, which the stored one then shows.
    pub(crate) async fn cancel_on_temporal(&self, stored: &Stored, cancel: Cancel) -> Result<bool> {
        let id = stored.workflow.id;
        match self.reach(stored, |server| server.cancel(id, cancel.clone())).await? {
            Some(outcome) => self.record_report(&outcome?).await.map(|()| true),
            None if self.load(id).await?.workflow.status().has_ended() => Ok(false),
            None => Err(forgotten().into()),
        }
    }

    /// Sends the first signal of this name, which the workflow takes only once.
    pub(crate) async fn signal_on_temporal(&self, stored: &Stored, name: &str) -> Result<()> {
        let id = stored.workflow.id;
        for signal in self.kept_signals(id).await?.into_iter().filter(|signal| signal.name == name) {
            let sent = self.reach(stored, |server| server.signal(id, signal.clone())).await?;
            if sent.is_none() && !self.load(id).await?.workflow.status().has_ended() {
                return Err(down(&self.host_of(stored)?.name, "Temporal no longer has this workflow.".to_owned()));
            }
        }
        Ok(())
    }
}

fn forgotten() -> Problem {
    let cause = "Temporal no longer has this workflow, and steps may have run since its last report. \
                 Check with the services, then pause and resolve it.";
    Problem::new(ProblemKind::NotApplicable, cause).about(<&str>::from(WhyNot::RunClosed))
}

fn newer<T: Clone>(items: &[(u32, T)], known: u32) -> Vec<T> {
    items.iter().filter(|(revision, _)| *revision > known).map(|(_, item)| item.clone()).collect()
}
