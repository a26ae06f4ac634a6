//! The loop that takes one workflow from call to call.

mod act;

use std::{collections::HashMap, sync::Arc, time::Duration};

use model::{
    ids::WorkflowId,
    machine::{Decision, Entry, Input, Request, Response},
    time::Time,
};
use parking_lot::Mutex;
use store::{Clock, Error, Inbox, Jobs, Lease, NewRecord, Pauses, Result, Store, Stored, Workflows, Writer};
use tokio::{
    sync::{Notify, broadcast, oneshot},
    task::JoinHandle,
};
use tokio_util::task::TaskTracker;
use tracing::Instrument;
use uuid::Uuid;

use crate::{Services, report::report_decision, services::Permit};

/// A decision that is ready to be committed.
pub(crate) struct Transition {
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

/// What came of a commit.
#[expect(
    clippy::large_enum_variant,
    reason = "it is matched as soon as it is returned, and a box would cost every call"
)]
enum Committed {
    /// The workflow had moved, or its key was taken.
    Lost,
    /// No call is to be made now.
    Idle(Driven),
    /// The intent to make this call is stored.
    Calling(Driven, Request, Permit),
}

/// How long a shutdown waits for the calls in flight. Those still out are in doubt for the next node.
const GRACE: Duration = Duration::from_secs(20);
/// How often the waker looks for due workflows, unless the alarm rings first.
pub(crate) const POLL_EVERY: Duration = Duration::from_millis(200);

/// Takes our workflows from call to call.
pub struct Coordinator {
    clock: Arc<Clock>,
    lease: Arc<Lease>,
    jobs: Arc<Jobs>,
    pauses: Arc<Pauses>,
    workflows: Arc<Workflows>,
    writer: Arc<Writer>,
    inbox: Arc<Inbox>,
    services: Arc<Services>,
    /// The workflows that have a task here, and how many.
    attended: Mutex<HashMap<WorkflowId, usize>>,
    /// Tells the waker that it need not wait for its next poll.
    pub(crate) alarm: Arc<Notify>,
    /// Names each workflow with branches as it settles here. Its start did not keep a task to wait for.
    settled: broadcast::Sender<WorkflowId>,
    tasks: TaskTracker,
}

impl Coordinator {
    pub fn new(store: &Store, services: &Arc<Services>) -> Self {
        let (attended, alarm, tasks) = Default::default();
        Self {
            clock: store.clock.clone(),
            lease: store.lease.clone(),
            jobs: store.jobs.clone(),
            pauses: store.pauses.clone(),
            workflows: store.workflows.clone(),
            writer: store.writer.clone(),
            inbox: store.inbox.clone(),
            services: services.clone(),
            attended,
            alarm,
            settled: broadcast::Sender::new(1024),
            tasks,
        }
    }

    /// Waits for the replies to the calls in flight to be recorded.
    pub async fn finish_calls(&self) {
        if tokio::time::timeout(GRACE, self.until_calls_end()).await.is_err() {
            let calls = self.tasks.len();
            tracing::warn!(calls, "stopping with calls in flight; they will be sent again under their keys");
        }
    }

