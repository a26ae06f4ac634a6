//! Reads some rows of a saga table, and records them as they are now.

use std::{collections::HashMap, time::Duration};

use model::{
    limits,
    machine::Workflow,
    time::Time,
    watch::{Seen, Sighting},
};
use uuid::Uuid;

use super::{SagaTable, table::Row};
use crate::{Engine, Result};

impl Engine {
    /// A row that was open and is no longer there has been deleted.
    pub(super) async fn refresh(&self, table: &SagaTable, keys: &[String], limit: Duration) -> Result<()> {
        let at = self.now();
        let read = table.source.within(limit, async |connection| {
            let shape = table.shape(connection).await?;
            let rows = shape.rows(connection, keys).await?;
            if rows.len() < keys.len() {
                // Row security may have been turned on just before the rows were read.
                table.source.table(connection, &table.settings.table).await?;
            }
            Ok(rows)
        });
        let mut rows: HashMap<String, Row> = HashMap::new();
        for row in read.await?.into_iter().filter(|row| row.key.len() <= limits::KEY_BYTES) {
            let row = if rows.contains_key(&row.key) { row.one_of_several() } else { row };
            rows.insert(row.key.clone(), row);
        }
        for key in keys.iter().filter(|key| !rows.contains_key(*key)) {
            self.record_sighting(&table.watched, key, None, |before| deletion(before, at)).await?;
        }
        self.set_earlier_runs_aside(table, &rows, at).await?;
        for (key, row) in rows {
            self.record_sighting(&table.watched, &key, None, |before| Some(table.saga_row(row).sighting(before, at)))
                .await?;
        }
        Ok(())
    }

    /// A row that was made anew under its id is another workflow. The earlier one ends, and gives up the key.
    async fn set_earlier_runs_aside(&self, table: &SagaTable, rows: &HashMap<String, Row>, at: Time) -> Result<()> {
        let known = sqlx::query_as(
            "select id, key, coalesce(o.state, w.state)::json ->> 'seen' from workflows w left join open_workflows o using (id)
             where flow = $1 and key = any($2) and source = $3",
        );
        let known = known.bind(&table.settings.flow).bind(rows.keys().collect::<Vec<_>>()).bind(&table.source.name);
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
                self.record_sighting(&table.watched, &key, None, end).await?;
                let rename = sqlx::query(
                    "update workflows set key = key || ' (' || right(id::text, 8) || ')' where id = $1 and key = $2",
                );
                rename.bind(id).bind(&key).execute(&self.pool).await?;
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
