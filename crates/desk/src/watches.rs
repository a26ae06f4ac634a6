//! How watching is going: the last look at each source, and the prepared transactions that were found.

use std::sync::Arc;

use config::Config;
use model::{
    access::{Caller, Right},
    view::{PreparedTransaction, WatchHealth},
};
use store::{Pool, Result};

/// What the watchers last found.
pub struct Watches {
    pub(crate) pool: Pool,
    pub(crate) config: Arc<Config>,
}

impl Watches {
    /// How the last look at each saga table and choreography went.
    pub async fn list(&self, caller: &Caller) -> Result<Vec<WatchHealth>> {
        caller.require(Right::Read)?;
        let rows: Vec<(String, String, _, _, _, _)> =
            sqlx::query_as("select source, flow, looked_at, down, unfit, advice from watches order by 1, 2")
                .fetch_all(&self.pool)
                .await?;
        let configured = self.config.watched_flows();
        let rows = rows.into_iter().filter(|(source, flow, ..)| configured.contains(&(source, flow)));
        Ok(rows
            .map(|(source, flow, looked_at, down, unfit, advice)| WatchHealth {
                source,
                flow,
                looked_at,
                down,
                unfit,
                advice,
            })
            .collect())
    }

    /// The transactions that are prepared in sources, oldest first.
    pub async fn prepared_transactions(&self, caller: &Caller) -> Result<Vec<PreparedTransaction>> {
        caller.require(Right::Read)?;
        let query = sqlx::query_as(
            "select source, gid, prepared_at from prepared_transactions where source = any($1) order by 3",
        );
        let rows = query.bind(self.config.sources.keys().collect::<Vec<_>>()).fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(source, gid, prepared_at)| PreparedTransaction { source, gid, prepared_at })
            .collect())
    }
}
