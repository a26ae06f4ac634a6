//! Finding keys in every source at once.

use std::time::Duration;

use futures::future::join_all;
use model::{
    access::{Caller, Right},
    ids::WorkflowId,
    view::{Found, Key},
};
use sqlx::PgConnection;
use uuid::Uuid;

use super::{
    KeyTable,
    claims::Viewer,
    table::{Row, fitting, is_among},
};
use crate::{Engine, Result};

/// A page is waiting.
const LIMIT: Duration = Duration::from_secs(2);
const MOST_PER_SOURCE: usize = 100;

struct Wanted<'a> {
    keys: Vec<String>,
    /// A workflow's id and its key.
    workflow: Option<(WorkflowId, &'a str)>,
}

impl Engine {
    pub async fn look_up_key(&self, caller: &Caller, key: &str) -> Result<Found<Key>> {
        caller.require(Right::Read)?;
        // A pasted key often brings spaces with it, but a real one may have them too.
        self.find_keys(caller, Wanted { keys: vec![key.into(), key.trim().into()], workflow: None }).await
    }

    /// The keys of a workflow's calls, and those that services filed under its id or its `key`. Oldest first.
    pub async fn keys_of(&self, caller: &Caller, workflow: WorkflowId, key: &str) -> Result<Found<Key>> {
        caller.require(Right::Read)?;
        let keys = self.load(workflow).await?.workflow.latest_keys(MOST_PER_SOURCE);
        let keys = keys.iter().map(Uuid::to_string).collect();
        self.find_keys(caller, Wanted { keys, workflow: Some((workflow, key)) }).await
    }

    async fn find_keys(&self, caller: &Caller, wanted: Wanted<'_>) -> Result<Found<Key>> {
        let mut asked = Vec::new();
        for source in self.sources.values() {
            let (Some(config), wanted) = (&source.config.idempotency, &wanted) else { continue };
            asked.push(async move {
                let rows = source.within(LIMIT, async |db| {
                    let table = KeyTable::read(source, config, db).await?;
                    wanted.rows(&table, db).await
                });
                (source, tokio::time::timeout(LIMIT, rows).await)
            });
        }
        let mut found = Found::<Key>::default();
        for (source, answer) in join_all(asked).await {
            match answer {
                Ok(Ok(rows)) if rows.is_empty() => {}
                Ok(Ok(rows)) => {
                    let (claims, at) = (self.key_figures(source).await?.claims, self.now());
                    found.items.extend(rows.iter().map(|row| claims.view(row, Viewer { caller, source, at })));
                }
                _ => found.unanswered.push(source.name.clone()),
            }
        }
        found.items.sort_by(|a, b| (a.since, &a.source, &a.key).cmp(&(b.since, &b.source, &b.key)));
        Ok(found)
    }
}

impl Wanted<'_> {
    async fn rows(&self, table: &KeyTable, db: &mut PgConnection) -> Result<Vec<Row>> {
        let Some((id, key)) = self.workflow else { return table.rows_with(&self.keys, MOST_PER_SOURCE, db).await };
        let Some(workflow) = &table.workflow else {
            let mut rows = table.rows_with(&self.keys, MOST_PER_SOURCE, db).await?;
            rows.extend(rows_beginning(table, &format!("{key}:"), db).await?);
            return Ok(rows);
        };
        let either = format!("{} or {}", is_among(&table.key, "$1"), is_among(workflow, "$2"));
        let query = sqlx::query_as(table.select(&either, MOST_PER_SOURCE)).bind(fitting(&table.key, &self.keys));
        Ok(query.bind(fitting(workflow, &[id.to_string(), key.into()])).fetch_all(db).await?)
    }
}

async fn rows_beginning(table: &KeyTable, prefix: &str, db: &mut PgConnection) -> Result<Vec<Row>> {
    let key = &table.key;
    if !matches!(key.type_name.as_str(), "text" | "character varying") || prefix.contains('\0') {
        return Ok(Vec::new());
    }
    // An index serves a test for a prefix only in the C collation. In any, it gives the keys that sort next.
    let select = if table.extent.is_small() {
        table.select(&format!("starts_with({key}, $1)"), MOST_PER_SOURCE)
    } else {
        table.select_in_order(&format!("{key} >= $1"), &format!("order by {}.{key}", table.table), MOST_PER_SOURCE)
    };
    let rows: Vec<Row> = sqlx::query_as(select).bind(prefix).fetch_all(db).await?;
    Ok(rows.into_iter().filter(|row| row.key.starts_with(prefix)).collect())
}
