//! Looks at a saga table's open rows, and finds those that have changed.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use sqlx::{AssertSqlSafe, PgConnection};
use tokio::sync::Mutex;

use super::{SagaTable, table::Shape};
use crate::{Engine, Result, sources::Job, watched::Findings};

const EVERY: Duration = Duration::from_secs(2);
const LIMIT: Duration = Duration::from_secs(30);
const MOST_OPEN: usize = 50_000;
const ROWS_AT_ONCE: usize = 100;
/// A look records for no longer than this, so that a row which sticks never waits behind thousands that are new.
const RECORD_FOR: Duration = Duration::from_secs(5);
/// Finding the open rows may take a twentieth of one connection's time. With no index that means seldom.
const REST: u32 = 20;

/// What tells whether a row has changed since it was recorded.
#[derive(Clone, PartialEq, Eq, Hash, sqlx::FromRow)]
struct Digest {
    key: String,
    digest: String,
    created: Option<String>,
    is_stuck: bool,
}

/// What one look hands on to the next.
struct Memory {
    next_search: Instant,
    /// The last search found more open rows than are watched.
    is_cut: bool,
    /// The keys that this node has yet to read by its own mapping, which may differ from the last node's.
    unread: Option<HashSet<String>>,
    /// Rows that were recorded and did not become open, such as those that a person has closed on our side only.
    passed_over: HashSet<Digest>,
}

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
            let memory =
                Memory { next_search: Instant::now(), is_cut: false, unread: None, passed_over: HashSet::new() };
            let (source, memory) = (table.source.clone(), Arc::new(Mutex::new(memory)));
            self.every_on_one_node(&source.name, Job::WatchWorkflows, EVERY, move |engine| {
                let (table, memory) = (table.clone(), memory.clone());
                async move {
                    let findings = engine.look(&table, &mut *memory.lock().await).await;
                    engine.record_look(&table.source.name, &table.settings.flow, findings).await
                }
            });
        }
        Ok(())
    }

    async fn look(&self, table: &SagaTable, memory: &mut Memory) -> Result<Findings> {
        let known = sqlx::query_as(
            "select key, seen ->> 'digest' as digest, seen ->> 'created' as created, status = 'stuck' as is_stuck
             from open_workflows o join workflows w using (id), lateral (select o.state::json -> 'seen') as state(seen)
             where source = $1 and flow = $2",
        );
        let known: Vec<Digest> =
            known.bind(&table.source.name).bind(&table.settings.flow).fetch_all(&self.pool).await?;
        let read = table.source.within(LIMIT, async |connection| {
            let shape = table.shape(connection).await?;
            let found = memory.digests(connection, &shape, &known).await?;
            Ok((found, advice(connection, &shape).await?, table.why_not_act(connection, &shape).await?))
        });
        let (found, advice, why_not_act) =
            read.await.inspect_err(|_| memory.next_search = memory.next_search.min(Instant::now() + LIMIT))?;

        let unread = memory.unread.get_or_insert_with(|| known.iter().map(|row| row.key.clone()).collect());
        // Only a search finds more than we show, and so only a search can tell which of those are still there.
        if found.len() > known.len() {
            let found: HashSet<&Digest> = found.iter().collect();
            memory.passed_over.retain(|row| found.contains(row));
        }
        let (rows, began) = (changed(&known, &found, unread, &memory.passed_over), Instant::now());
        let open: HashSet<&str> = known.iter().map(|row| &*row.key).collect();
        memory.passed_over.retain(|row| !open.contains(&*row.key));
        for rows in rows.chunks(ROWS_AT_ONCE).take_while(|_| began.elapsed() < RECORD_FOR) {
            self.refresh(table, &rows.iter().map(|row| row.key.clone()).collect::<Vec<_>>(), LIMIT).await?;
            rows.iter().for_each(|row| _ = unread.remove(&row.key));
            memory.passed_over.extend(rows.iter().filter(|row| !open.contains(&*row.key)).map(|row| (*row).clone()));
        }
        let cut = memory.is_cut.then(|| {
            format!(
                "Only {MOST_OPEN} open rows are watched, and the stuck ones. Check that `phases` names every ended one."
            )
        });
        let faults: Vec<String> = [cut, self.unknown_rows(table).await?, why_not_act].into_iter().flatten().collect();
        Ok(Findings { unfit: (!faults.is_empty()).then(|| faults.join(" ")), advice })
    }

    /// Names a row for each thing that the mapping cannot place. What they say may be private, so it is not quoted.
    async fn unknown_rows(&self, table: &SagaTable) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "select min(key) from workflows w join open_workflows o using (id)
             where status = 'unknown' and source = $1 and flow = $2 group by o.state::json #>> '{seen,as_is}' order by 1 limit 3",
        );
        let keys: Vec<String> = query.bind(&table.source.name).bind(&table.settings.flow).fetch_all(&self.pool).await?;
        let remedy =
            "Open one to see what it says. Then name its phase under `phases`, or correct `steps` or `columns`.";
        let name = &table.settings.table;
        Ok((!keys.is_empty())
            .then(|| format!("Some rows of {name} are shown as unknown, such as: {}. {remedy}", keys.join(", "))))
    }
}

