//! One workflow, for the API and the workflow page.

mod branches;
mod context;
mod related;

use std::sync::Arc;

use model::{
    access::{Caller, Right},
    action::{Action, WhyNot},
    ids::WorkflowId,
    json::{Json, Path},
    machine::{Entry, Workflow},
    privacy::{Mask, Private},
    problem::Problem,
    text::HIDDEN,
    time::Time,
    view::{Case, Situation, Surroundings, Unavailable, WorkflowView},
};
use serde_json::json;
use store::{Clock, Error, Flows, Inbox, Pool, Result, Runners, Stored, Workflows};
use strum::VariantArray;

pub(crate) use self::context::saved_by_wait;
use crate::{
    Cases, Causes, Keys, Messages, Search,
    approvals::Approvals,
    private::{private_of, values_fixed_in_branches},
};

/// Shows one workflow to a caller, with what that caller may not see masked.
pub struct WorkflowViews {
    pub(crate) flows: Arc<Flows>,
    pub(crate) search: Arc<Search>,
    pub(crate) causes: Arc<Causes>,
    pub(crate) pool: Pool,
    pub(crate) clock: Arc<Clock>,
    pub(crate) workflows: Arc<Workflows>,
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) runners: Arc<Runners>,
    pub(crate) cases: Arc<Cases>,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) keys: Arc<Keys>,
    pub(crate) messages: Arc<Messages>,
}

impl WorkflowViews {
    /// One workflow, with its situation and the actions that are open to the caller.
    pub async fn show(&self, caller: &Caller, id: WorkflowId) -> Result<WorkflowView> {
        caller.require(Right::ReadWorkflows)?;
        if !caller.may(Right::Read) {
            return self.read(caller, id).await;
        }
        // The parts of a view are read one after another. A case opens and closes in the commit that gives the reason,
        // so a view that was read across such a commit would show the one without the other. It is read again.
        let stage = |case: &Option<Case>| case.as_ref().map(|case| (case.id, case.closed_at));
        let mut before = stage(&self.cases.case_of(caller, id).await?);
        loop {
            let view = Box::pin(self.read(caller, id)).await?;
            let after = view.situation.as_ref().and_then(|situation| stage(&situation.case));
            if before == after {
                return Ok(view);
            }
            before = after;
        }
    }

    async fn read(&self, caller: &Caller, id: WorkflowId) -> Result<WorkflowView> {
        let mut stored = self.workflows.load_for(caller, id).await?;
        let is_out_of_date = !self.runners.refresh(&stored).await;
        let has_ended = stored.workflow.status().has_ended();
        if !has_ended && stored.runner.is_on_temporal() {
            stored = self.workflows.load(id).await?;
        }
        let signals = if stored.workflow.flow.signals().next().is_some() {
            let untaken = self.inbox.pending_signals(id).await?.into_iter().filter(|it| !stored.workflow.has_taken(it));
            untaken.map(|signal| signal.name).collect::<Vec<_>>()
        } else {
            Vec::new()
        };
        let moving = self.workflows.destination(&stored, None).await?.map(|(version, _)| version);
        let private = private_of(&self.workflows, &stored).await?;
        let (now, patterns, pending) = (self.clock.now(), private.patterns.clone(), signals.clone());
        let explain =
            move |workflow: &Workflow| workflow.situation(&Surroundings { now, private: &patterns, signals: &pending });
        let mut situation = Situation {
            is_out_of_date,
            erased_at: if has_ended { self.erased_at(stored.workflow.root()).await? } else { None },
            signals,
            movable_to: moving.ok(),
            late_at: stored.late_at,
            ..worked_out(&stored.workflow, explain).await?
        };
        if stored.workflow.flow.has_forks() {
            self.add_what_branches_say(&stored.workflow, &private, &mut situation).await?;
        }
        let mut view = self.workflows.unmasked_view(caller, &stored).await?;
        if caller.may(Right::Read) {
            self.add_what_staff_said(caller, &stored, &view.timeline, &mut situation).await?;
        }
        view.situation = Some(situation);
        offer_actions(caller, &stored, moving.map(drop), &mut view);
        if !caller.may(Right::ReadPrivate) {
            view = self.masked(caller, &stored, private, view).await?;
        }
        if caller.may(Right::Read) {
            Box::pin(self.add_context(caller, &stored, &mut view)).await?;
        }
        Ok(view)
    }

