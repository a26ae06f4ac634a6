//! Reads one of a team's executions and records it. The runs that continue one another are one workflow.

use std::{sync::Arc, time::Duration};

use model::{
    ids::WorkflowId,
    text::{clip, storable},
    time::Time,
    watch::{Activity, Closed, Described, Execution, History, Seen, Sighting, Tracked, latest_of_each},
};
use tokio::time::Instant;
use uuid::Uuid;

use super::{Command, Namespace, Unanswered};
use crate::{
    Engine, Result,
    watched::{Remark, Watched},
    workflows::Stored,
};

/// How many runs are followed, forward or back, in one look.
const HOPS: usize = 5;
const ASK_AGAIN: Duration = Duration::from_secs(300);

impl Engine {
    /// The latest run of each namespace's workflow with this id, for a search.
    pub(crate) async fn look_up_executions(&self, id: &str) {
        let look = async |namespace: &Namespace| {
            let (at, described) = (self.now(), namespace.in_turn().await.describe(id, "").await.ok()?);
            self.record_execution(namespace, described, at, None).await.ok()
        };
        // A `query` says what the desk is to show, and only Temporal's lists can apply it.
        let whole = self.namespaces.0.values().filter(|namespace| namespace.settings.query.is_none());
        futures::future::join_all(whole.map(|namespace| look(namespace)).collect::<Vec<_>>()).await;
    }

    pub(super) async fn look_again(&self, stored: &Stored, tracked: &Tracked, remark: Option<Remark>) -> Result<()> {
        let (namespace, at) = (self.namespace(&stored.header.source)?, self.now());
        match namespace.found(namespace.in_turn().await.describe(&tracked.id, &tracked.run).await)? {
            Some(described) => self.record_execution(namespace, described, at, remark).await,
            None => self.forget_run(namespace, &tracked.id, &tracked.run).await,
        }
    }

    /// `at` is when the description was asked for.
    pub(super) async fn record_execution(
        &self,
        namespace: &Namespace,
        described: Described,
        at: Time,
        remark: Option<Remark>,
    ) -> Result<()> {
        let Some((described, history)) = namespace.last_of_chain(described).await? else { return Ok(()) };
        let kind = namespace.settings.workflow_type(&described.kind);
        let (key, known) = self.key_of(namespace, &kind.flow(), &described).await?;
        let mut execution = Execution {
            earlier: namespace.earlier(&described, &history, known).await?,
            steps: kind.steps(),
            fix_signal: kind.fix_signal.clone(),
            can_steer: namespace.can_steer().await?,
            described,
            history,
        };
        execution.discover();
        let shape: Vec<String> =
            execution.steps.iter().map(|step| step.activity.clone()).chain([kind.kind.clone()]).collect();
        let cached = namespace.flows.lock().get(&shape).cloned();
        let watched = match cached {
            Some(watched) => watched,
            None => Arc::new(self.watched_flow(&namespace.name, &kind.flow(), kind.content(&execution.steps)).await?),
        };
        namespace.flows.lock().insert(shape, watched.clone());
        self.record_sighting(&watched, &key, remark, |before| Some(execution.sighting(before, at))).await
    }

    /// The workflow id, or that and the first run's for a later workflow with the same id; and what is known of it.
    async fn key_of(
        &self,
        namespace: &Namespace,
        flow: &str,
        described: &Described,
    ) -> Result<(String, Option<Tracked>)> {
        let plain = storable(&clip(&described.id, 110));
        let marked = format!("{plain} ({})", described.first_run);
        let query = sqlx::query_as(
            "select key, coalesce(o.state, w.state)::json #>> '{seen,execution}' from workflows w left join open_workflows o using (id)
             where flow = $1 and key = any($2) and source = $3",
        );
        let rows: Vec<(String, Option<String>)> =
            query.bind(flow).bind([&plain, &marked]).bind(&namespace.name).fetch_all(&self.pool).await?;
        let is_taken = rows.iter().any(|(key, _)| *key == plain);
        for (key, tracked) in rows {
            let tracked: Option<Tracked> = tracked.as_deref().map(serde_json::from_str).transpose()?;
            if tracked.as_ref().is_some_and(|tracked| tracked.first_run == described.first_run) {
                return Ok((key, tracked));
            }
        }
        Ok((if is_taken { marked } else { plain }, None))
    }

