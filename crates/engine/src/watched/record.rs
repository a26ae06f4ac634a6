//! Stores a sighting, with the timeline entries, search terms and case that follow from it.

use std::sync::Arc;

use model::{
    flow::Flow,
    ids::WorkflowId,
    json::Json,
    machine::{Payload, Record, State, Workflow},
    search,
    time::Time,
    timeline::Entry,
    view::Header,
    watch::{Sighting, observe},
};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{
    Engine, Result,
    audit::NewRecord,
    cases,
    trace::Trace,
    workflows::{Stored, Write, insert_history},
};

/// A flow of one source.
pub(crate) struct Watched {
    pub source: String,
    pub version: i32,
    pub flow: Arc<Flow>,
}

impl Watched {
    pub fn of(stored: &Stored) -> Self {
        Self {
            source: stored.header.source.clone(),
            version: stored.header.version,
            flow: stored.workflow.flow.clone(),
        }
    }
}

/// A person's action, which the sighting is the result of.
pub(crate) struct Remark {
    pub entry: Entry,
    pub audit: NewRecord,
}

impl Engine {
    /// `see` is given the workflow as it is stored, under a lock, and returns nothing if there is nothing to record.
    pub(crate) async fn record_sighting(
        &self,
        watched: &Watched,
        key: &str,
        remark: Option<Remark>,
        see: impl FnOnce(&Workflow) -> Option<Sighting>,
    ) -> Result<()> {
        let fields = self.fields_of(&watched.flow.name).await?;
        let mut tx = self.pool.begin().await?;
        let lock = sqlx::query("select pg_advisory_xact_lock(hashtext($1 || '/' || $2), hashtext($3))");
        lock.bind(&watched.source).bind(&watched.flow.name).bind(key).execute(&mut *tx).await?;
        let mut before = self.last_seen(&mut tx, watched, key, fields).await?;
        let known = before.workflow.state.seen.clone();
        let is_open = !before.workflow.status().has_ended();
        let has_moved = |sighting: &Sighting| {
            let (state, seen) = (&before.workflow.state, &sighting.seen);
            known.as_ref().is_none_or(|known| {
                // The same row reads otherwise once its mapping has been changed.
                let was = (state.phase, &state.stop, &known.as_is);
                known.digest != seen.digest || (is_open && was != (sighting.phase, &sighting.stop, &seen.as_is))
            })
        };
        // Such a change is stored under the same revision, since nothing that a person decides by has changed.
        let has_new_detail = |sighting: &Sighting| {
            let is_same = sighting.calls == before.workflow.state.calls
                && sighting.seen.execution.as_deref() == before.workflow.tracked();
            let has_tried = !is_same && sighting.seen.execution.is_some();
            is_open && (has_tried || known.as_ref().is_some_and(|known| known.created != sighting.seen.created))
        };
        let is_news = |sighting: &Sighting| {
            let is_later = known.as_ref().is_none_or(|known| known.at <= sighting.seen.at);
            remark.is_some() || (is_later && (has_moved(sighting) || has_new_detail(sighting)))
        };
        let Some(sighting) = see(&before.workflow).filter(is_news) else { return Ok(()) };
        if before.is_new() {
            let started_at = sighting.started_at.unwrap_or(sighting.seen.at);
            before.header = Arc::new(Header { started_at, ..Header::clone(&before.header) });
        }
        let is_only_detail = remark.is_none() && !has_moved(&sighting);
        let (first_seen, mut decision) = (sighting.started_at.is_none(), observe(&before.workflow, sighting));
        if is_only_detail && decision.records.is_empty() {
            decision.workflow.state.revision = before.workflow.state.revision;
        }
        let audit = remark.map(|Remark { entry, audit }| {
            decision.records.insert(0, Record { entry, edit: None });
            audit
        });
        let mut write = Write { start: None, ..Write::new(&before, &decision, None, audit)? };
        let payload = decision.workflow.payload.current();
        write.terms = before.fields.terms(&watched.flow, payload).into_iter().chain([search::term(key)]).collect();
        write.ended_at = write.status.has_ended().then(|| write.ended_at.unwrap_or(self.now()));

        let late_at = watched.flow.escalate_after.after(write.header.started_at);
        let case = store(&mut tx, &write, watched.version, payload, first_seen, late_at).await?;
        insert_history(&mut tx, &[&write]).await?;
        cases::follow_writes(&mut tx, &[(&write, case)]).await?;
        for record in &write.audit {
            record.insert(&mut tx).await?;
        }
        Ok(tx.commit().await?)
    }

