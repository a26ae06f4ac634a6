//! The store, the coordinator and the operations on them.
//!
//! The HTTP API and the console both call the methods of [`Engine`]. Those check the caller's role and write the
//! audit record themselves, so neither door can forget to.

pub mod accounts;
mod alerts;
mod attach;
mod audit;
mod bulk;
mod cases;
mod choreography;
mod clock;
pub mod config;
mod coordinator;
mod credentials;
mod dashboard;
pub mod database;
mod error;
mod flows;
mod health;
mod housekeeping;
mod idempotency;
mod origin;
mod outbox;
mod pauses;
pub mod rehearse;
mod sagas;
mod service_health;
mod services;
mod shared;
pub mod sinks;
mod sources;
pub mod temporal;
mod trace;
mod watched;
mod workflows;

use std::{ops::Deref, sync::Arc, time::Duration};

pub use attach::attach;
pub use error::{Error, Result};
pub use flows::{FlowVersion, load_flow};
use model::time::Time;
pub use outbox::drop_slot;
pub use pauses::pause_before_launch;
use sqlx::PgPool;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
pub use workflows::{Start, Started, Starting};

use crate::{
    accounts::Accounts,
    clock::Clock,
    config::Config,
    coordinator::Coordinator,
    flows::Flows,
    outbox::Outbox,
    services::Services,
    sinks::{Brokers, Sinks},
    sources::Sources,
    temporal::Namespaces,
};

/// One node. Cloning gives another handle on the same node.
#[derive(Clone)]
pub struct Engine(Arc<Node>);

pub struct Node {
    pub config: Arc<Config>,
    pub accounts: Accounts,
    pub sinks: Sinks,
    pool: database::Pool,
    saga_tables: std::sync::OnceLock<Vec<Arc<sagas::SagaTable>>>,
    pauses: parking_lot::RwLock<pauses::KnownPauses>,
    zones: tokio::sync::OnceCell<std::collections::HashSet<String>>,
    clock: Clock,
    shared: shared::Shared,
    flows: Flows,
    services: Services,
    sources: Sources,
    namespaces: Namespaces,
    outboxes: Vec<Arc<Outbox>>,
    coordinator: Coordinator,
    /// Cancelled when the node should take on no more work.
    stopping: CancellationToken,
    /// Cancelled when the work taken on is finished, or out of time.
    stopped: CancellationToken,
    jobs: TaskTracker,
}

impl Deref for Engine {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl Engine {
    /// Loads the configured flows and starts coordinating. The database must be migrated.
    pub async fn launch(pool: PgPool, config: Config) -> Result<Self> {
        let (sinks, namespaces) = (Sinks::open(&config, Brokers::default())?, Namespaces::open(&config, None)?);
        Self::launch_all(pool, config, sinks, namespaces).await
    }

    /// Launches with sinks that the caller opened, which may include brokers.
    pub async fn launch_with(pool: PgPool, config: Config, sinks: Sinks) -> Result<Self> {
        let namespaces = Namespaces::open(&config, None)?;
        Self::launch_all(pool, config, sinks, namespaces).await
    }

    /// A node that can write, and that knows the time and the pauses. It takes on no work yet.
    async fn bare(
        pool: PgPool,
        config: Arc<Config>,
        sinks: Sinks,
        namespaces: Namespaces,
        runner: &str,
    ) -> Result<Self> {
        let (coordinator, writes) = Coordinator::new(runner);
        let sources = sources::configured(&config);
        let engine = Self(Arc::new(Node {
            services: Services::new(&config)?,
            outboxes: outbox::configured(&config, &sources, &pool),
            sources,
            accounts: Accounts::new(pool.clone()),
            saga_tables: Default::default(),
            pauses: Default::default(),
            zones: Default::default(),
            clock: Clock::default(),
            shared: Default::default(),
            flows: Flows::default(),
            stopping: CancellationToken::new(),
            stopped: CancellationToken::new(),
            jobs: TaskTracker::new(),
            coordinator,
            namespaces,
            sinks,
            config,
            pool: pool.into(),
        }));
        engine.read_pauses().await?;
        engine.begin_committing(writes).await?;
        engine.every(Duration::from_millis(500), "reading pauses", |engine| async move { engine.read_pauses().await });
        engine.every(
            Duration::from_secs(2),
            "counting calls",
            |engine| async move { engine.store_call_counts().await },
        );
        Ok(engine)
    }

    /// Launches with the sinks and the Temporal sources that the caller opened.
    pub async fn launch_all(pool: PgPool, config: Config, sinks: Sinks, namespaces: Namespaces) -> Result<Self> {
        let engine = Self::bare(pool, config.into(), sinks, namespaces, coordinator::NODES).await?;
        engine.load_configured_flows().await?;
        engine.begin_coordinating().await?;
        engine.every(
            Duration::from_secs(1),
            "opening late cases",
            |engine| async move { engine.open_late_cases().await },
        );
        engine.begin_watching_keys();
        engine.begin_watching_transactions();
        engine.begin_housekeeping();
        engine.begin_retention();
        engine.begin_vacuuming();
        engine.begin_outboxes();
        engine.begin_addressing_confirms();
        engine.begin_waking_runs();
        engine.begin_watching_workflows().await?;
        engine.every(Duration::from_secs(2), "checking alerts", |engine| async move { engine.check_alerts().await });
        engine.every(Duration::from_secs(1), "escalating cases", |engine| async move { engine.escalate_cases().await });
        engine.every(Duration::from_millis(200), "running bulk actions", |engine| async move {
            engine.run_bulk_actions().await
        });
        engine.every(Duration::from_millis(200), "passing signals on", |engine| async move {
            engine.pass_signals_on().await
        });
        engine.every(Duration::from_secs(2), "reindexing", |engine| async move { engine.reindex().await });
        engine.every(Duration::from_secs(2), "summing tallies", |engine| async move { engine.sum_tallies().await });
        Ok(engine)
    }

    /// The database's time, which all nodes share.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// Starts no more calls, and answers those who wait.
    pub fn begin_shutdown(&self) {
        self.stopping.cancel();
    }

    pub async fn shutdown_begun(&self) {
        self.stopping.cancelled().await;
    }

    /// Records the replies to the calls in flight, then gives up the lease so that another node need not wait for it.
    pub async fn shutdown(&self) {
        self.begin_shutdown();
        self.finish_calls().await;
        self.stopped.cancel();
        self.jobs.close();
        self.jobs.wait().await;
        self.give_up_lease().await;
    }

    /// Gives up on database work that has hung. A connection to a server that vanished, as in a failover, reports
    /// nothing for many minutes, and a loop that waited on it would stop the whole node for that long.
    async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let limit = self.config.lease.duration() * 3;
        tokio::time::timeout(limit, work).await.map_err(|elapsed| sqlx::Error::Io(elapsed.into()))?
    }

    /// Runs a job now and then again `period` after each run, until the node has stopped.
    fn every<F>(&self, period: Duration, what: &'static str, job: fn(Self) -> F)
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let engine = self.clone();
        self.jobs.spawn(self.stopped.clone().run_until_cancelled_owned(async move {
            loop {
                if let Err(error) = engine.in_time(job(engine.clone())).await {
                    tracing::warn!(%error, "{what} failed");
                }
                tokio::time::sleep(period).await;
            }
        }));
    }
}
