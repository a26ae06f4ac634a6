//! One workflow, for the API and the workflow page.

use model::{
    access::{Caller, Right},
    ids::WorkflowId,
    json::{Json, Path},
    machine::Workflow,
    privacy::Mask,
    problem::Problem,
    timeline::Entry,
    view::{Situation, Surroundings, WorkflowView},
};
use serde_json::json;

use super::Stored;
use crate::{Engine, Error, Result, audit::NewRecord};

impl Engine {
    pub async fn workflow(&self, caller: &Caller, id: WorkflowId) -> Result<WorkflowView> {
        caller.require(Right::ReadWorkflows)?;
        let mut stored = self.load_for(caller, id).await?;
        let is_out_of_date = !self.catch_up(&stored).await;
        let has_ended = stored.workflow.status().has_ended();
        if !has_ended && (stored.workflow.tracked().is_some() || stored.workflow.flow.engine.is_some()) {
            stored = self.load(id).await?;
        }
        let signals = if stored.workflow.flow.steps.iter().any(|step| step.wait.is_some()) {
            self.pending_signals(id).await?
        } else {
            Vec::new()
        };
        let moving = self.destination(&stored, None).await?.map(|(version, _)| version);
        let (now, fields, pending) = (self.now(), stored.fields.clone(), signals.clone());
        let explain = move |workflow: &Workflow| {
            workflow.situation(&Surroundings { now, private: &fields.private, signals: &pending })
        };
        let mut situation = Situation {
            is_out_of_date,
            erased_at: if has_ended { self.erased_at(id).await? } else { None },
            signals,
            movable_to: moving.ok(),
            late_at: stored.late_at,
            ..worked_out(&stored.workflow, explain).await?
        };
        let mut view = self.plain_view(caller, &stored).await?;
        if caller.may(Right::Read) {
            self.add_what_staff_said(caller, &stored, &view.timeline, &mut situation).await?;
        }
        view.situation = Some(situation);
        self.offer_actions(caller, &stored, moving.map(drop), &mut view);
        if caller.may(Right::ReadPrivate) {
            return Ok(view);
        }
        self.hide_bulk_reasons(&mut view).await?;
        if stored.fields.private.is_empty() {
            return Ok(view);
        }
        let (revealed, fields) = (self.revealed(caller, id).await?, stored.fields.clone());
        let mask = move |workflow: &Workflow| Mask::new(&fields.private, &workflow.payload).workflow(view, &revealed);
        Ok(worked_out(&stored.workflow, mask).await??)
    }

    /// The case, the notes, the pause and the requests for approval, none of which a service's token reads.
    async fn add_what_staff_said(
        &self,
        caller: &Caller,
        Stored { workflow, .. }: &Stored,
        timeline: &[Entry],
        situation: &mut Situation,
    ) -> Result<()> {
        let id = workflow.id;
        situation.case = self.case_of(caller, id).await?;
        situation.notes = self.notes_of(id).await?;
        situation.approval = self.approval_of(caller, workflow).await?;
        situation.requests = self.approval_history(id, timeline).await?;
        if situation.stop.is_some() {
            situation.pause = self.pauses_of(&[id.0]).await?.remove(&id.0);
        }
        if situation.cause.is_some() {
            situation.shared_cause = self.shared_cause(id).await?;
        }
        Ok(())
    }

    /// The value of a `private` field. The caller's views of the payload then show it for five minutes.
    pub async fn reveal(&self, caller: &Caller, id: WorkflowId, field: &Path) -> Result<Json> {
        caller.require(Right::ReadWorkflows)?;
        let stored = self.load_for(caller, id).await?;
        let is_private = stored.fields.private.iter().any(|pattern| pattern.matches(field));
        let value = stored.workflow.payload.current().at(field).filter(|_| is_private);
        let value = value.ok_or_else(|| Problem::not_found(format!("private field {field} in this payload")))?;
        let record = NewRecord::new(caller, "reveal", stored.subject()).workflow(id).detail(json!({ "field": field }));
        record.commit(&self.pool).await?;
        Ok(value)
    }

    /// The audit record is the only memory of a reveal, so nothing is shown that it does not have.
    async fn revealed(&self, caller: &Caller, id: WorkflowId) -> Result<Vec<Path>> {
        let query = sqlx::query_scalar(
            "select detail from audit where workflow_id = $1 and action = 'reveal' and actor = $2 and at > now() - interval '5 minutes'",
        );
        let details: Vec<String> = query.bind(id.0).bind(&caller.name).fetch_all(&self.pool).await?;
        let field = |detail: &String| Json::parse(detail).ok()?.at(&Path::member("field"))?.scalar_text()?.parse().ok();
        Ok(details.iter().filter_map(field).collect())
    }

    /// The payload that a fix made at this revision would change.
    pub async fn payload_to_fix(&self, caller: &Caller, id: WorkflowId, revision: u32) -> Result<Json> {
        caller.require(Right::Act)?;
        let workflow = self.load(id).await?.workflow;
        workflow.check_revision(revision)?;
        Ok(workflow.payload_to_fix())
    }

    /// Unmasked, so only for callers who may start or act.
    pub(super) async fn plain_view(&self, caller: &Caller, stored: &Stored) -> Result<WorkflowView> {
        let mut view = stored.workflow.view(&stored.header, self.timeline(stored).await?, caller);
        for entry in self.unused_signal_entries(stored).await? {
            let place = view.timeline.iter().rposition(|earlier| earlier.at <= entry.at).map_or(0, |last| last + 1);
            view.timeline.insert(place, entry);
        }
        Ok(view)
    }
}

/// Does work that grows with the payload. For a large one that is off the threads that keep the lease.
async fn worked_out<T: Send + 'static>(
    workflow: &Workflow,
    work: impl FnOnce(&Workflow) -> T + Send + 'static,
) -> Result<T> {
    const SMALL: usize = 16 << 10;
    if workflow.payload.stored_bytes() <= SMALL {
        return Ok(work(workflow));
    }
    let workflow = workflow.clone();
    tokio::task::spawn_blocking(move || work(&workflow)).await.map_err(|error| Error::Internal(error.to_string()))
}
