//! Reading a workflow back into the state machine.

use std::{sync::Arc, time::Instant};

use model::{
    access::{Caller, Right},
    ids::{OWN_SOURCE, WorkflowId},
    json::Json,
    machine::{Payload, State, Workflow},
    problem::Problem,
    search::Fields,
    text::{clip, storable},
    time::Time,
    timeline::Entry,
    view::Header,
};
use uuid::Uuid;

use super::recent;
use crate::{Engine, Error, Result, error::stored, trace::Trace};

#[derive(Clone)]
pub(crate) struct Stored {
    pub workflow: Workflow,
    pub header: Arc<Header>,
    pub fields: Arc<Fields>,
    pub trace: Trace,
    /// The caller's header, if it was valid.
    /// The caller's [trace context](Trace::context).
    pub traceparent: Option<Arc<str>>,
    /// Zero before the first write.
    pub fence: i64,
    pub owner: Option<Uuid>,
    /// An action is waiting for the call in flight to end.
    pub is_wanted: bool,
    pub late_at: Option<Time>,
    /// The entries that are not yet in the timeline's table.
    pub recent: String,
}

impl Stored {
    /// What the audit record calls it.
    pub fn subject(&self) -> String {
        format!("{} {}", self.workflow.flow.name, self.header.key)
    }

    pub fn is_new(&self) -> bool {
        self.fence == 0
    }
}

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

#[derive(sqlx::FromRow)]
struct TimelineRow {
    at: Time,
    kind: String,
    step: Option<String>,
    actor: Option<String>,
    detail: String,
}

impl Engine {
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

    /// The workflow of ours that has this flow and key.
    pub async fn find(&self, caller: &Caller, flow: &str, key: &str) -> Result<WorkflowId> {
        caller.require(Right::ReadWorkflows)?;
        caller.require_flow(flow)?;
        let query = sqlx::query_scalar("select id from workflows where flow = $1 and key = $2 and source = $3");
        let id = query.bind(storable(flow)).bind(storable(key)).bind(OWN_SOURCE).fetch_optional(&self.pool).await?;
        let missing =
            || Problem::not_found(format!("workflow of {:?} with the key {:?}", clip(flow, 80), clip(key, 80)));
        Ok(WorkflowId(id.ok_or_else(missing)?))
    }

    pub(crate) async fn load(&self, id: WorkflowId) -> Result<Stored> {
        let row = self.rows(&[id.0]).await?.pop();
        self.revive(row.ok_or_else(|| Problem::not_found(format!("workflow {id}")))?).await
    }

    /// The same, unless the caller's token is for other flows.
    pub(super) async fn load_for(&self, caller: &Caller, id: WorkflowId) -> Result<Stored> {
        let stored = self.load(id).await?;
        caller.require_flow(&stored.workflow.flow.name)?;
        Ok(stored)
    }

    /// Leaves out those that there are not.
    pub(crate) async fn load_many(&self, ids: &[Uuid]) -> Result<Vec<Stored>> {
        let mut loaded = Vec::new();
        for row in self.rows(ids).await? {
            loaded.push(self.revive(row).await?);
        }
        Ok(loaded)
    }

    /// Leaves out those that have ended meanwhile. One that cannot be read is put off, so it holds up no other.
    pub(crate) async fn load_open(&self, ids: &[Uuid]) -> Result<Vec<Stored>> {
        let mut loaded = Vec::new();
        for row in self.rows(ids).await?.into_iter().filter(|row| row.fence.is_some()) {
            let id = row.id;
            match self.revive(row).await {
                Ok(stored) => loaded.push(stored),
                Err(Error::Internal(error)) => {
                    tracing::error!(%id, error, "a workflow cannot be read");
                    let put_off = sqlx::query(
                        "update open_workflows set wanted_until = now() + interval '1 minute' where id = $1",
                    );
                    put_off.bind(id).execute(&self.pool).await?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(loaded)
    }

    /// The entries up to the revision that was loaded, so that they agree with it.
    pub(crate) async fn timeline(&self, Stored { workflow, recent, .. }: &Stored) -> Result<Vec<Entry>> {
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
                Ok(Entry { at, kind: stored(&kind)?, step, actor, detail: serde_json::from_str(&detail)? })
            })
            .chain(recent.into_iter().map(|(_, record)| Ok(record.entry)))
            .collect()
    }

    async fn revive(&self, row: Row) -> Result<Stored> {
        let id = WorkflowId(row.id);
        let state: State = serde_json::from_str(&row.state)?;
        let mut edits: Vec<_> = row.edits.iter().map(|edit| serde_json::from_str(edit)).collect::<Result<_, _>>()?;
        edits.extend(recent::read(&row.recent)?.into_iter().filter_map(|(_, record)| record.edit));
        let payload = Payload::new(Json::parse(&row.payload)?, edits);
        let mut workflow = Workflow { id, flow: self.flow(&row.flow, row.version).await?, state, payload };
        self.allow_for_pauses(&mut workflow);
        Ok(Stored {
            fields: self.fields_of(&row.flow).await?,
            workflow,
            header: Arc::new(Header {
                source: row.source,
                version: row.version,
                key: row.key,
                started_at: row.started_at,
            }),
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