    async fn masked(
        &self,
        caller: &Caller,
        stored: &Stored,
        private: Private,
        mut view: WorkflowView,
    ) -> Result<WorkflowView> {
        self.hide_bulk_reasons(stored.workflow.root(), &mut view).await?;
        if stored.fields.private.is_empty() {
            return Ok(view);
        }
        let revealed = self.revealed(caller, view.id).await?;
        let Private { patterns, mut inherited } = private;
        inherited.extend(values_fixed_in_branches(&self.pool, &self.workflows, &stored.workflow).await?);
        let mask =
            move |workflow: &Workflow| view.masked(Mask::new(&patterns, &workflow.payload).and(inherited), &revealed);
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
        // After the workflow and its timeline, as `show` needs.
        situation.case = self.cases.case_of(caller, id).await?;
        situation.notes = self.cases.notes_of(id).await?;
        situation.approval = self.approvals.approval_of(caller, workflow).await?;
        situation.requests = self.approvals.approval_history(id, timeline).await?;
        if situation.stop.is_some() {
            situation.pause = self.cases.pauses_of(&[id.0]).await?.remove(&id.0);
        }
        Ok(())
    }

    /// The value of a `private` field. The caller's views of the payload then show it for five minutes.
    pub async fn reveal(&self, caller: &Caller, id: WorkflowId, field: &Path) -> Result<Json> {
        caller.require(Right::ReadWorkflows)?;
        let stored = self.workflows.load_for(caller, id).await?;
        let is_private =
            private_of(&self.workflows, &stored).await?.patterns.iter().any(|pattern| pattern.matches(field));
        let value = stored.workflow.payload.current().at(field).filter(|_| is_private);
        let value = value.ok_or_else(|| Problem::not_found(format!("private field {field} in this payload")))?;
        let record = stored.audit_record(caller, "reveal").detail(json!({ "field": field }));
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
        let workflow = self.workflows.load(id).await?.workflow;
        workflow.check_revision(revision)?;
        Ok(workflow.payload_to_fix())
    }

    async fn erased_at(&self, id: WorkflowId) -> Result<Option<Time>> {
        let query = sqlx::query_scalar("select max(at) from audit where workflow_id = $1 and action = 'erase'");
        Ok(query.bind(id.0).fetch_one(&self.pool).await?)
    }

    /// A bulk action's reason may name any of its customers, and a workflow's mask knows only its own.
    async fn hide_bulk_reasons(&self, root: WorkflowId, view: &mut WorkflowView) -> Result<()> {
        let mut reasons: Vec<&mut String> =
            view.timeline.iter_mut().filter_map(|entry| entry.detail.reason.as_mut()).collect();
        if let Some(situation) = &mut view.situation {
            reasons.extend(situation.requests.iter_mut().filter_map(|request| request.reason.as_mut()));
            reasons.extend(situation.approval.as_mut().map(|approval| &mut approval.reason));
        }
        if reasons.is_empty() {
            return Ok(());
        }
        let query = sqlx::query_scalar(
            "select reason from bulk_actions b where exists (select from bulk_items where bulk_id = b.id and workflow_id = any($1))",
        );
        let shared: Vec<String> = query.bind([view.id.0, root.0]).fetch_all(&self.pool).await?;
        for reason in reasons.into_iter().filter(|reason| shared.contains(reason)) {
            HIDDEN.clone_into(reason);
        }
        Ok(())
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

/// What a watched workflow offers depends on its source's configuration, and a move on the flow's other
/// versions. The state knows neither.
fn offer_actions(caller: &Caller, stored: &Stored, moving: Result<(), WhyNot>, view: &mut WorkflowView) {
    let verdicts = || {
        Action::VARIANTS
            .iter()
            .map(|&action| (action, if action == Action::Move { moving } else { stored.allows(action) }))
    };
    view.actions =
        verdicts().filter(|(_, verdict)| verdict.is_ok() && caller.may(Right::Act)).map(|(action, _)| action).collect();
    if let Some(situation) = &mut view.situation {
        situation.unavailable = verdicts()
            .filter(|(action, _)| Action::ALWAYS_OFFERED.contains(action))
            .filter_map(|(action, verdict)| Some(Unavailable { action, why: verdict.err()? }))
            .collect();
    }
}