/// The rows to record: first the stuck, then those that we already show, and last the new.
fn changed<'a>(
    known: &'a [Digest],
    found: &'a [Digest],
    unread: &HashSet<String>,
    passed_over: &HashSet<Digest>,
) -> Vec<&'a Digest> {
    let by_key: HashMap<&str, &Digest> = known.iter().map(|row| (&*row.key, row)).collect();
    let found_keys: HashSet<&str> = found.iter().map(|row| &*row.key).collect();
    let gone = known.iter().filter(|row| !found_keys.contains(&*row.key));
    let is_changed = |row: &&Digest| match by_key.get(&*row.key) {
        Some(known) => (&known.digest, &known.created) != (&row.digest, &row.created) || unread.contains(&row.key),
        None => !passed_over.contains(*row),
    };
    let mut rows: Vec<&Digest> = found.iter().filter(is_changed).chain(gone).collect();
    rows.sort_by_key(|row| (!row.is_stuck, unread.contains(&row.key), !by_key.contains_key(&*row.key)));
    let mut taken = HashSet::new();
    rows.retain(|row| taken.insert(&row.key));
    rows
}

impl Memory {
    /// Of the open rows when a search is due, and otherwise of the `known` ones.
    async fn digests(&mut self, connection: &mut PgConnection, shape: &Shape, known: &[Digest]) -> Result<Vec<Digest>> {
        let Shape { table, id, digest, created, is_open, is_stuck, .. } = shape;
        let select = format!(
            "select {id}::text as key, {digest} as digest, {created} as created, {is_stuck} as is_stuck from {table}"
        );
        let search = |condition: &str| {
            AssertSqlSafe(format!("{select} where {condition} and {id} is not null limit {MOST_OPEN} + 1"))
        };
        let (began, mut found) = (Instant::now(), Vec::<Digest>::new());
        if self.next_search <= began {
            // Set first, so that a search that times out is not simply run again.
            self.next_search = began + LIMIT * REST;
            found = sqlx::query_as(search(is_open)).fetch_all(&mut *connection).await?;
            self.is_cut = found.len() > MOST_OPEN;
            if self.is_cut {
                let known: HashSet<&str> = known.iter().map(|row| &*row.key).collect();
                found.retain(|row| !known.contains(&*row.key));
                found.truncate(MOST_OPEN.saturating_sub(known.len()));
                let stuck = sqlx::query_as(search(&format!("{is_open} and {is_stuck}")));
                found.extend(stuck.fetch_all(&mut *connection).await?);
            }
            self.next_search = began + began.elapsed() * REST;
            if !self.is_cut {
                return Ok(found);
            }
        }
        let by_key = sqlx::query_as(AssertSqlSafe(format!("{select} where {}", shape.is_among())));
        found.extend(by_key.bind(known.iter().map(|row| &row.key).collect::<Vec<_>>()).fetch_all(connection).await?);
        Ok(found)
    }
}

/// The index that a table needs, if the planner would read all of a large one to find its open rows.
async fn advice(connection: &mut PgConnection, Shape { table, id, is_open, .. }: &Shape) -> Result<Option<String>> {
    let explain = AssertSqlSafe(format!("explain select {id} from {table} where {is_open}"));
    let plan: Vec<String> = sqlx::query_scalar(explain).persistent(false).fetch_all(&mut *connection).await?;
    let scans = plan.iter().any(|line| line.contains("Seq Scan")) && table.bytes(connection).await? > 8 << 20;
    Ok(scans.then(|| format!("New rows are found late, because finding them reads the whole table. Run: create index concurrently on {table} ({id}) where {is_open};")))
}
