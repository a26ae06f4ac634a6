//! Reads some rows of a saga table, and records them as they are now.

use std::{collections::HashMap, sync::Arc, time::Duration};

use config::SagaFlow;
use model::{
    ids::WorkflowId,
    limits,
    machine::{Seen, Untold, Workflow},
    time::Time,
    watch::{Position, Reading, SagaRow, Sighting},
};
use sources::{RawRow, RowId};
use store::{Error, Result};
use uuid::Uuid;

use super::TableWatcher;
use crate::sightings::Watched;

/// Each list of steps is a version of a flow. Past this many, a row whose list is new is shown without its steps.
const MOST_VERSIONS: usize = 2000;

/// A row's flow and id.
type Identity = (String, String);

/// The workflow that a row has been recorded as.
struct Recorded {
    id: WorkflowId,
    key: String,
    seen: Seen,
}

impl TableWatcher {
    /// A row that was open and is no longer there has been deleted.
    pub(super) async fn refresh(&self, ids: &[RowId], limit: Duration) -> Result<()> {
        let at = self.clock.now();
        self.record(ids, self.table.rows(ids, limit).await?, at).await
    }

    /// Records the rows that were `found`, and the deletion of those that were `wanted` and are not among them.
    pub(super) async fn record(&self, wanted: &[RowId], found: Vec<RawRow>, at: Time) -> Result<()> {
        let identity = |id: &RowId| (self.table.settings.flow_of(id.kind.as_deref()).name, id.id.clone());
        let mut rows: HashMap<Identity, RawRow> = HashMap::new();
        for row in found.into_iter().filter(|row| row.id.id.len() <= limits::KEY_BYTES) {
            let identity = identity(&row.id);
            let row = if rows.contains_key(&identity) { row.one_of_several() } else { row };
            rows.insert(identity, row);
        }
        let gone: Vec<Identity> = wanted.iter().map(identity).filter(|it| !rows.contains_key(it)).collect();
        let mut recorded = self.recorded(gone.iter().chain(rows.keys())).await?;
        for earlier in gone.iter().filter_map(|identity| recorded.get(identity)) {
            self.record_deletion(earlier, at).await?;
        }
        for (identity, row) in rows {
            let mut earlier = recorded.remove(&identity);
            // A row that was made anew under its id is another workflow. The earlier one ends, and gives up the key.
            if let Some(earlier) = earlier.take_if(|earlier| is_anew(&earlier.seen, &row) && earlier.seen.at <= at) {
                self.record_deletion(&earlier, at).await?;
                self.workflows.give_up_key(earlier.id, &earlier.key).await?;
            }
            let key = match earlier {
                Some(earlier) => earlier.key,
                None => self.free_key(&identity.0, &row).await?,
            };
            let (watched, reading) = self.read(row).await?;
            let mut is_taken = false;
            let see = |before: &Workflow| {
                let origin = before.state.seen.as_ref().and_then(|seen| seen.origin.as_deref());
                is_taken = origin.is_some_and(|origin| origin.id != identity.1);
                (!is_taken).then(|| reading.sighting(before, at))
            };
            self.sightings.record_sighting(&watched, &key, None, see).await?;
            if is_taken {
                return Err(Error::Internal(
                    "Two rows with one key were found at once, and are read again.".to_owned(),
                ));
            }
        }
        Ok(())
    }

    /// What a row means, and the version of its flow that has its steps.
    pub(super) async fn read(&self, row: RawRow) -> Result<(Arc<Watched>, Reading)> {
        let flow = self.table.settings.flow_of(row.id.kind.as_deref());
        let row = self.table.saga_row(row);
        let mut reading = row.clone().read(flow.rule());
        let is_over_limit = {
            let versions = self.versions.lock();
            versions.len() >= MOST_VERSIONS
                && !versions.contains_key(&(flow.name.clone(), reading.extra_steps().to_vec()))
        };
        if is_over_limit {
            reading = SagaRow { position: Position::Absent, ..row }.read(flow.rule());
        }
        Ok((self.version(&flow, reading.extra_steps()).await?, reading))
    }

