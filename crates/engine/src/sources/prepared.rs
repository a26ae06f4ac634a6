//! Prepared transactions in sources. One that lingers holds its locks and keeps vacuum back, so it gets a case.

use std::{sync::Arc, time::Duration};

use model::{
    access::{Caller, Right},
    time::Time,
    view::PreparedTransaction,
};

use super::{Job, Source};
use crate::{Engine, Result};

const EVERY: Duration = Duration::from_secs(5);

const RECORD: &str = "
    with seen as (select $1 as source, * from unnest($2::text[], $3::timestamptz[]) as u(gid, prepared_at)),
    gone as (delete from prepared_transactions where source = $1 and gid <> all($2)),
    kept as (insert into prepared_transactions table seen on conflict (source, gid) do update set prepared_at = excluded.prepared_at),
    closed as (update cases set closed_at = now() where source = $1 and gid is not null and gid <> all($2) and closed_at is null)
    insert into cases (source, gid, opened_at) select source, gid, now() from seen
    where prepared_at < $4 and not exists (select from cases where (source, gid) = ($1, seen.gid) and closed_at is null)
    on conflict do nothing";

impl Engine {
    pub(crate) fn begin_watching_transactions(&self) {
        for source in self.sources.values() {
            self.every_on_source(source, Job::WatchTransactions, EVERY, Self::look_for_transactions);
        }
    }

    async fn look_for_transactions(self, source: Arc<Source>) -> Result<()> {
        let list = sqlx::query_as("select gid, prepared from pg_prepared_xacts where database = current_database()");
        let found: Vec<(String, Time)> = source.within(EVERY, async |db| Ok(list.fetch_all(db).await?)).await?;
        let (gids, times): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let record = sqlx::query(RECORD).bind(&source.name).bind(gids).bind(times);
        let record = record.bind(self.config.alerts.oldest_prepared.before(self.now()));
        self.in_time(async { Ok(record.execute(&self.pool).await.map(drop)?) }).await
    }

    /// Oldest first.
    pub async fn prepared_transactions(&self, caller: &Caller) -> Result<Vec<PreparedTransaction>> {
        caller.require(Right::Read)?;
        let query = sqlx::query_as(
            "select source, gid, prepared_at from prepared_transactions where source = any($1) order by 3",
        );
        let rows = query.bind(self.sources.keys().collect::<Vec<_>>()).fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(source, gid, prepared_at)| PreparedTransaction { source, gid, prepared_at })
            .collect())
    }
}
