//! Stores a sighting, with the timeline entries, search terms and case that follow from it.

use std::sync::Arc;

use config::Config;
use model::{
    flow::Flow,
    ids::WorkflowId,
    json::Json,
    machine::{Entry, Payload, Record, State, Workflow},
    search,
    time::Time,
    view::Header,
    watch::{Sighting, observe},
};
use sqlx::PgConnection;
use store::{Clock, Error, Flows, NewRecord, Pool, Result, Store, Stored, Write, correct_start, store_writes};
use uuid::Uuid;

/// A flow of one source.
pub(crate) struct Watched {
    pub source: String,
    pub version: i32,
    pub flow: Arc<Flow>,
}

impl Watched {
    /// The flow that this workflow is of.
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

/// What a look at a source found that a person should know.
#[derive(Default)]
pub(crate) struct Findings {
    /// What is not being watched or cannot be acted on, and the remedy. It raises an alert.
    pub unfit: Option<String>,
    pub advice: Option<String>,
}

/// Stores what is seen of other systems' workflows.
pub struct Sightings {
    pool: Pool,
    config: Arc<Config>,
    clock: Arc<Clock>,
    flows: Arc<Flows>,
}

impl Sightings {
    pub fn new(store: &Store) -> Self {
        Self {
            pool: store.pool.clone(),
            config: store.config.clone(),
            clock: store.clock.clone(),
            flows: store.flows.clone(),
        }
    }

    /// Stores a watched flow.
    pub(crate) async fn watched_flow(
        &self,
        source: &str,
        name: &str,
        content: Result<String, String>,
    ) -> Result<Watched> {
        let (version, flow) = self.flows.add_watched(name, &content.map_err(Error::Internal)?).await?;
        Ok(Watched { source: source.to_owned(), version, flow })
    }

    /// Keeps how a look went, with what it found. Each is logged when it first appears.
    pub(crate) async fn record_look(&self, source: &str, flow: &str, outcome: Result<Findings>) -> Result<()> {
        let down = outcome.as_ref().err().map(ToString::to_string);
        let Findings { unfit, advice } = outcome.unwrap_or_default();
        let is_news: bool = sqlx::query_scalar(
            "insert into watches as w (source, flow, looked_at, down, advice, unfit) values ($1, $2, case when $3::text is null then now() end, $3, $4, $5)
             on conflict (source, flow) do update set looked_at = coalesce(excluded.looked_at, w.looked_at), down = $3, advice = $4, unfit = $5
             returning not exists (select from watches where (source, flow) = ($1, $2) and (down, advice, unfit) is not distinct from ($3, $4, $5))",
        )
        .bind(source)
        .bind(flow)
        .bind(&down)
        .bind(&advice)
        .bind(&unfit)
        .fetch_one(&self.pool)
        .await?;
        if let Some(news) = down.or(unfit).or(advice).filter(|_| is_news) {
            tracing::warn!(source, flow, "{news}");
        }
        Ok(())
    }

    /// `see` is given the workflow as it is stored, under a lock, and returns nothing if there is nothing to record.
    pub(crate) async fn record_sighting(
        &self,
        watched: &Watched,
        key: &str,
        remark: Option<Remark>,
        see: impl FnOnce(&Workflow) -> Option<Sighting>,
    ) -> Result<()> {
        let fields = self.flows.fields_of(&watched.flow.name).await?;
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
                let was = (state.phase, &state.stop, &known.as_is, known.untold, &known.marker, &known.origin);
                let is = (sighting.phase, &sighting.stop, &seen.as_is, seen.untold, &seen.marker, &seen.origin);
                known.digest != seen.digest || (is_open && was != is)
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
        let Some(sighting) = see(&before.workflow) else { return Ok(()) };
        let is_same_row = known.as_ref().is_some_and(|it| it.created.is_some() && it.created == sighting.seen.created);
        let is_elsewhen = |start: &Time| (*start - before.header.started_at).num_minutes() != 0;
        if let Some(start) = sighting.started_at.filter(|_| is_same_row).filter(is_elsewhen) {
            correct_start(&mut tx, before.workflow.id, start).await?;
        }
        if !is_news(&sighting) {
            return Ok(tx.commit().await?);
        }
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
        let write = Write::of_sighting(&before, &decision, self.clock.now(), first_seen)?.audited(audit);
        store_writes(&mut tx, &[&write]).await?;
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
            None => (0, Uuid::now_v7(), self.clock.now(), Json::null(), State::default()),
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
        Ok(Stored { fence, ..Stored::new(&self.config, workflow, header, fields, None) })
    }
}
