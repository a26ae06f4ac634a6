//! Finding a saga table's open rows, no more often than the table can bear.

use std::{
    collections::HashSet,
    hash::Hash,
    time::{Duration, Instant},
};

use store::Result;

use super::{RowId, SagaTable, Shape, steps::with_steps};
use crate::database::{Db, Dialect};

/// The limit of a statement that may read every open row.
pub const SURVEY_TIMEOUT: Duration = Duration::from_secs(30);

/// The most open rows that are watched, beside the stuck ones.
pub const MOST_OPEN: usize = 50_000;

/// Finding the open rows may take a twentieth of one connection's time. With no index that means seldom.
const BACKOFF_FACTOR: u32 = 20;

/// What tells whether a row has changed since it was recorded.
#[derive(Clone, PartialEq, Eq, Hash, sqlx::FromRow)]
pub struct Digest {
    #[sqlx(flatten)]
    pub id: RowId,
    pub digest: String,
    pub created: Option<String>,
    pub is_stuck: bool,
}

/// What one survey hands on to the next.
pub struct Surveyor {
    next_search: Instant,
    /// When a table of steps that has no index may be read again.
    next_steps: Instant,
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
        Self { next_search: Instant::now(), next_steps: Instant::now(), is_cut: false }
    }
}

impl Surveyor {
    /// Reads the open rows when a search is due, and otherwise the `known` ones.
    pub async fn survey(&mut self, table: &SagaTable, known: &[Digest]) -> Result<Survey> {
        let read = table.source.within(SURVEY_TIMEOUT, async |db| {
            let shape = table.shape(db).await?;
            let is_resting = Instant::now() < self.next_steps;
            Ok(Survey {
                rows: if is_resting { known.to_vec() } else { self.digests(db, &shape, known).await? },
                advice: advice(db, &shape).await?,
                why_not_act: table.why_not_act(db, &shape).await?,
            })
        });
        read.await.inspect_err(|_| self.next_search = self.next_search.min(Instant::now() + SURVEY_TIMEOUT))
    }

    async fn digests(&mut self, db: &mut Db, shape: &Shape, known: &[Digest]) -> Result<Vec<Digest>> {
        let mut rows = self.digests_of_sagas(db, shape, known).await?;
        let Some(steps) = shape.step_rows.as_ref().filter(|_| !rows.is_empty()) else { return Ok(rows) };
        let began = Instant::now();
        let digests = steps.digests(&rows.iter().map(|row| row.id.id.as_str()).collect::<Vec<_>>(), db).await?;
        if steps.saga.index.is_none() {
            self.next_steps = began + began.elapsed() * BACKOFF_FACTOR;
        }
        rows.iter_mut().for_each(|row| with_steps(&mut row.digest, digests.get(&row.id.id)));
        Ok(rows)
    }

    async fn digests_of_sagas(&mut self, db: &mut Db, shape: &Shape, known: &[Digest]) -> Result<Vec<Digest>> {
        let (Shape { table, id, is_open, .. }, is_stuck) = (shape, shape.phases.is_stuck());
        let select = format!("select {}, ({is_stuck}) is true as is_stuck from {table}", shape.heading());
        let search =
            |condition: &str| format!("{select} where {condition} and {id} is not null limit {}", MOST_OPEN + 1);
        let (began, mut found) = (Instant::now(), Vec::<Digest>::new());
        if self.next_search <= began {
            // Set first, so that a search that times out is not simply run again.
            self.next_search = began + SURVEY_TIMEOUT * BACKOFF_FACTOR;
            found = db.all(search(is_open)).await?;
            self.is_cut = found.len() > MOST_OPEN;
            if self.is_cut {
                let known: HashSet<&RowId> = known.iter().map(|row| &row.id).collect();
                found.retain(|row| !known.contains(&row.id));
                found.truncate(MOST_OPEN.saturating_sub(known.len()));
                found.extend(db.all(search(&format!("{is_open} and {is_stuck}"))).await?);
            }
            self.next_search = began + began.elapsed() * BACKOFF_FACTOR;
            if !self.is_cut {
                return Ok(found);
            }
        }
        // MySQL gives up an index for a list that takes too much memory to plan.
        for known in known.chunks(5000) {
            let (mut values, ids) = (db.values(), known.iter().map(|row| &row.id).collect::<Vec<_>>());
            let by_id = format!("{select} where {}", shape.is_among(&ids, &mut values));
            found.extend(db.all(values.statement(by_id)).await?);
        }
        Ok(found)
    }
}

/// The index that a table needs, if the planner would read all of a large one to find its open rows or their steps.
async fn advice(db: &mut Db, shape: &Shape) -> Result<Option<String>> {
    const LARGE: i64 = 8 << 20;
    if let Some(index) = shape.index_of_open_rows()
        && shape.table.bytes(db).await? > LARGE
        && is_read_whole(db, shape).await?
    {
        return Ok(Some(format!("New rows are found late, because finding them reads the whole table. Run: {index}")));
    }
    match shape.step_rows.as_ref().filter(|steps| steps.saga.index.is_none() && !steps.table.is_view) {
        Some(steps) if steps.table.bytes(db).await? > LARGE => Ok(Some(format!(
            "Changes are found late, because finding a saga's steps reads their whole table. Run: {}",
            steps.table.index_on(&[&steps.saga], None)
        ))),
        _ => Ok(None),
    }
}

async fn is_read_whole(db: &mut Db, Shape { table, id, is_open, .. }: &Shape) -> Result<bool> {
    #[derive(sqlx::FromRow)]
    struct Access {
        #[sqlx(rename = "type")]
        way: Option<String>,
    }
    let select = format!("select {id} from {table} where {is_open}");
    Ok(match table.dialect {
        Dialect::Postgres => {
            db.all(format!("explain {select}")).await?.iter().any(|(line,): &(String,)| line.contains("Seq Scan"))
        }
        Dialect::MySql => {
            let plan: Vec<Access> = db.all(format!("explain format=traditional {select}")).await?;
            plan.iter().any(|access| matches!(access.way.as_deref(), Some("ALL" | "index")))
        }
    })
}
