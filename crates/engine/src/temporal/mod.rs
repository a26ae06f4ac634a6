//! Temporal, as a source of a team's workflows and as an engine for our flows. Its client is slow to compile, so it
//! is in a crate of its own, behind [`Server`].

mod act;
mod hosted;
mod look_up;
mod messages;
mod sleeping;
mod watch;
mod worker;

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    sync::Arc,
    time::Duration,
};

use futures::future::BoxFuture;
pub(crate) use hosted::Acted;
pub use messages::{Act, Begin, Call, Cancel, Look, Made, Outlook, Report};
use model::{
    ids::WorkflowId,
    json::Json,
    machine::Signal,
    problem::Problem,
    time::Time,
    watch::{Described, History, Tracked},
};
use tokio::{sync::Mutex, time::Instant};
pub use worker::Worker;

use crate::{Engine, Error, Result, config, sources::down, watched::Watched};

pub type Answer<'a, T> = BoxFuture<'a, Result<T, Unanswered>>;

/// A workflow id and a run id.
pub type Run = (String, String);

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
    fn list(&self, selection: Selection, page: Vec<u8>) -> Answer<'_, (Vec<Run>, Vec<u8>)>;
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
    /// Tells a workflow of ours that a pause which it was waiting for has ended.
    fn wake(&self, id: WorkflowId) -> Answer<'_, ()>;
}

/// Makes a client from its settings and the folder that their paths are relative to. It waits for no connection.
pub type Open = fn(&config::Temporal, &Path) -> Result<Arc<dyn Server>, String>;

/// The configured Temporal sources, by name.
#[derive(Default)]
pub struct Namespaces(BTreeMap<String, Arc<Namespace>>);

pub(crate) struct Namespace {
    pub name: String,
    pub settings: config::Temporal,
    server: Arc<dyn Server>,
    /// When watching may make its next request.
    next_turn: Mutex<Instant>,
    can_steer: parking_lot::Mutex<Option<(bool, Instant)>>,
    /// By workflow type and steps.
    flows: parking_lot::Mutex<HashMap<Vec<String>, Arc<Watched>>>,
}

impl Namespaces {
    /// `open` is none in a build that leaves Temporal out.
    pub fn open(config: &config::Config, open: Option<Open>) -> Result<Self> {
        crate::origin::choose_crypto();
        let left_out =
            "this build of sagadesk leaves out Temporal.\nUse a release, or build with `--features temporal`.";
        let named = |(name, settings): (&String, &config::Temporal)| {
            let server = open.ok_or(left_out.to_owned()).and_then(|open| open(settings, &config.folder));
            let namespace = Namespace {
                server: server.map_err(|cause| Error::Internal(format!("source {name:?}: {cause}")))?,
                name: name.clone(),
                settings: settings.clone(),
                next_turn: Mutex::new(Instant::now()),
                can_steer: Default::default(),
                flows: Default::default(),
            };
            Ok((name.clone(), Arc::new(namespace)))
        };
        config.temporal.iter().map(named).collect::<Result<_>>().map(Self)
    }
}

impl Namespace {
    /// The server, once the rate limit has room. Turns are given in order, so a person waits behind only a few.
    async fn in_turn(&self) -> &dyn Server {
        let mut next = self.next_turn.lock().await;
        let gap = Duration::from_secs(1) / u32::from(self.settings.per_second.get());
        let turn = (*next).max(Instant::now() - gap);
        tokio::time::sleep_until(turn).await;
        *next = turn + gap;
        metrics::counter!("sagadesk_temporal_requests_total", "source" => self.name.clone()).increment(1);
        &*self.server
    }

    fn down(&self, error: Unanswered) -> Error {
        down(&self.name, error.to_string())
    }

    /// Nothing, if Temporal does not have it.
    fn found<T>(&self, answer: Result<T, Unanswered>) -> Result<Option<T>> {
        match answer {
            Err(Unanswered::Gone) => Ok(None),
            answer => answer.map(Some).map_err(|error| self.down(error)),
        }
    }
}

impl Engine {
    pub(crate) fn namespace(&self, name: &str) -> Result<&Arc<Namespace>> {
        let lacking = || down(name, format!("This node's configuration has no Temporal source {name:?}."));
        self.namespaces.0.get(name).ok_or_else(lacking)
    }

    /// Brings what is stored of an open workflow up to date, if Temporal runs it. Returns whether it now is.
    pub(crate) async fn catch_up(&self, stored: &crate::workflows::Stored) -> bool {
        let asking = async {
            match (stored.workflow.tracked(), &stored.workflow.flow.engine) {
                _ if stored.workflow.status().has_ended() => Ok(()),
                (Some(tracked), _) if !tracked.is_closed => self.look_again(stored, tracked, None).await,
                (_, Some(engine)) => self.ask_for_report(self.namespace(engine)?, stored.workflow.id).await.map(drop),
                _ => Ok(()),
            }
        };
        matches!(tokio::time::timeout(Duration::from_secs(2), asking).await, Ok(Ok(())))
    }
}