    /// Stores a flow with these steps after its own, unless it has been.
    pub(super) async fn version(&self, flow: &SagaFlow<'_>, extra: &[model::watch::ShownStep]) -> Result<Arc<Watched>> {
        let shape = (flow.name.clone(), extra.to_vec());
        if let Some(watched) = self.versions.lock().get(&shape) {
            return Ok(watched.clone());
        }
        let watched = self.sightings.watched_flow(&self.table.source.name, &flow.name, flow.content(extra)).await?;
        Ok(self.versions.lock().entry(shape).or_insert(watched.into()).clone())
    }

    async fn recorded(&self, rows: impl Iterator<Item = &Identity>) -> Result<HashMap<Identity, Recorded>> {
        let query = sqlx::query_as(
            "select flow, coalesce(row_id, key), id, key, coalesce(o.state, w.state)::json ->> 'seen'
             from unnest($2::text[], $3::text[]) as wanted(of_flow, of_row), lateral (
                 select * from workflows where (source, flow, key) = ($1, of_flow, of_row) and row_id is null
                 union all select * from workflows where (source, flow, row_id) = ($1, of_flow, of_row)) as w
             left join open_workflows o using (id)",
        );
        let (flows, ids): (Vec<&str>, Vec<&str>) = rows.map(|(flow, id)| (flow.as_str(), id.as_str())).unzip();
        let rows: Vec<(String, String, Uuid, String, String)> =
            query.bind(&self.table.source.name).bind(flows).bind(ids).fetch_all(&self.pool).await?;
        let recorded = |(flow, row, id, key, seen): (String, String, Uuid, String, String)| {
            Ok(((flow, row), Recorded { id: WorkflowId(id), key, seen: serde_json::from_str(&seen)? }))
        };
        rows.into_iter().map(recorded).collect()
    }

    /// The key of a row's new workflow: its business key, or else its id. One that is taken gets the id after it.
    async fn free_key(&self, flow: &str, row: &RawRow) -> Result<String> {
        let id = &row.id.id;
        if self.table.settings.columns.key.is_none() {
            return Ok(id.clone());
        }
        let key = row.business_key().unwrap_or(id);
        let is_taken = sqlx::query_scalar(
            "select exists (select from workflows where (source, flow, key) = ($1, $2, $3) and coalesce(row_id, key) <> $4)",
        );
        let is_taken =
            is_taken.bind(&self.table.source.name).bind(flow).bind(key).bind(id).fetch_one(&self.pool).await?;
        Ok(if is_taken { format!("{key} ({id})") } else { key.to_owned() })
    }

    /// Ends a workflow whose row is gone, if it is open.
    async fn record_deletion(&self, earlier: &Recorded, at: Time) -> Result<()> {
        let watched = Watched::of(&self.workflows.load(earlier.id).await?);
        let end = |before: &Workflow| {
            let known =
                before.state.seen.clone().filter(|_| before.id == earlier.id && !before.status().has_ended())?;
            let Seen { created, marker, origin, untold, .. } = known;
            let untold = if self.table.settings.deleted_when_ended { Some(Untold::Outcome) } else { untold };
            let seen =
                Seen { at, is_deleted: true, has_gaps: true, created, marker, origin, untold, ..Seen::default() };
            Some(Sighting::closing(before, seen))
        };
        self.sightings.record_sighting(&watched, &earlier.key, None, end).await
    }
}

fn is_anew(seen: &Seen, row: &RawRow) -> bool {
    match (&seen.created, &row.created) {
        // Another column, or another type, spells the same row's time otherwise.
        (Some(earlier), Some(now)) if earlier.lines().next() == now.lines().next() => earlier != now,
        _ => seen.is_deleted,
    }
}
