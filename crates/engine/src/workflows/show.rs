//! One workflow, for the API and the workflow page.

use model::{
    access::{Caller, Right},
    ids::WorkflowId,
    json::{Json, Path},
    machine::Workflow,
    privacy::Mask,
    problem::Problem,
    view::{Situation, WorkflowView},
};
use serde_json::json;

use super::Stored;
use crate::{Engine, Error, Result, audit::NewRecord};

impl Engine {
    pub async fn workflow(&self, caller: &Caller, id: WorkflowId) -> Result<WorkflowView> {
        caller.require(Right::Read)?;
        let mut stored = self.load(id).await?;
        let is_out_of_date = !self.catch_up(&stored).await;
        let has_ended = stored.workflow.status().has_ended();
        if !has_ended && (stored.workflow.tracked().is_some() || stored.workflow.flow.engine.is_some()) {
            stored = self.load(id).await?;
        }
        let (case, notes) = (self.case_of(caller, id).await?, self.notes_of(id).await?);
        let approval = self.approval_of(caller, &stored.workflow).await?;
        let signals = if stored.workflow.flow.steps.iter().any(|step| step.wait.is_some()) {
            self.pending_signals(id).await?
        } else {
            Vec::new()
        };
        let moving = self.destination(&stored, None).await?.map(|(version, _)| version);
        let mut situation = worked_out(&stored.workflow, Workflow::situation).await?;
        situation.note_lapses(self.now());
        let situation = Situation {
            shared_cause: if situation.cause.is_some() { self.shared_cause(id).await? } else { None },
            is_out_of_date,
            erased_at: if has_ended { self.erased_at(id).await? } else { None },
            signals,
            movable_to: moving.ok(),
            late_at: stored.late_at,
            case,
            notes,
            approval,
            ..situation
        };
        let mut view = WorkflowView { situation: Some(situation), ..self.plain_view(caller, &stored).await? };
        self.offer_actions(caller, &stored, moving.map(drop), &mut view);
        if !caller.may(Right::ReadPrivate) && !stored.workflow.flow.private.is_empty() {
            let revealed = self.revealed(caller, id).await?;
            let mask = move |workflow: &Workflow| {
                Mask::of(workflow).view(&mut view, &revealed);
                view
            };
            return worked_out(&stored.workflow, mask).await;
        }
        Ok(view)
    }

    /// The value of a `private` field. The caller's views of the payload then show it for five minutes.
    pub async fn reveal(&self, caller: &Caller, id: WorkflowId, field: &Path) -> Result<Json> {
        caller.require(Right::Read)?;
        let stored = self.load(id).await?;
        let value =
            stored.workflow.payload.current().at(field).filter(|_| stored.workflow.flow.private.contains(field));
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
