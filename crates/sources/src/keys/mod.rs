//! Services' idempotency tables: finding keys, measuring the tables and releasing hung claims.

mod claims;
mod measure;
mod table;

use std::{sync::Arc, time::Duration};

use model::{
    ids::WorkflowId,
    problem::{Problem, ProblemKind},
};
use store::Result;

pub(crate) use self::table::KeyTable;
pub use self::{claims::Viewer, measure::KeyFigures, table::KeyRow};
use crate::{
    Source, Sources,
    database::{Db, Dialect},
};

/// A page is waiting.
const FIND_TIMEOUT: Duration = Duration::from_secs(2);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(5);
/// The most rows that are read from one source.
pub const MOST_PER_SOURCE: usize = 100;

/// A source's idempotency table.
pub struct IdempotencyTable {
    pub source: Arc<Source>,
    pub settings: config::Idempotency,
}

/// The keys to find.
pub struct Wanted<'a> {
    pub keys: Vec<String>,
    /// A workflow's id and its key, which services may have filed keys under.
    pub workflow: Option<(WorkflowId, &'a str)>,
}

impl IdempotencyTable {
    /// The table of each source that has one.
    pub fn all(sources: &Sources) -> Vec<Self> {
        let of =
            |source: &Arc<Source>| Some(Self { settings: source.config.idempotency.clone()?, source: source.clone() });
        sources.values().filter_map(of).collect()
    }

    /// Some of its rows.
    pub async fn sample(&self, most: usize) -> Result<Vec<KeyRow>> {
        let read = async |db: &mut Db| {
            let select = self.describe(db).await?.select_in_order("true", "", most);
            db.all(select).await
        };
        self.source.within(RELEASE_TIMEOUT, read).await
    }

    /// The rows of these keys, or nothing if the source did not answer in time.
    pub async fn find(&self, wanted: &Wanted<'_>) -> Option<Vec<KeyRow>> {
        let find = self.source.within(FIND_TIMEOUT, async |db| wanted.rows(&self.describe(db).await?, db).await);
        tokio::time::timeout(FIND_TIMEOUT, find).await.ok()?.ok()
    }

    /// The rows that have this key, if we could delete one. They are several only where it is part of a wider key.
    pub async fn rows_to_release(&self, key: &str) -> Result<Vec<KeyRow>> {
        let read = self.source.within(RELEASE_TIMEOUT, async |db| {
            let table = self.describe(db).await?;
            if let Some(why) = table.why_not_release(db).await? {
                return Err(Problem::new(ProblemKind::TableRefused, why).into());
            }
            table.rows_with(&[key.to_owned()], MOST_PER_SOURCE, db).await
        });
        read.await
    }

    /// Deletes a claim, only if nobody has written to it since it was read.
    pub async fn release(&self, claim: &KeyRow) -> Result<()> {
        self.source.within(RELEASE_TIMEOUT, async |db| delete(&self.describe(db).await?, claim, db).await).await
    }

    async fn describe(&self, db: &mut Db) -> Result<KeyTable> {
        KeyTable::read(&self.source, &self.settings, db).await
    }
}

impl Wanted<'_> {
    async fn rows(&self, table: &KeyTable, db: &mut Db) -> Result<Vec<KeyRow>> {
        let Some((id, key)) = self.workflow else { return table.rows_with(&self.keys, MOST_PER_SOURCE, db).await };
        let Some(workflow) = &table.workflow else {
            let mut rows = table.rows_with(&self.keys, MOST_PER_SOURCE, db).await?;
            rows.extend(rows_beginning(table, &format!("{key}:"), db).await?);
            return Ok(rows);
        };
        let mut values = db.values();
        let by_key = table.key.is_like_one_of(&self.keys, &mut values);
        let by_workflow = workflow.is_like_one_of(&[&id.to_string(), key], &mut values);
        db.all(values.statement(table.select(&format!("{by_key} or {by_workflow}"), MOST_PER_SOURCE))).await
    }
}

async fn rows_beginning(table: &KeyTable, prefix: &str, db: &mut Db) -> Result<Vec<KeyRow>> {
    let (key, mut values) = (&table.key, db.values());
    let Some(first) = key.literal(prefix).filter(|_| key.is_text() || key.type_name == "varbinary") else {
        return Ok(Vec::new());
    };
    // An index serves a test for a prefix only in some collations. In any, it gives the keys that sort next.
    let select = if table.extent.is_small() {
        let beginning = format!("left({}, {})", key.text(), prefix.chars().count());
        table.select(&values.has(&beginning, &[prefix]), MOST_PER_SOURCE)
    } else {
        table.select_in_order(&format!("{key} >= {first}"), &format!("order by {}.{key}", table.table), MOST_PER_SOURCE)
    };
    let rows: Vec<KeyRow> = db.all(values.statement(select)).await?;
    Ok(rows.into_iter().filter(|row| row.key.starts_with(prefix)).collect())
}

async fn delete(keys: &KeyTable, claim: &KeyRow, db: &mut Db) -> Result<()> {
    let (table, running, mut values) = (&keys.table, keys.running.as_deref().unwrap_or("false"), db.values());
    let (has_key, version) = (keys.key.is_among(&[&claim.key], &mut values), values.text(&claim.version));
    let rows = match table.dialect {
        Dialect::Postgres => format!("from {table}"),
        Dialect::MySql => format!("{table} from {}", table.by_index_on(&keys.key)),
    };
    let delete = format!("delete {rows} where {has_key} and {} = {version} and {running}", keys.version);
    let detail = match db.execute(values.statement(delete)).await? {
        1 => return Ok(()),
        0 => "The claim changed just now, and was not released. Look the key up again.",
        _ => "Several claims have this key, so none was released. Delete the right one in the service's database.",
    };
    Err(Problem::new(ProblemKind::NotOpen, detail).into())
}
