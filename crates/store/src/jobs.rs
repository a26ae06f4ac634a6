//! Background work: periodic jobs, of which some run on one node at a time, and the way that all of it stops.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use model::{time::Time, view::Heartbeat};
use strum::IntoStaticStr;
use tokio::task::JoinHandle;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use uuid::Uuid;

use crate::{Clock, Lease, Lookout, Pool, Rest, Result};

/// How soon a job whose node has gone is taken up, and a failed one is run again.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// Work on a source that one node at a time does. The names are stored.
#[derive(Clone, Copy, Debug, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Job {
    Relay,
    WatchOutbox,
    CleanUp,
    WatchKeys,
    Expiry,
    WatchWorkflows,
    WatchTransactions,
    Retention,
    WakeRuns,
    Rules,
    /// Reading the topic of the inbound that has the source's name.
    ReadInbound,
}

/// One run of a periodic job, on the state that it keeps between runs.
pub type Work<T> = for<'a> fn(&'a mut T) -> BoxFuture<'a, Result<()>>;

/// How long a job waits after each run, and its leave to rest after that.
pub struct Period(pub Duration, pub Rest);

impl From<Duration> for Period {
    fn from(wait: Duration) -> Self {
        Self(wait, Rest::default())
    }
}

/// This node's right to do a [`Job`]. It lasts as long as the lease that it was taken under.
#[derive(Clone)]
pub struct Assignment {
    lease: Arc<Lease>,
    taken_under: Uuid,
}

impl Assignment {
    /// Whether it is certain that no other node has the job.
    pub fn is_sure(&self) -> bool {
        self.lease.holder() == Some(self.taken_under)
    }
}

/// A node's background tasks.
pub struct Jobs {
    pool: Pool,
    clock: Arc<Clock>,
    lease: Arc<Lease>,
    pub lookout: Arc<Lookout>,
    /// Cancelled when the node should take on no more work.
    pub stopping: CancellationToken,
    /// Cancelled when the work taken on is finished, or out of time.
    pub stopped: CancellationToken,
    tasks: TaskTracker,
}

impl Jobs {
    pub fn new(pool: &Pool, clock: &Arc<Clock>, lease: &Arc<Lease>) -> Self {
        let (stopping, stopped, tasks) = Default::default();
        let lookout = Arc::new(Lookout::new());
        Self { pool: pool.clone(), clock: clock.clone(), lease: lease.clone(), lookout, stopping, stopped, tasks }
    }

    /// Starts a task that a shutdown waits for.
    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.tasks.spawn(task)
    }

    /// Starts a task that is dropped when `end` is cancelled.
    pub fn spawn_until(&self, end: &CancellationToken, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(end.clone().run_until_cancelled_owned(task));
    }

    pub(crate) async fn stop(&self) {
        self.stopping.cancel();
        self.stopped.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Runs `work` now and then again `period` after each run, until the node has stopped.
    pub fn every<T: Send + 'static>(&self, period: impl Into<Period>, what: &'static str, mut state: T, work: Work<T>) {
        let (pool, Period(period, rest)) = (self.pool.clone(), period.into());
        self.spawn_until(&self.stopped, async move {
            loop {
                let outcome = pool.with_timeout(work(&mut state)).await;
                let outcome = outcome.inspect_err(|error| tracing::warn!(%error, "{what} failed"));
                tokio::time::sleep(period).await;
                if outcome.is_ok() {
                    rest.take().await;
                }
            }
        });
    }

    /// The same on one node at a time, until the node is stopping. How each run went is stored as its heartbeat.
    pub fn every_on_one_node<T: Send + 'static>(
        self: &Arc<Self>,
        period: impl Into<Period>,
        (source, job): (&str, Job),
        mut state: T,
        work: Work<T>,
    ) {
        let (jobs, source) = (self.clone(), source.to_owned());
        let Period(period, rest) = period.into();
        self.spawn_until(&self.stopping, async move {
            loop {
                jobs.until_assigned(&source, job, &rest).await;
                let fault = work(&mut state).await.err().map(|error| error.to_string());
                jobs.beat(&source, job, fault.as_deref()).await;
                if fault.is_some() {
                    tokio::time::sleep(period.min(5 * LOOK_AGAIN)).await;
                } else {
                    tokio::time::sleep(period).await;
                    rest.take().await;
                }
            }
        });
    }

    /// Takes the job, unless a node with a lease has it.
    async fn take(&self, source: &str, job: Job) -> Result<Option<Assignment>> {
        let Some(lease) = self.lease.holder() else { return Ok(None) };
        let take = sqlx::query_scalar(
            "with seen as (select holder from jobs where source = $1 and job = $2),
             added as (
                 insert into jobs (source, job, holder) select $1, $2, $3 where not exists (table seen)
                 on conflict do nothing returning holder),
             taken as (
                 update jobs set holder = $3
                 where source = $1 and job = $2 and holder = (table seen)
                     and not exists (select from nodes where id = (table seen) and expires_at > now())
                 returning holder)
             select $3 in (table seen union all table added union all table taken)",
        );
        let take = take.bind(source).bind(<&str>::from(job)).bind(lease).fetch_one(&self.pool);
        let is_ours: bool = self.pool.with_timeout(take).await?;
        Ok(is_ours.then(|| Assignment { lease: self.lease.clone(), taken_under: lease }))
    }

    /// Waits until this node has the job.
    pub async fn until_assigned(&self, source: &str, job: Job, rest: &Rest) -> Assignment {
        loop {
            match self.take(source, job).await {
                Ok(Some(assignment)) => return assignment,
                Ok(None) => {}
                Err(error) => tracing::warn!(source, ?job, %error, "taking a job failed"),
            }
            tokio::time::sleep(LOOK_AGAIN).await;
            rest.take().await;
        }
    }

    /// Records a run of the job. A fault is logged when it first appears.
    pub async fn beat(&self, source: &str, job: Job, fault: Option<&str>) {
        let record = sqlx::query_scalar::<_, Option<String>>(
            "update jobs set error = $3, ran_at = case when $3::text is null then now() else ran_at end
             where source = $1 and job = $2 returning (select error from jobs where source = $1 and job = $2)",
        );
        let record = record.bind(source).bind(<&str>::from(job)).bind(fault).fetch_one(&self.pool);
        match self.pool.with_timeout(record).await {
            Ok(before) if fault.is_some() && before.as_deref() != fault => {
                tracing::warn!(source, ?job, fault, "a job failed")
            }
            Ok(_) => {}
            Err(error) => tracing::warn!(source, ?job, %error, "recording a heartbeat failed"),
        }
    }

    /// When the job last ran well, and its fault if it has one.
    pub async fn heartbeat(&self, source: &str, job: Job) -> Result<Heartbeat> {
        let query = sqlx::query_as("select ran_at, since, error from jobs where source = $1 and job = $2");
        let row: Option<(Option<Time>, Time, Option<String>)> =
            query.bind(source).bind(<&str>::from(job)).fetch_optional(&self.pool).await?;
        let (at, since, error) = row.unwrap_or((None, self.clock.now(), None));
        Ok(Heartbeat { at, since, error })
    }
}
