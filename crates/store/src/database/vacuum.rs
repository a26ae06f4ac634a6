//! Frees the dead rows of the tables that every workflow passes through.
//!
//! Such a table is as large as what was written in the longest gap between two vacuums. Autovacuum comes once a minute by
//! default, and later while it is busy with the history.

use std::time::Instant;

use sqlx::AssertSqlSafe;

use super::pool::Pool;
use crate::Result;

/// Behind a long transaction a vacuum frees nothing and takes ever longer, so the next waits this many times as long.
const BACKOFF_FACTOR: u32 = 10;

/// Only a table's owner may vacuum it. Under another role, autovacuum is left to it.
const DUE: &str = "
    select string_agg(oid::regclass::text, ', ') from pg_class
    where oid in ('open_workflows'::regclass, 'tallies'::regclass, 'branch_mail'::regclass)
      and pg_stat_get_dead_tuples(oid) > 5000 and pg_has_role(relowner, 'usage')";

/// The job that vacuums those tables.
pub struct Vacuum {
    pool: Pool,
    not_before: Instant,
}

impl Vacuum {
    pub fn new(pool: &Pool) -> Self {
        Self { pool: pool.clone(), not_before: Instant::now() }
    }

    /// A condition that a table needs it.
    pub fn is_due() -> String {
        format!("({DUE}) is not null")
    }

    /// Vacuums the tables that need it, unless it is backing off.
    pub async fn run(&mut self) -> Result<()> {
        let began = Instant::now();
        if began < self.not_before {
            return Ok(());
        }
        let outcome = self.vacuum().await;
        self.not_before = Instant::now() + began.elapsed() * BACKOFF_FACTOR;
        outcome
    }

    async fn vacuum(&self) -> Result<()> {
        let due: Option<String> = sqlx::query_scalar(DUE).fetch_one(&self.pool).await?;
        let Some(tables) = due else { return Ok(()) };
        // Not through `pool`, which behind a pooler would put it in a transaction. Truncating would lock commits out.
        let vacuum = sqlx::raw_sql(AssertSqlSafe(format!("vacuum (skip_locked, truncate false) {tables}")));
        Ok(vacuum.execute(&self.pool.connections).await.map(drop)?)
    }
}
