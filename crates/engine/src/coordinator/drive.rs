//! The loop that takes one workflow from call to call.

use std::time::Duration;

use model::{
    ids::WorkflowId,
    machine::{self, Decision, Input, Request, Response, Rules, World},
    time::Span,
    timeline::Entry,
};
use tokio::{sync::oneshot, task::JoinHandle};
use tracing::Instrument;
use uuid::Uuid;

use crate::{
    Engine, Result,
    audit::NewRecord,
    config::usual_keys_last,
    services::Place,
    workflows::{Stored, Write},
};

/// A decision that is ready to be committed.
pub(crate) struct Step {
    /// The workflow as the database has it.
    pub stored: Stored,
    pub decision: Decision,
    pub audit: Option<NewRecord>,
    /// It has waited its turn for the service, or a person has asked for it.
    pub has_queued: bool,
}

/// A workflow as its task last committed it, and the entries that the task added.
#[derive(Clone)]
pub(crate) struct Driven {
    pub stored: Stored,
    pub entries: Vec<Entry>,
}

/// The workflow and the call to make next; or nothing, if the write lost.
type Committed = Option<(Driven, Option<(Request, Place)>)>;

impl Engine {
    pub(crate) fn in_world<T>(&self, work: impl FnOnce(World) -> T) -> T {
        let keys_last =
            |service: &str| -> Span { self.config.services.get(service).map_or(usual_keys_last(), |s| s.keys_last) };
        work(World { now: self.now(), keys_last: &keys_last, rules: Rules::CURRENT })
    }

    /// Commits the step and makes the calls that follow from it. Returns once the step is durable, with the task that
    /// goes on; or with `None` if the write lost, because the workflow had moved or its key was taken.
    ///
    /// The commit runs in that task too, so a caller who hangs up cannot leave a call committed but never made.
    pub(crate) async fn drive(&self, step: Step) -> Result<Option<(Driven, JoinHandle<Option<Driven>>)>> {
        let (report, first_commit) = oneshot::channel();
        let attendance = Attendance::begin(self, step.stored.workflow.id);
        let span =
            tracing::info_span!(parent: None, "workflow", id = %step.stored.workflow.id, trace = %step.stored.trace);
        // A future is copied several times on its way into a task, so the large parts of this one are boxed.
        let step = Box::new(step);
        let work = async move {
            let engine = &attendance.engine;
            let committed = Box::pin(engine.commit(*step, Vec::new(), false)).await;
            let _ =
                report.send(committed.as_ref().map(|won| won.as_ref().map(|won| won.0.clone())).map_err(Clone::clone));
            let (driven, call) = committed.ok()??;
            engine.stopped.run_until_cancelled(Box::pin(engine.make_calls(driven, call))).await?
        };
        let task = self.coordinator.tasks.spawn(work.instrument(span));
        let driven =
            first_commit.await.map_err(|_| crate::Error::Internal("a workflow's task failed".to_owned()))??;
        Ok(driven.map(|driven| (driven, task)))
    }

    async fn make_calls(&self, mut driven: Driven, mut call: Option<(Request, Place)>) -> Option<Driven> {
        while let Some((request, place)) = call {
            let stored = &driven.stored;
            // A node that was frozen since the commit has been replaced, and must not call.
            if stored.owner != self.coordinator.lease.holder() {
                return None;
            }
            let response = place.call(request, stored.workflow.id, stored.trace.clone(), self.now()).await;
            if self.services.0.values().any(|service| service.has_backlog.load(std::sync::atomic::Ordering::Relaxed)) {
                self.coordinator.alarm.notify_one();
            }
            let committed = self.record_reply(driven, response).await;
            let committed = committed
                .inspect_err(|error| tracing::error!(%error, "a reply was not recorded; the call is in doubt"));
            let Some(won) = committed.ok()? else {
                tracing::warn!("a reply was not recorded, since another node has taken the workflow over");
                metrics::counter!("sagadesk_fenced_writes_total").increment(1);
                return None;
            };
            (driven, call) = won;
        }
        Some(driven)
    }