    /// The same with no limit but each call's own timeout.
    pub async fn until_calls_end(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Ends if this node settles the workflow after this call, and it has branches.
    pub(crate) fn until_settled_here(&self, id: WorkflowId) -> impl Future<Output = ()> + use<> {
        let mut settled = self.settled.subscribe();
        async move { while settled.recv().await.is_ok_and(|other| other != id) {} }
    }

    /// Whether the workflow has a task here.
    pub(crate) fn attends(&self, id: WorkflowId) -> bool {
        self.attended.lock().contains_key(&id)
    }

    /// Commits the transition and makes the calls that follow from it. Returns once the transition is durable, with the task that
    /// goes on; or with `None` if the write lost, because the workflow had moved or its key was taken.
    ///
    /// The commit runs in that task too, so a caller who hangs up cannot leave a call committed but never made.
    pub(crate) async fn drive(
        self: &Arc<Self>,
        transition: Transition,
    ) -> Result<Option<(Driven, JoinHandle<Option<Driven>>)>> {
        let (report, first_commit) = oneshot::channel();
        let attendance = Attendance::begin(self, transition.stored.workflow.id);
        let span = tracing::info_span!(parent: None, "workflow", id = %transition.stored.workflow.id, trace = %transition.stored.trace);
        // A future is copied several times on its way into a task, so the large parts of this one are boxed.
        let transition = Box::new(transition);
        let work = async move {
            let this = &attendance.coordinator;
            let committed = Box::pin(this.commit(*transition, Vec::new(), false)).await;
            let _ = report.send(committed.as_ref().map(Committed::driven).map_err(Clone::clone));
            this.jobs.stopped.run_until_cancelled(Box::pin(this.make_calls(committed.ok()?))).await?
        };
        let task = self.tasks.spawn(work.instrument(span));
        let driven = first_commit.await.map_err(|_| Error::Internal("a workflow's task failed".to_owned()))??;
        Ok(driven.map(|driven| (driven, task)))
    }

    /// Returns the workflow as the last reply left it, unless another node has taken it over.
    async fn make_calls(&self, mut committed: Committed) -> Option<Driven> {
        loop {
            let (driven, request, permit) = match committed {
                Committed::Lost => return None,
                Committed::Idle(driven) => return Some(driven),
                Committed::Calling(driven, request, permit) => (driven, request, permit),
            };
            let stored = &driven.stored;
            // A node that was frozen since the commit has been replaced, and must not call.
            if stored.owner != self.lease.holder() {
                return None;
            }
            let response = permit.call(request, stored.workflow.id, stored.trace.clone(), self.clock.now()).await;
            if self.services.has_backlog() {
                self.alarm.notify_one();
            }
            let recorded = self.record_reply(driven, response).await;
            committed = recorded
                .inspect_err(|error| tracing::error!(%error, "a reply was not recorded; the call is in doubt"))
                .ok()?;
            if let Committed::Lost = committed {
                tracing::warn!("a reply was not recorded, since another node has taken the workflow over");
                metrics::counter!("sagadesk_fenced_writes_total").increment(1);
            }
        }
    }

    /// A cancellation, or an action that wants its turn, changes the row while the call is out. The reply is then
    /// given to the workflow as they left it.
    async fn record_reply(&self, driven: Driven, response: Response) -> Result<Committed> {
        let Driven { mut stored, mut entries } = driven;
        let (id, this_try) = (stored.workflow.id, try_in_flight(&stored));
        self.pauses.allow_for_pauses(&mut stored.workflow);
        loop {
            let input = Input::Response(response.clone());
            // A signal that came meanwhile may take back what the next call would rest on.
            let decision = self.inbox.give_signals(self.workflows.decide(&stored.workflow, input)?).await?;
            let decision = self.inbox.give_mail(decision).await?;
            let transition = Transition { stored, decision, audit: None, has_queued: false };
            match self.commit(transition, entries, true).await? {
                Committed::Lost => {}
                committed => return Ok(committed),
            }
            stored = Box::pin(self.workflows.load(id)).await?;
            if try_in_flight(&stored) != this_try || stored.owner != self.lease.holder() {
                return Ok(Committed::Lost);
            }
            entries = Box::pin(self.workflows.timeline(&stored)).await?;
        }
    }

    /// Adds the intent to make the next call, if it is due and its service has room, and commits it all as one write.
    /// A write that `has_reply` outlasts an outage for as long as the lease does.
    async fn commit(&self, transition: Transition, mut entries: Vec<Entry>, has_reply: bool) -> Result<Committed> {
        let Transition { stored, mut decision, audit, has_queued } = transition;
        let gives_way = has_reply && stored.is_wanted;
        let node = if gives_way || self.jobs.stopping.is_cancelled() { None } else { self.lease.holder() };
        let mut permit = None;
        while node.is_some() && decision.request.is_none() {
            let due = decision.workflow.due().filter(|due| due.at <= self.clock.now());
            // A deadline may have taken a permit and made no call, and the undo that follows may need that permit.
            drop(permit);
            permit = due.and_then(|due| self.services.permit(due.service, has_queued));
            if permit.is_none() {
                break;
            }
            decision = self.workflows.decide_next(decision, Input::Due)?;
        }
        let call = decision.request.take().zip(permit);
        let mut write = self.writer.prepare(&stored, &decision)?.audited(audit);
        write.owner = if call.is_some() { node } else { None };
        let write = Arc::new(write);
        let won = loop {
            match self.writer.write(write.clone()).await {
                Err(error) if has_reply && error.is_outage() && stored.owner == self.lease.holder() => {
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
                result => break result?,
            }
        };
        if !won {
            return Ok(Committed::Lost);
        }
        if let Some(due) = decision.workflow.due() {
            self.set_alarm(due.at);
        }
        if !decision.posts.is_empty() {
            self.alarm.notify_one();
        }
        let workflow = &decision.workflow;
        if workflow.status().is_settled() && workflow.state.branch.is_none() && workflow.has_family() {
            let _ = self.settled.send(workflow.id);
        }
        report_decision(&stored, &decision);
        entries.extend(decision.records.into_iter().map(|record| record.entry));
        let stored = Stored {
            workflow: decision.workflow,
            fence: stored.fence + 1,
            owner: write.owner,
            is_wanted: false,
            recent: write.recent.clone(),
            ..stored
        };
        let driven = Driven { stored, entries };
        Ok(match call {
            Some((request, permit)) => Committed::Calling(driven, request, permit),
            None => Committed::Idle(driven),
        })
    }

    /// Rings the alarm at a time that the waker's next poll would be late for.
    fn set_alarm(&self, at: Time) {
        let wait = (at - self.clock.now()).to_std().unwrap_or_default();
        if wait < POLL_EVERY {
            let alarm = self.alarm.clone();
            tokio::spawn(async move {
                tokio::time::sleep(wait).await;
                alarm.notify_one();
            });
        }
    }
}

impl Committed {
    fn driven(&self) -> Option<Driven> {
        match self {
            Self::Lost => None,
            Self::Idle(driven) | Self::Calling(driven, ..) => Some(driven.clone()),
        }
    }
}

/// Who is making which try of which call.
fn try_in_flight(stored: &Stored) -> Option<(Uuid, usize, u32, u32)> {
    let call = stored.workflow.current().filter(|_| stored.workflow.is_calling())?;
    Some((stored.owner?, stored.workflow.state.calls.len(), call.tries, call.polls))
}

/// Marks a workflow as having a task here. However the task ends, a row that it still owns is then an orphan.
struct Attendance {
    coordinator: Arc<Coordinator>,
    id: WorkflowId,
}

impl Attendance {
    fn begin(coordinator: &Arc<Coordinator>, id: WorkflowId) -> Self {
        *coordinator.attended.lock().entry(id).or_default() += 1;
        Self { coordinator: coordinator.clone(), id }
    }
}

impl Drop for Attendance {
    fn drop(&mut self) {
        let mut attended = self.coordinator.attended.lock();
        match attended.get_mut(&self.id) {
            Some(tasks) if *tasks > 1 => *tasks -= 1,
            _ => drop(attended.remove(&self.id)),
        }
    }
}
