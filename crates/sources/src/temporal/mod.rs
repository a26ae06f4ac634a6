//! Temporal, as a source of a team's workflows and as an engine for our flows. Its client is slow to compile, so it
//! is in a crate of its own, behind [`Server`].

mod messages;
mod read;

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use model::{
    ids::WorkflowId,
    json::Json,
    machine::{Signal, Tracked},
    problem::Problem,
    time::Time,
    watch::{Described, History},
};
use store::{Error, Result};
use tokio::{
    sync::Mutex,
    time::{Instant, Interval, MissedTickBehavior},
};

pub use self::{
    messages::{Act, Begin, Call, Cancel, Look, Made, Outlook, Report},
    read::MOST_LISTED,
};
use crate::down;

/// A request to Temporal, under way.
pub type Answer<'a, T> = BoxFuture<'a, Result<T, Unanswered>>;

/// A workflow id and a run id.
pub type RunId = (String, String);

/// Why Temporal did not do as it was asked.
#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error("Temporal has no such running workflow.")]
    Gone,
    #[error("This Temporal server does not have that call.")]
    Unsupported,
    /// The server has had too many requests.
    #[error("{0}")]
    Limited(String),
    #[error("{0}")]
    Failed(String),
}

/// Which runs to list.
#[derive(Clone, Copy, Debug)]
pub enum Selection {
    Running,
    CompletedSince(Time),
    /// Failed, cancelled, terminated or timed out.
    BrokenOffSince(Time),
}

/// What a person asks of a team's workflow. Those with an id are for one pending activity.
#[derive(Clone, Debug)]
pub enum Command {
    Reset(String),
    Pause(String),
    Complete(String, Option<Json>),
    Signal(String, Json),
    Cancel,
}

/// One namespace. Every call ends within a bounded time.
pub trait Server: Send + Sync {
    /// A page of runs, and the token of the next, which is empty after the last. Ours are left out.
    fn list(&self, selection: Selection, page: Vec<u8>) -> Answer<'_, (Vec<RunId>, Vec<u8>)>;
    /// With an empty `run`, the latest.
    fn describe<'a>(&'a self, id: &'a str, run: &'a str) -> Answer<'a, Described>;
    fn history<'a>(&'a self, id: &'a str, run: &'a str) -> Answer<'a, History>;
    /// Success proves only that the server heard it.
    fn send<'a>(&'a self, to: &'a Tracked, command: Command, actor: &'a str, reason: &'a str) -> Answer<'a, ()>;

    /// Starts a workflow of ours, unless it has been started before. With `again`, unless it is running or has ended.
    fn begin<'a>(&'a self, begin: &'a Begin, again: bool) -> Answer<'a, ()>;
    /// Needs a worker, as `act` does.
    fn report(&self, id: WorkflowId) -> Answer<'_, Report>;
    fn act(&self, id: WorkflowId, act: Act) -> Answer<'_, Result<Report, Problem>>;
    fn cancel(&self, id: WorkflowId, cancel: Cancel) -> Answer<'_, Result<Report, Problem>>;
    fn signal(&self, id: WorkflowId, signal: Signal) -> Answer<'_, ()>;
    /// Gives a workflow of ours mail from its parent or its branches.
    fn post(&self, id: WorkflowId, letters: Vec<model::machine::Letter>) -> Answer<'_, ()>;
    /// Tells a workflow of ours that a pause which it was waiting for has ended.
    fn wake(&self, id: WorkflowId) -> Answer<'_, ()>;
}

/// Makes a client from its settings and the folder that their paths are relative to. It waits for no connection.
pub type Open = fn(&config::Temporal, &Path) -> Result<Arc<dyn Server>, String>;

/// The configured Temporal sources, by name.
#[derive(Default)]
pub struct Namespaces(pub BTreeMap<String, Arc<Namespace>>);

/// A Temporal source.
pub struct Namespace {
    pub name: String,
    pub settings: config::Temporal,
    /// For our own workflows, whose requests are not limited.
    pub server: Arc<dyn Server>,
    /// Ticks each time that watching may make a request.
    turns: Mutex<Interval>,
    can_steer: parking_lot::Mutex<Option<(bool, Instant)>>,
}

impl Namespaces {
    /// Makes a client for each. `open` is none in a build that leaves Temporal out.
    pub fn open(config: &config::Config, open: Option<Open>) -> Result<Self> {
        config::choose_crypto();
        let left_out =
            "this build of sagadesk leaves out Temporal.\nUse a release, or build with `--features temporal`.";
        let named = |(name, settings): (&String, &config::Temporal)| {
            let server = open.ok_or(left_out.to_owned()).and_then(|open| open(settings, &config.folder));
            let mut turns = tokio::time::interval(Duration::from_secs(1) / settings.per_second.get().into());
            turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
            let namespace = Namespace {
                server: server.map_err(|cause| Error::Internal(format!("source {name:?}: {cause}")))?,
                name: name.clone(),
                settings: settings.clone(),
                turns: Mutex::new(turns),
                can_steer: Default::default(),
            };
            Ok((name.clone(), Arc::new(namespace)))
        };
        config.temporal.iter().map(named).collect::<Result<_>>().map(Self)
    }

    /// The source of this name.
    pub fn get(&self, name: &str) -> Result<&Arc<Namespace>> {
        self.0
            .get(name)
            .ok_or_else(|| down(name, format!("This node's configuration has no Temporal source {name:?}.")))
    }
}

impl Namespace {
    /// The server, once the rate limit has room. Turns are given in order, so a person waits behind only a few.
    pub async fn in_turn(&self) -> &dyn Server {
        self.turns.lock().await.tick().await;
        metrics::counter!("sagadesk_temporal_requests_total", "source" => self.name.clone()).increment(1);
        &*self.server
    }

    /// The error of a request that it did not answer.
    pub fn down(&self, error: Unanswered) -> Error {
        down(&self.name, error.to_string())
    }

    /// The answer, or nothing if Temporal does not have the workflow.
    pub fn found<T>(&self, answer: Result<T, Unanswered>) -> Result<Option<T>> {
        match answer {
            Err(Unanswered::Gone) => Ok(None),
            answer => answer.map(Some).map_err(|error| self.down(error)),
        }
    }
}
