//! Puts a node together from the crates below it, and lists the work that it does in the background.

mod health;
mod jobs;

use std::sync::Arc;

use config::Config;
use coordinator::{Coordinator, Hosted, Services, Starter, Waker, Worker};
use desk::Desk;
use inbound::Receiver;
use relay::sinks::{Brokers, Sinks};
use sources::{Outboxes, open_sources, temporal::Namespaces};
use sqlx::PgPool;
use store::{NODES, Result, Runners, Store};
use watch::{Choreographies, ChoreographyWatcher, Executions, SagaTables, Sightings};

/// One running node. Cloning gives another handle on the same node.
#[derive(Clone)]
pub struct Engine {
    /// What people do and see.
    pub desk: Arc<Desk>,
    pub starter: Arc<Starter>,
    /// What takes webhooks.
    pub receiver: Arc<Receiver>,
    store: Arc<Store>,
    coordinator: Arc<Coordinator>,
}

impl Engine {
    /// Launches a node that has neither brokers nor Temporal.
    pub async fn launch(pool: PgPool, config: Config) -> Result<Self> {
        let sinks = Sinks::open(&config, Brokers::default())?;
        Self::launch_with(pool, config, sinks).await
    }

    /// Launches with sinks that the caller opened, which may include brokers.
    pub async fn launch_with(pool: PgPool, config: Config, sinks: Sinks) -> Result<Self> {
        let namespaces = Namespaces::open(&config, None)?;
        Self::launch_all(pool, config, sinks, namespaces).await
    }

    /// Loads the configured flows and begins all work, with the sinks and the Temporal sources that the caller opened.
    /// The database must be migrated.
    pub async fn launch_all(pool: PgPool, config: Config, sinks: Sinks, namespaces: Namespaces) -> Result<Self> {
        let (store, services) = join(pool, config.into(), NODES).await?;
        let launched = Self::begin_work(store.clone(), services, sinks, namespaces).await;
        if launched.is_err() {
            store.leave().await;
        }
        launched
    }

    async fn begin_work(
        store: Arc<Store>,
        services: Arc<Services>,
        sinks: Sinks,
        namespaces: Namespaces,
    ) -> Result<Self> {
        store.flows.load_configured_flows(&store.config).await?;
        let sources = open_sources(&store.config);
        let outboxes = Arc::new(Outboxes::new(&store.config, &sources, &store.pool));
        let namespaces = Arc::new(namespaces);

        let coordinator = Arc::new(Coordinator::new(&store, &services));
        let hosted = Arc::new(Hosted::new(&store, &namespaces, &coordinator));
        let starter = Arc::new(Starter::new(&store, &services, &coordinator, &hosted));
        let waker = Arc::new(Waker::new(&store, &services, &coordinator, &hosted));
        waker.warn_of_undeclared_services().await?;
        store.uptime.mark_alive().await?;
        store.pauses.read_pauses().await?;
        jobs::coordinate(&store, waker, &namespaces);

        let sightings = Arc::new(Sightings::new(&store));
        let tables = Arc::new(SagaTables::open(&store, &sightings, &sources).await?);
        let executions = Arc::new(Executions::new(&store, &sightings, &namespaces));
        let mut choreographies = Vec::new();
        for settings in &store.config.choreographies {
            choreographies.push(ChoreographyWatcher::open(&store, &sightings, &outboxes, settings).await?);
        }
        jobs::watch(&store.jobs, &tables, choreographies, &executions, &namespaces);
        jobs::tend_sources(&store, &sources);
        jobs::relay(&store, &outboxes, &sinks);
        jobs::tend_store(&store);

        let runners = Runners {
            coordinator: coordinator.clone(),
            hosted,
            tables,
            executions,
            choreographies: Arc::new(Choreographies),
        };
        let desk = Arc::new(Desk::new(&store, &sources, &outboxes, Arc::new(runners), Arc::new(sinks.clone())));
        jobs::serve_desk(&store.jobs, &desk);
        let receiver = Arc::new(Receiver::new(&store, &desk, &starter));
        jobs::receive(&store, &receiver, &sinks);
        Ok(Self { desk, starter, receiver, store, coordinator })
    }

    /// Starts no more calls, and answers those who wait.
    pub fn begin_shutdown(&self) {
        self.store.jobs.stopping.cancel();
    }

    /// Returns once a shutdown has begun.
    pub async fn shutdown_begun(&self) {
        self.store.jobs.stopping.cancelled().await;
    }

    /// Returns, with the reason to stop, once a newer release has migrated the database.
    pub async fn until_outdated(&self) -> store::Error {
        self.store.lease.until_outdated().await
    }

    /// Returns once a shutdown has begun and every call has ended, however long that takes.
    pub async fn until_calls_end(&self) {
        self.shutdown_begun().await;
        self.coordinator.until_calls_end().await;
    }

    /// Records the replies to the calls in flight, then ends every job and gives up the lease.
    pub async fn shutdown(&self) {
        self.begin_shutdown();
        self.coordinator.finish_calls().await;
        self.store.leave().await;
    }
}

/// Launches a worker for the named Temporal source. The database must be migrated.
pub async fn launch_worker(pool: PgPool, config: Arc<Config>, source: &str) -> Result<Worker> {
    let (store, services) = join(pool, config, source).await?;
    Ok(Worker::new(store, services))
}

/// What a node and a worker both need: to write, to call, and to know the time and the pauses.
async fn join(pool: PgPool, config: Arc<Config>, runner: &str) -> Result<(Arc<Store>, Arc<Services>)> {
    let store = Arc::new(Store::new(pool, config, runner));
    let joined = async {
        let services = Arc::new(Services::new(&store.config, Some(store.pauses.clone()))?);
        store.join().await?;
        jobs::stay_joined(&store, &services);
        Ok((store.clone(), services))
    };
    // The writer is already waiting for work.
    joined.await.inspect_err(|_| store.jobs.stopped.cancel())
}
