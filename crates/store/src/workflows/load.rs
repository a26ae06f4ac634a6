//! Reading a workflow back into the state machine.

use std::{sync::Arc, time::Instant};

use model::{
    access::Caller,
    ids::WorkflowId,
    json::Json,
    machine::{Payload, State, Workflow},
    problem::Problem,
    time::Time,
    view::Header,
};
use uuid::Uuid;

use super::{
    Workflows,
    stored::{Runner, Stored},
};
use crate::{Error, Result, Trace, workflows::recent};

#[derive(sqlx::FromRow)]
struct Row {
    id: Uuid,
    source: String,
    flow: String,
    version: i32,
    key: String,
    started_at: Time,
    traceparent: Option<String>,
    payload: String,
    state: String,
    recent: String,
    edits: Vec<String>,
    fence: Option<i64>,
    owner: Option<Uuid>,
    is_wanted: bool,
    late_at: Option<Time>,
    read_at: Time,
}

impl Workflows {
    /// One statement, so that the state and the edits are of one moment. It reads the clock too: had that just been
    /// set back, this node would otherwise take the times that another has written since for long past.
    async fn rows(&self, ids: &[Uuid]) -> Result<Vec<Row>> {
        let query = sqlx::query_as(
            "select w.id, source, flow, version, key, started_at, traceparent, payload, coalesce(o.state, w.state) as state,
                    coalesce(o.recent, w.recent, '') as recent, fence, owner, late_at,
                    coalesce(wanted_until > now(), false) as is_wanted, clock_timestamp() as read_at,
                    array(select payload_edit from timeline where workflow_id = w.id and payload_edit is not null order by revision, position) as edits
             from workflows w left join open_workflows o using (id) where w.id = any($1)",
        );
        let asked_at = Instant::now();
        let rows: Vec<Row> = query.bind(ids).fetch_all(&self.pool).await?;
        if let Some(row) = rows.first() {
            self.clock.observe(row.read_at, asked_at);
        }
        Ok(rows)
    }

    /// Reads one workflow.
    pub async fn load(&self, id: WorkflowId) -> Result<Stored> {
        let row = self.rows(&[id.0]).await?.pop();
        self.revive(row.ok_or_else(|| Problem::not_found(format!("workflow {id}")))?).await
    }

    /// Reads one workflow, unless the caller's token is for other flows.
    pub async fn load_for(&self, caller: &Caller, id: WorkflowId) -> Result<Stored> {
        let stored = self.load(id).await?;
        caller.require_flow(&stored.workflow.flow.name)?;
        Ok(stored)
    }

    /// Reads those of these workflows that there are.
    pub async fn load_many(&self, ids: &[Uuid]) -> Result<Vec<Stored>> {
        let mut loaded = Vec::new();
        for row in self.rows(ids).await? {
            loaded.push(self.revive(row).await?);
        }
        Ok(loaded)
    }

    /// Reads those of these workflows that are open. One that cannot be read is put off, so it holds up no other.
    pub async fn load_open(&self, ids: &[Uuid]) -> Result<Vec<Stored>> {
        let mut loaded = Vec::new();
        for row in self.rows(ids).await?.into_iter().filter(|row| row.fence.is_some()) {
            let id = row.id;
            match self.revive(row).await {
                Ok(stored) => loaded.push(stored),
                Err(Error::Internal(error)) => {
                    tracing::error!(%id, error, "a workflow cannot be read");
                    self.reserve(WorkflowId(id)).await?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(loaded)
    }

    async fn revive(&self, row: Row) -> Result<Stored> {
        let id = WorkflowId(row.id);
        let state: State = serde_json::from_str(&row.state)?;
        let mut edits: Vec<_> = row.edits.iter().map(|edit| serde_json::from_str(edit)).collect::<Result<_, _>>()?;
        edits.extend(recent::read(&row.recent)?.into_iter().filter_map(|(_, record)| record.edit));
        let payload = Payload::new(Json::parse(&row.payload)?, edits);
        let flow = self.flows.steps_of(&row.flow, row.version, &state).await?;
        // A branch goes by the key of its whole workflow.
        let key = if state.branch.is_some() { row.key.lines().next().unwrap_or_default().to_owned() } else { row.key };
        let mut workflow = Workflow { id, flow, state, payload };
        self.pauses.allow_for_pauses(&mut workflow);
        Ok(Stored {
            runner: Runner::of(&self.config, &row.source, &workflow),
            fields: self.flows.fields_of(&row.flow).await?,
            workflow,
            header: Arc::new(Header { source: row.source, version: row.version, key, started_at: row.started_at }),
            trace: Trace::new(row.traceparent.as_deref(), id),
            traceparent: row.traceparent.map(Into::into),
            fence: row.fence.unwrap_or(i64::MAX),
            owner: row.owner,
            is_wanted: row.is_wanted,
            late_at: row.late_at,
            recent: row.recent,
        })
    }
}