    /// Closes the open workflow whose run Temporal has deleted, if we have one.
    pub(super) async fn forget_run(&self, namespace: &Namespace, id: &str, run: &str) -> Result<()> {
        let query = sqlx::query_scalar(
            "select id from open_workflows o join workflows w using (id)
             where source = $1 and o.state::json #>> '{seen,execution,id}' = $2 and o.state::json #>> '{seen,execution,run}' = $3",
        );
        let found: Option<Uuid> =
            query.bind(&namespace.name).bind(storable(id)).bind(run).fetch_optional(&self.pool).await?;
        let Some(found) = found else { return Ok(()) };
        let stored = self.load(WorkflowId(found)).await?;
        let execution = stored.workflow.tracked().cloned().map(Box::new);
        let seen = Seen { at: self.now(), is_deleted: true, execution, ..Seen::default() };
        self.record_sighting(&Watched::of(&stored), &stored.header.key, None, |before| {
            Some(Sighting::closing(before, seen))
        })
        .await
    }
}

impl Namespace {
    /// The run that this one has been continued, retried or reset as, with its history. Nothing if that is out of reach now.
    async fn last_of_chain(&self, mut described: Described) -> Result<Option<(Described, History)>> {
        for _ in 0..HOPS {
            if let Some(live) = self.replacement(&described).await? {
                described = live;
                continue;
            }
            let Some(history) = self.found(self.in_turn().await.history(&described.id, &described.run).await)? else {
                break;
            };
            let is_continued = matches!(described.closed, Some((Closed::ContinuedAsNew, _)));
            let Some(next) = history.next_run.clone().filter(|_| described.closed.is_some()) else {
                return Ok((!is_continued).then_some((described, history)));
            };
            let latest = self.found(self.in_turn().await.describe(&described.id, "").await)?;
            let later = match latest.filter(|latest| latest.first_run == described.first_run) {
                None => self.found(self.in_turn().await.describe(&described.id, &next).await)?,
                latest => latest,
            };
            let Some(later) = later else { break };
            described = later;
        }
        Ok(None)
    }

    /// The run that a reset has put in this one's place. The run that was reset names it. One that was running later in
    /// the same chain is only terminated.
    async fn replacement(&self, described: &Described) -> Result<Option<Described>> {
        if described.reset_run.is_none() && !matches!(described.closed, Some((Closed::Terminated, _))) {
            return Ok(None);
        }
        let latest = self.found(self.in_turn().await.describe(&described.id, "").await)?;
        match (latest.filter(|latest| latest.first_run == described.first_run), &described.reset_run) {
            (Some(latest), _) => Ok(Some(latest).filter(|latest| latest.run != described.run)),
            (None, Some(run)) => self.found(self.in_turn().await.describe(&described.id, run).await),
            (None, None) => Ok(None),
        }
    }

    /// The activities of the runs before this one: those that are known, and those of the last few since.
    async fn earlier(&self, described: &Described, history: &History, known: Option<Tracked>) -> Result<Vec<Activity>> {
        let Tracked { run: known_run, earlier, .. } = known.unwrap_or_default();
        let (mut runs, mut previous) =
            (Vec::new(), history.previous_run.clone().filter(|_| known_run != described.run));
        while let Some(run) = previous.filter(|_| runs.len() < HOPS) {
            let Some(history) = self.found(self.in_turn().await.history(&described.id, &run).await)? else { break };
            previous = history.previous_run.filter(|_| run != known_run);
            runs.insert(0, history.activities);
        }
        Ok(latest_of_each(
            earlier.into_iter().chain(runs.into_iter().flatten().filter(|activity| activity.end.is_some())),
        ))
    }

    /// A server does not say whether it can reset activities, except by how it refuses to for a workflow that is not there.
    async fn can_steer(&self) -> Result<bool> {
        let known = self.can_steer.lock().filter(|(_, asked_at)| asked_at.elapsed() < ASK_AGAIN);
        if known.is_some() || !self.settings.writable {
            return Ok(known.is_some_and(|(can, _)| can));
        }
        let nobody = Tracked { id: format!("sagadesk-probe-{}", Uuid::new_v4()), ..Tracked::default() };
        let answer = self.in_turn().await.send(&nobody, Command::Reset("0".to_owned()), "probe", "").await;
        let can = !matches!(answer, Err(Unanswered::Unsupported));
        *self.can_steer.lock() = Some((can, Instant::now()));
        Ok(can)
    }
}
