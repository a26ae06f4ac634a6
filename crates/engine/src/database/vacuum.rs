//! Frees the dead rows of the tables that every workflow passes through.
//!
//! Such a table is as large as what was written in the longest gap between two vacuums. Autovacuum comes once a minute by
//! default, and later while it is busy with the history.

use std::time::{Duration, Instant};

use sqlx::AssertSqlSafe;

use crate::{Engine, Result};

const EVERY: Duration = Duration::from_secs(2);
/// Behind a long transaction a vacuum frees nothing and takes ever longer, so it is followed by this many times the rest.
const REST: u32 = 10;

/// Only a table's owner may vacuum it. Under another role, autovacuum is left to it.
const DUE: &str = "
    select string_agg(oid::regclass::text, ', ') from pg_class
    where oid in ('open_workflows'::regclass, 'tallies'::regclass)
      and pg_stat_get_dead_tuples(oid) > 5000 and pg_has_role(relowner, 'usage')";

impl Engine {
    pub(crate) fn begin_vacuuming(&self) {
        let engine = self.clone();
        self.jobs.spawn(self.stopping.clone().run_until_cancelled_owned(async move {
            let mut took = Duration::ZERO;
            loop {
                tokio::time::sleep(EVERY.max(took * REST)).await;
                let began = Instant::now();
                if let Err(error) = engine.in_time(engine.vacuum()).await {
                    tracing::warn!(%error, "vacuuming failed");
                }
                took = began.elapsed();
            }
        }));
    }

    async fn vacuum(&self) -> Result<()> {
        let due: Option<String> = sqlx::query_scalar(DUE).fetch_one(&self.pool).await?;
        let Some(tables) = due else { return Ok(()) };
        // Not through `pool`, which behind a pooler would put it in a transaction. Truncating would lock commits out.
        let vacuum = sqlx::raw_sql(AssertSqlSafe(format!("vacuum (skip_locked, truncate false) {tables}")));
        Ok(vacuum.execute(&self.pool.connections).await.map(drop)?)
    }
}