    /// A cancellation, or an action that wants its turn, changes the row while the call is out. The reply is then
    /// given to the workflow as they left it.
    async fn record_reply(&self, driven: Driven, response: Response) -> Result<Committed> {
        let Driven { mut stored, mut entries } = driven;
        let (id, this_try) = (stored.workflow.id, try_in_flight(&stored));
        self.allow_for_pauses(&mut stored.workflow);
        loop {
            let input = Input::Response(response.clone());
            let decision = self.in_world(|world| machine::decide(&stored.workflow, input, world))?;
            let step = Step { stored, decision, audit: None, has_queued: false };
            if let Some(won) = self.commit(step, entries, true).await? {
                return Ok(Some(won));
            }
            stored = Box::pin(self.load(id)).await?;
            if try_in_flight(&stored) != this_try || stored.owner != self.coordinator.lease.holder() {
                return Ok(None);
            }
            entries = Box::pin(self.timeline(&stored)).await?;
        }
    }

    /// Adds the intent to make the next call, if it is due and its service has room, and commits it all as one write.
    /// A write that holds a reply is `precious`: it outlasts an outage for as long as the lease does.
    async fn commit(&self, step: Step, mut entries: Vec<Entry>, precious: bool) -> Result<Committed> {
        let Step { stored, mut decision, audit, has_queued } = step;
        let gives_way = precious && stored.is_wanted;
        let node = self.coordinator.lease.holder().filter(|_| !self.stopping.is_cancelled() && !gives_way);
        let mut place = None;
        while node.is_some() && decision.request.is_none() {
            let due = decision.workflow.due().filter(|due| due.at <= self.now());
            // A deadline may have taken a place and made no call, and the undo that follows may need that place.
            drop(place);
            place = due.and_then(|due| self.services.0.get(due.service)?.place(has_queued));
            if place.is_none() {
                break;
            }
            decision = self.in_world(|world| decision.then(Input::Due, world))?;
        }
        let call = decision.request.take().zip(place);
        let write = std::sync::Arc::new(Write::new(&stored, &decision, node.filter(|_| call.is_some()), audit)?);
        let won = loop {
            match self.write(write.clone()).await {
                Err(error) if precious && error.is_outage() && stored.owner == self.coordinator.lease.holder() => {
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
                result => break result?,
            }
        };
        if !won {
            return Ok(None);
        }
        if let Some(due) = decision.workflow.due() {
            self.wake_at(due.at);
        }
        count(&stored, &decision);
        entries.extend(decision.records.into_iter().map(|record| record.entry));
        let stored = Stored {
            workflow: decision.workflow,
            fence: stored.fence + 1,
            owner: write.owner,
            is_wanted: false,
            recent: write.recent.clone(),
            ..stored
        };
        Ok(Some((Driven { stored, entries }, call)))
    }
}

/// Who is making which try of which call.
fn try_in_flight(stored: &Stored) -> Option<(Uuid, usize, u32)> {
    let call = stored.workflow.current().filter(|_| stored.workflow.is_calling())?;
    Some((stored.owner?, stored.workflow.state.calls.len(), call.tries))
}

/// Adds a committed decision to the metrics and the log.
pub(crate) fn count(before: &Stored, Decision { workflow, .. }: &Decision) {
    let (flow, status) = (&workflow.flow.name, workflow.status());
    if before.is_new() {
        metrics::counter!("sagadesk_workflows_started_total", "flow" => flow.clone()).increment(1);
    }
    if status == before.workflow.status() && !before.is_new() {
        return;
    }
    if status.has_ended() {
        metrics::counter!("sagadesk_workflows_ended_total", "flow" => flow.clone(), "status" => <&str>::from(status))
            .increment(1);
    }
    let step = workflow.current().map(|call| workflow.step(call).name.as_str());
    match status {
        model::status::Status::Running | model::status::Status::Completed => tracing::debug!(flow, step, "{status}"),
        _ => tracing::info!(flow, step, reply = workflow.failure().and_then(|failure| failure.status), "{status}"),
    }
}

/// Marks a workflow as having a task here. However the task ends, a row that it still owns is then an orphan.
struct Attendance {
    engine: Engine,
    id: WorkflowId,
}

impl Attendance {
    fn begin(engine: &Engine, id: WorkflowId) -> Self {
        *engine.coordinator.attended.lock().entry(id).or_default() += 1;
        Self { engine: engine.clone(), id }
    }
}

impl Drop for Attendance {
    fn drop(&mut self) {
        let mut attended = self.engine.coordinator.attended.lock();
        match attended.get_mut(&self.id) {
            Some(tasks) if *tasks > 1 => *tasks -= 1,
            _ => drop(attended.remove(&self.id)),
        }
    }
}
