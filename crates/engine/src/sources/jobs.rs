//! Work on a source that one node at a time does, under that node's lease, and the heartbeat that it leaves.

use std::{sync::Arc, time::Duration};

use model::{time::Time, view::Heartbeat};
use strum::IntoStaticStr;
use uuid::Uuid;

use super::Source;
use crate::{Engine, Result};

/// How soon a job whose node has gone is taken up, and a failed one is run again.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Job {
    Relay,
    WatchOutbox,
    CleanUp,
    WatchKeys,
    Expiry,
    WatchWorkflows,
    WatchTransactions,
    Retention,
    WakeRuns,
}

/// This node's right to do a job. It lasts as long as the lease that it was taken under.
#[derive(Clone)]
pub(crate) struct Hold {
    engine: Engine,
    lease: Uuid,
}

impl Hold {
    pub fn is_sure(&self) -> bool {
        self.engine.coordinator.lease.holder() == Some(self.lease)
    }
}

impl Engine {
    /// Takes the job, unless a node with a lease has it.
    pub(crate) async fn hold(&self, source: &str, job: Job) -> Result<Option<Hold>> {
        let Some(lease) = self.coordinator.lease.holder() else { return Ok(None) };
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
        let is_ours: bool = self.in_time(async { Ok(take.await?) }).await?;
        Ok(is_ours.then(|| Hold { engine: self.clone(), lease }))
    }

    /// Waits until this node has the job.
    pub(crate) async fn until_held(&self, source: &str, job: Job) -> Hold {
        loop {
            match self.hold(source, job).await {
                Ok(Some(hold)) => return hold,
                Ok(None) => {}
                Err(error) => tracing::warn!(source, ?job, %error, "taking a job failed"),
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
    }

    /// Runs `work` on one node, now and then again `period` after each run, and records how each run went.
    pub(crate) fn every_on_one_node<F: Future<Output = Result<()>> + Send>(
        &self,
        source: &str,
        job: Job,
        period: Duration,
        work: impl Fn(Self) -> F + Send + 'static,
    ) {
        let (engine, source) = (self.clone(), source.to_owned());
        self.jobs.spawn(self.stopping.clone().run_until_cancelled_owned(async move {
            loop {
                engine.until_held(&source, job).await;
                let run = work(engine.clone());
                let fault = run.await.err().map(|error| error.to_string());
                engine.beat(&source, job, fault.as_deref()).await;
                tokio::time::sleep(if fault.is_some() { period.min(5 * LOOK_AGAIN) } else { period }).await;
            }
        }));
    }

    /// The same, for work on a source's database.
    pub(crate) fn every_on_source<F: Future<Output = Result<()>> + Send>(
        &self,
        source: &Arc<Source>,
        job: Job,
        period: Duration,
        work: impl Fn(Self, Arc<Source>) -> F + Send + 'static,
    ) {
        let owned = source.clone();
        self.every_on_one_node(&source.name, job, period, move |engine| work(engine, owned.clone()));
    }

    /// Records a run of the job. A fault is logged when it first appears.
    pub(crate) async fn beat(&self, source: &str, job: Job, fault: Option<&str>) {
        let record = sqlx::query_scalar(
            "update jobs set error = $3, ran_at = case when $3 is null then now() else ran_at end
             where source = $1 and job = $2 returning (select error from jobs where source = $1 and job = $2)",
        );
        let record = record.bind(source).bind(<&str>::from(job)).bind(fault).fetch_one(&self.pool);
        match self.in_time::<Option<String>>(async { Ok(record.await?) }).await {
            Ok(before) if fault.is_some() && before.as_deref() != fault => {
                tracing::warn!(source, ?job, fault, "a job failed")
            }
            Ok(_) => {}
            Err(error) => tracing::warn!(source, ?job, %error, "recording a heartbeat failed"),
        }
    }

    pub(crate) async fn heartbeat(&self, source: &str, job: Job) -> Result<Heartbeat> {
        let query = sqlx::query_as("select ran_at, since, error from jobs where source = $1 and job = $2");
        let row: Option<(Option<Time>, Time, Option<String>)> =
            query.bind(source).bind(<&str>::from(job)).fetch_optional(&self.pool).await?;
        let (at, since, error) = row.unwrap_or((None, self.now(), None));
        Ok(Heartbeat { at, since, error })
    }
}
