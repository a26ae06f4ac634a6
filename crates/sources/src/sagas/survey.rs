//! Finding a saga table's open rows, no more often than the table can bear.

use std::{
    collections::HashSet,
    hash::Hash,
    time::{Duration, Instant},
};

use sqlx::{AssertSqlSafe, PgConnection};
use store::Result;

use super::{SagaTable, table::Shape};

/// The limit of a statement that may read every open row.
pub const SURVEY_TIMEOUT: Duration = Duration::from_secs(30);

/// The most open rows that are watched, beside the stuck ones.
pub const MOST_OPEN: usize = 50_000;

/// Finding the open rows may take a twentieth of one connection's time. With no index that means seldom.
const BACKOFF_FACTOR: u32 = 20;

/// What tells whether a row has changed since it was recorded.
#[derive(Clone, PartialEq, Eq, Hash, sqlx::FromRow)]
pub struct Digest {
    pub key: String,
    pub digest: String,
    pub created: Option<String>,
    pub is_stuck: bool,
}

/// What one survey hands on to the next.
pub struct Surveyor {
    next_search: Instant,
    /// The last search found more open rows than are watched.
    pub is_cut: bool,
}

/// What a survey found.
pub struct Survey {
    pub rows: Vec<Digest>,
    /// The index that the table needs.
    pub advice: Option<String>,
    /// Why no action could be written to it.
    pub why_not_act: Option<String>,
}

impl Default for Surveyor {
    fn default() -> Self {
        Self { next_search: Instant::now(), is_cut: false }
    }
}

impl Surveyor {
    /// Reads the open rows when a search is due, and otherwise the `known` ones.
    pub async fn survey(&mut self, table: &SagaTable, known: &[Digest]) -> Result<Survey> {
        let read = table.source.within(SURVEY_TIMEOUT, async |connection| {
            let shape = table.shape(connection).await?;
            Ok(Survey {
                rows: self.digests(connection, &shape, known).await?,
                advice: advice(connection, &shape).await?,
                why_not_act: table.why_not_act(connection, &shape).await?,
            })
        });
        read.await.inspect_err(|_| self.next_search = self.next_search.min(Instant::now() + SURVEY_TIMEOUT))
    }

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
            self.next_search = began + SURVEY_TIMEOUT * BACKOFF_FACTOR;
            found = sqlx::query_as(search(is_open)).fetch_all(&mut *connection).await?;
            self.is_cut = found.len() > MOST_OPEN;
            if self.is_cut {
                let known: HashSet<&str> = known.iter().map(|row| &*row.key).collect();
                found.retain(|row| !known.contains(&*row.key));
                found.truncate(MOST_OPEN.saturating_sub(known.len()));
                let stuck = sqlx::query_as(search(&format!("{is_open} and {is_stuck}")));
                found.extend(stuck.fetch_all(&mut *connection).await?);
            }
            self.next_search = began + began.elapsed() * BACKOFF_FACTOR;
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
