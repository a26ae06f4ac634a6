//! What people have said of workflows that a colleague must see before acting: a pause, a request for approval, or the
//! note that raised a case.

use std::collections::HashMap;

use store::Result;
use uuid::Uuid;

use super::Cases;
use crate::private::{private_of, values_fixed_in_branches};
use model::{
    action::ActionRequest,
    privacy::{Mask, Private},
    time::Time,
    view::{Asked, Handling, Note},
};

/// A pause lasts until the next action. It is read from the timeline, which has it for every kind of workflow.
const PAUSES: &str = "
    select o.id, at, actor, coalesce(detail::json ->> 'reason', '') from open_workflows o, lateral (
        select * from timeline where workflow_id = o.id and kind in ('pause', 'retry', 'compensate', 'mark_done', 'resolve', 'skip')
        order by revision desc, position desc limit 1) as last
    where o.id = any($1) and stuck_at is not null and kind = 'pause'";

const RAISING_NOTES: &str = "
    select distinct on (workflow_id) workflow_id, n.at, author, text from cases c join notes n using (workflow_id)
    where workflow_id = any($1) and closed_at is null and escalated_by is not null and is_escalation order by workflow_id, n.id desc";

const REQUESTS: &str = "select workflow_id, actor, request from open_approvals where workflow_id = any($1)";

impl Cases {
    /// Who has paused each of these workflows, and why.
    pub(crate) async fn pauses_of(&self, ids: &[Uuid]) -> Result<HashMap<Uuid, Note>> {
        self.notes_by_workflow(PAUSES, ids, false).await
    }

    /// Lists are shared between roles, so these hide private values from all. The workflow's page has them whole.
    pub(crate) async fn handling_of(&self, ids: &[Uuid]) -> Result<HashMap<Uuid, Handling>> {
        let mut pauses = self.pauses_of(ids).await?;
        let mut notes = self.notes_by_workflow(RAISING_NOTES, ids, true).await?;
        let spoken_of: Vec<Uuid> = pauses.keys().chain(notes.keys()).copied().collect();
        let mut all: HashMap<Uuid, Handling> = HashMap::new();
        for stored in self.workflows.load_many(&spoken_of).await? {
            let id = stored.workflow.id.0;
            let handling = Handling { pause: pauses.remove(&id), note: notes.remove(&id), request: None };
            let Private { patterns, mut inherited } = private_of(&self.workflows, &stored).await?;
            if !patterns.is_empty() {
                inherited.extend(values_fixed_in_branches(&self.pool, &self.workflows, &stored.workflow).await?);
            }
            all.insert(id, Mask::new(&patterns, &stored.workflow.payload).and(inherited).whole(&handling)?);
        }
        let requests: Vec<(Uuid, String, String)> = sqlx::query_as(REQUESTS).bind(ids).fetch_all(&self.pool).await?;
        for (id, actor, request) in requests {
            let ActionRequest { action, .. } = serde_json::from_str(&request)?;
            all.entry(id).or_default().request = Some(Asked { actor, action });
        }
        Ok(all)
    }

    async fn notes_by_workflow(
        &self,
        sql: &'static str,
        ids: &[Uuid],
        is_escalation: bool,
    ) -> Result<HashMap<Uuid, Note>> {
        let rows: Vec<(Uuid, Time, String, String)> =
            sqlx::query_as(sql).persistent(false).bind(ids).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(id, at, author, text)| (id, Note { at, author, text, is_escalation })).collect())
    }
}
