//! Looks at a saga table's open rows, and records those that have changed.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use model::{
    limits,
    watch::{Seen, Sighting},
};
use parking_lot::Mutex;
use sqlx::{AssertSqlSafe, PgConnection};

use super::{SagaTable, table::Shape};
use crate::{Engine, Result, sources::Job};

const EVERY: Duration = Duration::from_secs(2);
const LIMIT: Duration = Duration::from_secs(30);
const MOST_OPEN: usize = 50_000;
const ROWS_AT_ONCE: usize = 100;
/// Finding the open rows may take a twentieth of one connection's time. With no index that means seldom.
const REST: u32 = 20;

/// The key and digest of rows.
type Digests = HashMap<String, String>;

impl Engine {
    pub(crate) async fn begin_watching_sagas(&self) -> Result<()> {
        let mut tables = Vec::new();
        for source in self.sources.values() {
            for settings in &source.config.sagas {
                let watched = self.watched_flow(&source.name, &settings.flow, settings.content()).await?;
                tables.push(Arc::new(SagaTable { source: source.clone(), settings: settings.clone(), watched }));
            }
        }
        for table in self.saga_tables.get_or_init(|| tables).iter().cloned() {
            let (source, next_search) = (table.source.clone(), Arc::new(Mutex::new(Instant::now())));
            self.every_on_one_node(&source.name, Job::WatchWorkflows, EVERY, move |engine| {
                let (table, next_search) = (table.clone(), next_search.clone());
                async move {
                    engine
                        .record_look(&table.source.name, &table.settings.flow, engine.look(&table, &next_search).await)
                        .await
                }
            });
        }
        Ok(())
    }

    /// Returns advice, if the table needs an index.
    async fn look(&self, table: &SagaTable, next_search: &Mutex<Instant>) -> Result<Option<String>> {
        let known = sqlx::query_as(
            "select key, o.state::json #>> '{seen,digest}' from open_workflows o join workflows w using (id) where source = $1 and flow = $2",
        );
        let known: Digests = known
            .bind(&table.source.name)
            .bind(&table.settings.flow)
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .collect();
        let searches = *next_search.lock() <= Instant::now();
        let read = async |connection: &mut PgConnection| {
            let (shape, began) = (table.shape(connection).await?, Instant::now());
            if searches {
                // Set first, so that a search that times out is not simply run again.
                *next_search.lock() = began + LIMIT * REST;
            }
            let digests = digests(connection, &shape, (!searches).then(|| known.keys().collect())).await?;
            if searches {
                *next_search.lock() = began + began.elapsed() * REST;
            }
            Ok((digests, advice(connection, &shape).await?))
        };
        let (found, advice) = table.source.within(LIMIT, read).await.inspect_err(|_| {
            let mut next = next_search.lock();
            *next = (*next).min(Instant::now() + LIMIT);
        })?;

        let changed = found.iter().filter(|(key, digest)| known.get(*key) != Some(digest)).map(|(key, _)| key);
        let keys: Vec<String> = changed.chain(known.keys().filter(|key| !found.contains_key(*key))).cloned().collect();
        for keys in keys.chunks(ROWS_AT_ONCE) {
            self.refresh(table, keys, LIMIT).await?;
        }
        let too_many = (found.len() >= MOST_OPEN)
            .then(|| format!("Only {MOST_OPEN} open rows are watched. Check that `phases` names every ended one."));
        Ok(too_many.or(advice))
    }

    /// Records these rows as they are now. One that was open and is no longer there has been deleted.
    pub(super) async fn refresh(&self, table: &SagaTable, keys: &[String], limit: Duration) -> Result<()> {
        let at = self.now();
        let rows = table
            .source
            .within(limit, async |connection| table.shape(connection).await?.rows(connection, keys).await)
            .await?;
        for key in keys.iter().filter(|key| !rows.iter().any(|row| row.key == **key)) {
            let seen = Seen { at, is_deleted: true, has_gaps: true, ..Seen::default() };
            let is_open = |before: &model::machine::Workflow| before.is_watched() && !before.status().has_ended();
            self.record_sighting(&table.watched, key, None, |before| {
                is_open(before).then(|| Sighting::closing(before, seen))
            })
            .await?;
        }
        for row in rows.into_iter().filter(|row| row.key.len() <= limits::KEY_BYTES) {
            let key = row.key.clone();
            self.record_sighting(&table.watched, &key, None, |before| Some(table.saga_row(row).sighting(before, at)))
                .await?;
        }
        Ok(())
    }
}

/// Of these rows, or else of all that are open.
async fn digests(connection: &mut PgConnection, shape: &Shape, keys: Option<Vec<&String>>) -> Result<Digests> {
    let Shape { table, id, digest, is_open, .. } = shape;
    let condition = if keys.is_some() {
        shape.is_among()
    } else {
        format!("{is_open} and {id} is not null and $1::text[] is null")
    };
    let select = format!("select {id}::text, {digest} from {table} where {condition} limit {MOST_OPEN}");
    Ok(sqlx::query_as(AssertSqlSafe(select)).bind(keys).fetch_all(connection).await?.into_iter().collect())
}

/// The index that a table needs, if the planner would read all of a large one to find its open rows.
async fn advice(connection: &mut PgConnection, Shape { table, id, is_open, .. }: &Shape) -> Result<Option<String>> {
    let explain = AssertSqlSafe(format!("explain select {id} from {table} where {is_open}"));
    let plan: Vec<String> = sqlx::query_scalar(explain).persistent(false).fetch_all(&mut *connection).await?;
    let scans = plan.iter().any(|line| line.contains("Seq Scan")) && table.bytes(connection).await? > 8 << 20;
    Ok(scans.then(|| format!("New rows are found late, because finding them reads the whole table. Run: create index concurrently on {table} ({id}) where {is_open};")))
}