    /// On the flow as it is configured now, since that is what the next sighting is read by.
    async fn last_seen(
        &self,
        connection: &mut PgConnection,
        watched: &Watched,
        key: &str,
        fields: Arc<search::Fields>,
    ) -> Result<Stored> {
        let query = sqlx::query_as(
            "select id, started_at, payload, coalesce(o.state, w.state) from workflows w left join open_workflows o using (id)
             where flow = $1 and key = $2 and source = $3",
        );
        let row: Option<(Uuid, Time, String, String)> =
            query.bind(&watched.flow.name).bind(key).bind(&watched.source).fetch_optional(connection).await?;
        let (fence, id, started_at, payload, mut state) = match row {
            Some((id, started_at, payload, state)) => {
                (1, id, started_at, Json::parse(&payload)?, serde_json::from_str(&state)?)
            }
            None => (0, Uuid::now_v7(), self.now(), Json::null(), State::default()),
        };
        state.calls.retain(|call| watched.flow.steps.get(call.step).is_some_and(|step| step.call(call.op).is_some()));
        let workflow = Workflow {
            id: WorkflowId(id),
            flow: watched.flow.clone(),
            state,
            payload: Payload::new(payload, Vec::new()),
        };
        let header =
            Header { source: watched.source.clone(), version: watched.version, key: key.to_owned(), started_at };
        let trace = Trace::new(None, workflow.id);
        Ok(Stored {
            workflow,
            header: Arc::new(header),
            fields,
            trace,
            traceparent: None,
            fence,
            owner: None,
            is_wanted: false,
            late_at: None,
            recent: String::new(),
        })
    }
}

/// Returns the workflow's open case. Unlike ours, a watched workflow can come back after it has ended. A case that a person
/// closed stands for the trouble that they saw, so new trouble needs a new one.
async fn store(
    connection: &mut PgConnection,
    write: &Write,
    version: i32,
    payload: &Json,
    first_seen: bool,
    late_at: Time,
) -> Result<Option<i64>> {
    let query = sqlx::query_scalar(
        "with kept as (
             insert into workflows (id, source, flow, version, key, status, started_at, ended_at, payload, state, first_seen)
             values ($1, $2, $3, $4, $5, $6, $7, $8, $9, case when $8::timestamptz is not null then $10 end, $11)
             on conflict (id) do update set version = $4, status = $6, ended_at = $8, payload = $9, state = excluded.state),
         ended as (delete from open_workflows where id = $1 and $8 is not null returning case_id),
         open as (
             insert into open_workflows as o (id, fence, step, cause, late_at, state, stuck_at, fix_by, case_id)
             select $1, 1, $12, $13, case when $6 <> 'unknown' then $14::timestamptz end, $10, case when $6 = 'stuck' then now() end, $15,
                    (select id from cases where workflow_id = $1 and closed_at is null)
             where $8 is null
             on conflict (id) do update set fence = o.fence + 1, step = $12, cause = $13, state = $10, fix_by = $15,
                 late_at = case when $6 <> 'unknown' then coalesce(o.late_at, $14) end,
                 stuck_at = case when $6 = 'stuck' then coalesce(o.stuck_at, now()) end,
                 case_id = case when ($6 = 'stuck' and o.stuck_at is null or $13 is distinct from o.cause and $13 is not null)
                                     and (select closed_at from cases where id = o.case_id) is not null
                                then null else o.case_id end
             returning case_id)
         select (table ended union all table open)",
    );
    let query = query.bind(write.id).bind(&write.header.source).bind(&write.flow).bind(version).bind(&write.header.key);
    let query = query
        .bind(<&str>::from(write.status))
        .bind(write.header.started_at)
        .bind(write.ended_at)
        .bind(payload.as_str());
    let query =
        query.bind(&write.state).bind(first_seen).bind(&write.step).bind(&write.cause).bind(late_at).bind(write.fix_by);
    Ok(query.fetch_one(connection).await?)
}
