//! Holds what we know of failed messages against their source, which is the truth and which others may change.

use std::collections::{HashMap, HashSet};

use sqlx::AssertSqlSafe;

use super::{LONG, Outbox, failures::Stage, table::OutboxTable};
use crate::{Engine, Result};

#[derive(sqlx::FromRow)]
struct Open {
    id: String,
    key: String,
    sink: Option<String>,
}

/// A key, its sink, how many of its messages are pending, and which of those have failed.
type PendingOfKey = (String, Option<String>, i64, Option<Vec<String>>);

impl Engine {
    pub(super) async fn review_failures(&self, outbox: &Outbox) -> Result<()> {
        self.finish_abandoned_discards(outbox).await?;
        let open = "select id, key, sink from failed_messages where source = $1 and state in ('failing', 'parked')";
        let open: Vec<Open> = sqlx::query_as(open).bind(outbox.name()).fetch_all(&self.pool).await?;
        if open.is_empty() || outbox.table().await?.marks.is_unsettled.is_none() {
            return Ok(());
        }
        let (ids, keys): (Vec<&str>, Vec<&str>) = open.iter().map(|open| (&*open.id, &*open.key)).unzip();
        let table = outbox.table().await?;
        let (OutboxTable { name, id, key, sink, .. }, is_pending) = (&*table, &table.marks.is_pending);
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "select {key}, {sink}, count(*), array_agg({id}::text) filter (where {id}::text in (select unnest($1::text[])))
             from {name} where {is_pending} and {key} in (select unnest($2::text[])) group by 1, 2"
        )));
        let query = query.bind(&ids).bind(&keys);
        let rows: Vec<PendingOfKey> =
            outbox.within(LONG, async |connection| Ok(query.fetch_all(connection).await?)).await?;
        let pending: HashSet<&String> = rows.iter().flat_map(|(.., ids)| ids.iter().flatten()).collect();
        let counts: HashMap<_, _> = rows.iter().map(|(key, sink, count, _)| ((key, sink), count - 1)).collect();

        // A row that was deleted or marked by hand no longer needs a person, nor holds its key.
        let gone =
            open.iter().filter(|open| !pending.contains(&open.id)).map(|open| open.id.clone()).collect::<Vec<_>>();
        self.forget_failures(outbox.name(), &gone, &[Stage::Failing, Stage::Parked]).await?;
        let behind: Vec<i64> = open.iter().map(|open| *counts.get(&(&open.key, &open.sink)).unwrap_or(&0)).collect();
        let count = sqlx::query(
            "update failed_messages f set waiting_behind = u.behind from unnest($2::text[], $3::int8[]) as u(id, behind)
             where f.source = $1 and f.id = u.id and f.waiting_behind <> u.behind",
        );
        count.bind(outbox.name()).bind(&ids).bind(behind).execute(&self.pool).await?;
        Ok(())
    }

    /// Those whose action was cut off between our database and the source. One that may still be at work is left to
    /// it, or a late mark from here could undo a replay.
    async fn finish_abandoned_discards(&self, outbox: &Outbox) -> Result<()> {
        let abandoned = sqlx::query_scalar(
            "select id from failed_messages
             where source = $1 and state = 'discarding' and discarded_at < now() - interval '20 seconds'",
        );
        let ids: Vec<String> = abandoned.bind(outbox.name()).fetch_all(&self.pool).await?;
        if ids.is_empty() { Ok(()) } else { self.finish_discarding(outbox, &ids).await }
    }
}
