//! Releasing a hung claim, so that the next call with its key runs.

use std::time::Duration;

use model::{
    access::{Caller, Right},
    action::checked_reason,
    problem::{Problem, ProblemKind},
    view::KeyState,
};
use serde_json::json;
use sqlx::{AssertSqlSafe, PgConnection};

use super::{
    KeyTable,
    claims::Viewer,
    table::{Row, is_among},
};
use crate::{Engine, Error, Result, audit::NewRecord, sources::Source};

const LIMIT: Duration = Duration::from_secs(5);
/// A key is in several rows only where it is part of a wider primary key.
const MOST_ROWS: usize = 100;

impl Engine {
    /// `reference` says where the caller checked that the claim's work did not happen.
    pub async fn release_key(&self, caller: &Caller, source: &str, key: &str, reference: &str) -> Result<()> {
        caller.require(Right::Act)?;
        let reference = checked_reason(reference)?;
        let found = self.sources.get(source).and_then(|source| Some((source, source.config.idempotency.as_ref()?)));
        let (source, config) =
            found.ok_or_else(|| Problem::not_found(format!("source {source:?} with an idempotency table")))?;
        if !source.config.writable {
            let detail =
                format!("The source {} is only watched. Set `writable: true` to release its keys.", source.name);
            return Err(Problem::new(ProblemKind::NotOpen, detail).into());
        }
        let read = source.within(LIMIT, async |db| {
            let table = KeyTable::read(source, config, db).await?;
            if let Some(why) = table.table.why_not(&format!("delete from {}", table.table), db).await? {
                return Err(Problem::new(ProblemKind::TableRefused, why).into());
            }
            Ok((table.rows_with(&[key.to_owned()], MOST_ROWS, db).await?, table))
        });
        let (rows, table) = read.await?;
        let claim = self.hung_claim(caller, source, key, rows).await?;

        // The two databases share no transaction, so the intent is on record whatever becomes of the delete.
        let record = |action| {
            NewRecord::new(caller, action, format!("key {} {}", source.name, claim.key)).reason(Some(reference.clone()))
        };
        let intent = record("release_key").detail(json!({ "step": claim.step, "expires_at": claim.expires_at }));
        intent.commit(&self.pool).await?;
        let released = source.within(LIMIT, async |db| delete(&table, &claim, db).await).await;
        let outcome = match &released {
            Ok(()) => record("key_released"),
            Err(Error::Problem(problem)) if problem.kind == ProblemKind::NotOpen => {
                record("key_not_released").detail(json!({ "error": problem.detail }))
            }
            Err(error) => record("key_release_unknown").detail(json!({ "error": error.to_string() })),
        };
        outcome.commit(&self.pool).await?;
        released
    }

    async fn hung_claim(&self, caller: &Caller, source: &Source, key: &str, rows: Vec<Row>) -> Result<Row> {
        if rows.is_empty() {
            return Err(Problem::not_found(format!("key {key:?} in the source {}", source.name)).into());
        }
        let (claims, viewer) = (self.key_figures(source).await?.claims, Viewer { caller, source, at: self.now() });
        let detail = if rows.iter().any(|row| row.is_running) {
            "The claim has not been running long enough to count as hung. Wait for it to finish."
        } else {
            "The key has its reply, so there is no claim to release."
        };
        let hung = rows.into_iter().find(|row| claims.view(row, viewer).state == KeyState::Hung);
        Ok(hung.ok_or_else(|| Problem::new(ProblemKind::NotOpen, detail))?)
    }
}

/// Deletes the row only if nobody has written to it since it was judged hung.
async fn delete(keys: &KeyTable, claim: &Row, db: &mut PgConnection) -> Result<()> {
    let (table, running) = (&keys.table, keys.running.as_deref().unwrap_or("false"));
    let delete = format!("delete from {table} where {} and xmin::text = $2 and {running}", is_among(&keys.key, "$1"));
    let deleted = sqlx::query(AssertSqlSafe(delete)).bind([&claim.key].as_slice()).bind(&claim.version).execute(db);
    let detail = match deleted.await?.rows_affected() {
        1 => return Ok(()),
        0 => "The claim changed just now, and was not released. Look the key up again.",
        _ => "Several claims have this key, so none was released. Delete the right one in the service's database.",
    };
    Err(Problem::new(ProblemKind::NotOpen, detail).into())
}
