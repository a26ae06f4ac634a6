//! Services' idempotency keys: their tables' health, finding keys in every source at once, and releasing hung claims.

use std::sync::Arc;

use futures::future::join_all;
use model::{
    access::{Caller, Right},
    action::checked_reason,
    ids::WorkflowId,
    problem::{Problem, ProblemKind},
    view::{Found, IdempotencyHealth, Key, KeyState},
};
use serde_json::json;
use sources::{IdempotencyTable, KeyFigures, KeyRow, MOST_PER_SOURCE, Source, Viewer, Wanted};
use store::{Clock, Error, Job, Jobs, Measured, Measurement, NewRecord, Pool, Result, Workflows, measurement};
use uuid::Uuid;

/// The idempotency tables of all sources.
pub struct Keys {
    pub(crate) pool: Pool,
    pub(crate) clock: Arc<Clock>,
    pub(crate) jobs: Arc<Jobs>,
    pub(crate) workflows: Arc<Workflows>,
    pub(crate) tables: Vec<IdempotencyTable>,
}

impl Keys {
    /// Each source's idempotency table as it was last measured. It waits for no source.
    pub async fn tables(&self, caller: &Caller) -> Result<Vec<IdempotencyHealth>> {
        caller.require(Right::Read)?;
        let mut all = Vec::new();
        for IdempotencyTable { source, settings } in &self.tables {
            let Measurement { figures, at, down } = self.figures(source).await?;
            let health = figures.health(Viewer { caller, source, at: at.unwrap_or_else(|| self.clock.now()) });
            let expiry =
                if settings.expire { Some(self.jobs.heartbeat(&source.name, Job::Expiry).await?) } else { None };
            all.push(IdempotencyHealth { measured_at: at, down, expiry, ..health });
        }
        Ok(all)
    }

    /// Finds a key that somebody has typed.
    pub async fn look_up(&self, caller: &Caller, key: &str) -> Result<Found<Key>> {
        caller.require(Right::Read)?;
        // A pasted key often brings spaces with it, but a real one may have them too.
        self.find_keys(caller, Wanted { keys: vec![key.into(), key.trim().into()], workflow: None }).await
    }

    /// The keys of a workflow's calls, and those that services filed under its id or its `key`. Oldest first.
    pub async fn keys_of(&self, caller: &Caller, workflow: WorkflowId, key: &str) -> Result<Found<Key>> {
        caller.require(Right::Read)?;
        let keys = self.workflows.load(workflow).await?.workflow.latest_keys(MOST_PER_SOURCE);
        let keys = keys.iter().map(Uuid::to_string).collect();
        self.find_keys(caller, Wanted { keys, workflow: Some((workflow, key)) }).await
    }

    async fn find_keys(&self, caller: &Caller, wanted: Wanted<'_>) -> Result<Found<Key>> {
        let answers = join_all(self.tables.iter().map(|table| table.find(&wanted)).collect::<Vec<_>>()).await;
        let mut found = Found::<Key>::default();
        for (IdempotencyTable { source, .. }, answer) in self.tables.iter().zip(answers) {
            match answer {
                Some(rows) if rows.is_empty() => {}
                Some(rows) => {
                    let claims = self.figures(source).await?.figures.claims;
                    let viewer = Viewer { caller, source, at: self.clock.now() };
                    found.items.extend(rows.iter().map(|row| claims.view(row, viewer)));
                }
                None => found.unanswered.push(source.name.clone()),
            }
        }
        found.items.sort_by(|a, b| (a.since, &a.source, &a.key).cmp(&(b.since, &b.source, &b.key)));
        Ok(found)
    }

    /// Releases a hung claim, so that the next call with its key runs. `reference` says where the caller checked that
    /// the claim's work did not happen.
    pub async fn release(&self, caller: &Caller, source: &str, key: &str, reference: &str) -> Result<()> {
        caller.require(Right::Act)?;
        let reference = checked_reason(reference)?;
        let table = self.tables.iter().find(|table| table.source.name == source);
        let table = table.ok_or_else(|| Problem::not_found(format!("source {source:?} with an idempotency table")))?;
        if table.settings.layout.is_some() {
            let detail = format!("The keys of {source} are its library's own, and are only watched.");
            return Err(Problem::new(ProblemKind::NotOpen, detail).into());
        }
        if !table.source.config.writable {
            let detail = format!("The source {source} is only watched. Set `writable: true` to release its keys.");
            return Err(Problem::new(ProblemKind::NotOpen, detail).into());
        }
        let claim = self.hung_claim(caller, &table.source, key, table.rows_to_release(key).await?).await?;

        let record =
            |action| NewRecord::new(caller, action, format!("key {source} {}", claim.key)).reason(reference.clone());
        let intent = record("release_key").detail(json!({ "step": claim.step, "expires_at": claim.expires_at }));
        let result = |released: &Result<()>| {
            Some(match released {
                Ok(()) => record("key_released"),
                Err(Error::Problem(problem)) if problem.kind == ProblemKind::NotOpen => {
                    record("key_not_released").detail(json!({ "error": problem.detail }))
                }
                Err(error) => record("key_release_unknown").detail(json!({ "error": error.to_string() })),
            })
        };
        intent.around(self.pool.begin().await?, &self.pool, table.release(&claim), result).await
    }

    async fn hung_claim(&self, caller: &Caller, source: &Source, key: &str, rows: Vec<KeyRow>) -> Result<KeyRow> {
        if rows.is_empty() {
            return Err(Problem::not_found(format!("key {key:?} in the source {}", source.name)).into());
        }
        let claims = self.figures(source).await?.figures.claims;
        let viewer = Viewer { caller, source, at: self.clock.now() };
        let detail = if rows.iter().any(|row| row.is_running) {
            "The claim has not been running long enough to count as hung. Wait for it to finish."
        } else {
            "The key has its reply, so there is no claim to release."
        };
        let hung = rows.into_iter().find(|row| claims.view(row, viewer).state == KeyState::Hung);
        Ok(hung.ok_or_else(|| Problem::new(ProblemKind::NotOpen, detail))?)
    }

    async fn figures(&self, source: &Source) -> Result<Measurement<KeyFigures>> {
        measurement(&self.pool, &source.name, Measured::Idempotency).await
    }
}
