//! One workflow, for the API and the workflow page.

use model::{
    access::{Caller, Right},
    ids::WorkflowId,
    json::Json,
    view::{Situation, WorkflowView},
};

use super::Stored;
use crate::{Engine, Result};

impl Engine {
    pub async fn workflow(&self, caller: &Caller, id: WorkflowId) -> Result<WorkflowView> {
        caller.require(Right::Read)?;
        let stored = self.load(id).await?;
        let situation =
            Situation { late_at: stored.late_at, case: self.case_of(id).await?, ..stored.workflow.situation() };
        Ok(WorkflowView { situation: Some(situation), ..self.plain_view(caller, &stored).await? })
    }

    /// The payload that a fix made at this revision would change.
    pub async fn payload_to_fix(&self, caller: &Caller, id: WorkflowId, revision: u32) -> Result<Json> {
        caller.require(Right::Act)?;
        let workflow = self.load(id).await?.workflow;
        workflow.check_revision(revision)?;
        Ok(workflow.payload_to_fix())
    }

    pub(super) async fn plain_view(&self, caller: &Caller, stored: &Stored) -> Result<WorkflowView> {
        Ok(stored.workflow.view(&stored.header, self.timeline(&stored.workflow).await?, caller))
    }
}
