//! A workflow as its callers see it, before anything is masked.

use model::{
    access::Caller,
    flow::Op,
    machine::{Detail, Entry, EntryKind},
    text::clip,
    time::Time,
    view::WorkflowView,
};

use super::{Workflows, stored::Stored};
use crate::{Result, error::parse_word, workflows::recent};

const BODY_CHARS: usize = 4000;

#[derive(sqlx::FromRow)]
struct TimelineRow {
    at: Time,
    kind: String,
    step: Option<String>,
    actor: Option<String>,
    detail: String,
}

impl Workflows {
    /// The workflow with its whole timeline. Nothing is masked, so it is only for callers who may start or act.
    pub async fn unmasked_view(&self, caller: &Caller, stored: &Stored) -> Result<WorkflowView> {
        let mut view = stored.workflow.view(&stored.header, self.timeline(stored).await?, caller);
        for entry in self.unused_signal_entries(stored).await? {
            let place = view.timeline.iter().rposition(|earlier| earlier.at <= entry.at).map_or(0, |last| last + 1);
            view.timeline.insert(place, entry);
        }
        Ok(view)
    }

    /// The entries up to the revision that was loaded, so that they agree with it.
    pub async fn timeline(&self, Stored { workflow, recent, .. }: &Stored) -> Result<Vec<Entry>> {
        // Those may have moved to the table since.
        let recent = recent::read(recent)?;
        let last_in_table = recent.first().map_or(workflow.state.revision, |(revision, _)| revision - 1);
        let rows: Vec<TimelineRow> = sqlx::query_as(
            "select at, kind, step, actor, detail from timeline where workflow_id = $1 and revision <= $2 order by revision, position",
        )
        .bind(workflow.id.0)
        .bind(last_in_table as i32)
        .fetch_all(&self.pool)
        .await?;
        rows.into_iter()
            .map(|TimelineRow { at, kind, step, actor, detail }| {
                Ok(Entry { at, kind: parse_word(&kind)?, step, actor, detail: serde_json::from_str(&detail)? })
            })
            .chain(recent.into_iter().map(|(_, record)| Ok(record.entry)))
            .collect()
    }

    /// They are not the machine's entries, since a workflow that has ended is never written again.
    async fn unused_signal_entries(&self, Stored { workflow, .. }: &Stored) -> Result<Vec<Entry>> {
        if workflow.flow.signals().next().is_none() {
            return Ok(Vec::new());
        }
        let query = sqlx::query_as(
            "select unused_at, name, step, actor, body, reason, is_contrary from signals where workflow_id = $1 and unused_at is not null order by 1",
        );
        type Row = (Time, String, String, String, String, Option<String>, bool);
        let entry = |(at, name, step, actor, body, reason, is_contrary): Row| {
            let reply = Some(clip(&body, BODY_CHARS)).filter(|body| body != "{}");
            let op = workflow.flow.place_of_signal(&name).map_or(Op::Run, |(_, op)| op);
            let detail = Detail { op: Some(op), reply, reason, ..Detail::default() };
            let kind = if is_contrary { EntryKind::ContrarySignal } else { EntryKind::UnusedSignal };
            Entry { at, kind, step: Some(step), actor: Some(actor), detail }
        };
        Ok(query.bind(workflow.id.0).fetch_all(&self.pool).await?.into_iter().map(entry).collect())
    }
}
