//! Reads some rows of a saga table, and records them as they are now.

use std::{collections::HashMap, time::Duration};

use model::{
    ids::WorkflowId,
    limits,
    machine::Workflow,
    time::Time,
    watch::{Seen, Sighting},
};
use sources::RawRow;
use store::Result;
use uuid::Uuid;

use super::TableWatcher;

impl TableWatcher {
    /// A row that was open and is no longer there has been deleted.
    pub(super) async fn refresh(&self, keys: &[String], limit: Duration) -> Result<()> {
        let at = self.clock.now();
        let mut rows: HashMap<String, RawRow> = HashMap::new();
        for row in self.table.rows(keys, limit).await?.into_iter().filter(|row| row.key.len() <= limits::KEY_BYTES) {
            let row = if rows.contains_key(&row.key) { row.one_of_several() } else { row };
            rows.insert(row.key.clone(), row);
        }
        for key in keys.iter().filter(|key| !rows.contains_key(*key)) {
            self.sightings.record_sighting(&self.watched, key, None, |before| deletion(before, at)).await?;
        }
        self.set_earlier_runs_aside(&rows, at).await?;
        for (key, row) in rows {
            self.sightings
                .record_sighting(&self.watched, &key, None, |before| {
                    Some(self.table.saga_row(row).sighting(before, at))
                })
                .await?;
        }
        Ok(())
    }

    /// A row that was made anew under its id is another workflow. The earlier one ends, and gives up the key.
    async fn set_earlier_runs_aside(&self, rows: &HashMap<String, RawRow>, at: Time) -> Result<()> {
        let known = sqlx::query_as(
            "select id, key, coalesce(o.state, w.state)::json ->> 'seen' from workflows w left join open_workflows o using (id)
             where flow = $1 and key = any($2) and source = $3",
        );
        let known =
            known.bind(&self.table.settings.flow).bind(rows.keys().collect::<Vec<_>>()).bind(&self.table.source.name);
        let known: Vec<(Uuid, String, String)> = known.fetch_all(&self.pool).await?;
        for (id, key, seen) in known {
            let seen: Seen = serde_json::from_str(&seen)?;
            let is_anew = match (&seen.created, rows.get(&key).and_then(|row| row.created.as_ref())) {
                // Another column, or another type, spells the same row's time otherwise.
                (Some(earlier), Some(now)) if earlier.lines().next() == now.lines().next() => earlier != now,
                _ => seen.is_deleted,
            };
            if is_anew && seen.at <= at {
                let end = |before: &Workflow| deletion(before, at).filter(|_| before.id.0 == id);
                self.sightings.record_sighting(&self.watched, &key, None, end).await?;
                self.workflows.give_up_key(WorkflowId(id), &key).await?;
            }
        }
        Ok(())
    }
}

/// Ends a workflow whose row is gone, if it is open.
fn deletion(before: &Workflow, at: Time) -> Option<Sighting> {
    let known = before.state.seen.as_ref().filter(|_| !before.status().has_ended())?;
    let seen = Seen { at, is_deleted: true, has_gaps: true, created: known.created.clone(), ..Seen::default() };
    Some(Sighting::closing(before, seen))
}
