//! Reads one of a team's executions and records it. The runs that continue one another are one workflow.

use std::sync::Arc;

use model::{
    ids::WorkflowId,
    machine::{Seen, Tracked},
    text::{clip, storable},
    time::Time,
    watch::{Described, Execution, Sighting},
};
use sources::temporal::Namespace;
use store::{Result, Stored};
use uuid::Uuid;

use super::Executions;
use crate::sightings::{Remark, Watched};

impl Executions {
    pub(super) async fn look_again(&self, stored: &Stored, tracked: &Tracked, remark: Option<Remark>) -> Result<()> {
        let namespace = self.namespaces.get(&stored.header.source)?;
        let at = self.clock.now();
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
        let shape: Vec<String> = execution
            .steps
            .iter()
            .map(|step| step.activity.clone())
            .chain([kind.kind.clone(), namespace.name.clone()])
            .collect();
        let cached = self.watched.lock().get(&shape).cloned();
        let watched = match cached {
            Some(watched) => watched,
            None => Arc::new(
                self.sightings.watched_flow(&namespace.name, &kind.flow(), kind.content(&execution.steps)).await?,
            ),
        };
        self.watched.lock().insert(shape, watched.clone());
        self.sightings.record_sighting(&watched, &key, remark, |before| Some(execution.sighting(before, at))).await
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
        let stored = self.workflows.load(WorkflowId(found)).await?;
        let execution = stored.workflow.tracked().cloned().map(Box::new);
        let seen = Seen { at: self.clock.now(), is_deleted: true, execution, ..Seen::default() };
        self.sightings
            .record_sighting(&Watched::of(&stored), &stored.header.key, None, |before| {
                Some(Sighting::closing(before, seen))
            })
            .await
    }
}
