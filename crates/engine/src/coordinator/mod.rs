//! Runs workflows: decide, commit, act.
//!
//! A workflow has a task only while it has a call in flight. The rest of the time it is a row with a time to wake,
//! which any node may pick up.

mod committer;
mod drive;
mod lease;
mod unserved;
mod uptime;
mod waker;

use std::{collections::HashMap, time::Duration};

pub(crate) use drive::{Driven, Step, count};
use model::ids::WorkflowId;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio_util::task::TaskTracker;
pub use uptime::MARK_EVERY;
pub(crate) use uptime::NODES;

use self::{committer::Pending, lease::Lease};
use crate::{Engine, Result};

/// How long a shutdown waits for the calls in flight. Those still out are in doubt for the next node.
const GRACE: Duration = Duration::from_secs(20);

pub(crate) struct Coordinator {
    /// [`NODES`], or the Temporal source that this is a worker for.
    pub runner: String,
    pub lease: Lease,
    pub reading_pauses: tokio::sync::Mutex<()>,
    writes: mpsc::Sender<Pending>,
    /// The workflows that have a task here, and how many.
    attended: Mutex<HashMap<WorkflowId, usize>>,
    /// Tells the waker that it need not wait for its next poll.
    alarm: Notify,
    tasks: TaskTracker,
}

impl Coordinator {
    pub fn new(runner: &str) -> (Self, mpsc::Receiver<Pending>) {
        let (writes, receiver) = mpsc::channel(committer::QUEUE);
        let coordinator = Self {
            runner: runner.to_owned(),
            lease: Lease::default(),
            reading_pauses: Default::default(),
            writes,
            attended: Mutex::default(),
            alarm: Notify::new(),
            tasks: TaskTracker::new(),
        };
        (coordinator, receiver)
    }
}

impl Engine {
    pub(crate) async fn begin_committing(&self, writes: mpsc::Receiver<Pending>) -> Result<()> {
        self.enrol_runners().await?;
        self.keep_lease().await?;
        self.every(self.beat_length(), "renewing the lease", |engine| async move { engine.keep_lease().await });
        self.jobs.spawn(self.stopped.clone().run_until_cancelled_owned(self.clone().commit_in_groups(writes)));
        Ok(())
    }

    fn beat_length(&self) -> Duration {
        self.config.lease.duration() / 5
    }

    pub(crate) async fn begin_coordinating(&self) -> Result<()> {
        self.warn_of_undeclared_services().await?;
        self.mark_alive().await?;
        self.read_pauses().await?;
        self.every(MARK_EVERY, "marking this node alive", |engine| async move { engine.mark_alive().await });
        self.every(Duration::from_secs(2), "looking for missing services", |engine| async move {
            engine.note_missing_services().await
        });
        self.every(self.beat_length(), "releasing orphaned workflows", |engine| async move {
            engine.release_orphans().await
        });
        self.jobs.spawn(self.stopping.clone().run_until_cancelled_owned(self.clone().wake_workflows()));
        Ok(())
    }

    pub(crate) async fn finish_calls(&self) {
        let tasks = &self.coordinator.tasks;
        tasks.close();
        if tokio::time::timeout(GRACE, tasks.wait()).await.is_err() {
            tracing::warn!(
                calls = tasks.len(),
                "stopping with calls in flight; they will be sent again under their keys"
            );
        }
    }
}
