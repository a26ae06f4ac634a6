//! Holds what we know of failed messages against their source, which is the truth and which others may change.

use sources::{Outbox, PendingOfKeys};
use store::{Failures, Pool, Result, Stage};

#[derive(sqlx::FromRow)]
struct Open {
    id: String,
    key: String,
    sink: Option<String>,
}

pub(super) async fn review_failures(pool: &Pool, failures: &Failures, outbox: &Outbox) -> Result<()> {
    finish_abandoned_discards(pool, failures, outbox).await?;
    let open = "select id, key, sink from failed_messages where source = $1 and state in ('failing', 'parked')";
    let open: Vec<Open> = sqlx::query_as(open).bind(outbox.name()).fetch_all(pool).await?;
    if open.is_empty() {
        return Ok(());
    }
    let (ids, keys): (Vec<&str>, Vec<&str>) = open.iter().map(|open| (&*open.id, &*open.key)).unzip();
    let Some(PendingOfKeys { counts, ids: pending }) = outbox.pending_of_keys(&keys, &ids).await? else {
        return Ok(());
    };

    // A row that was deleted or marked by hand no longer needs a person, nor holds its key.
    let gone = open.iter().filter(|open| !pending.contains(&open.id)).map(|open| open.id.clone()).collect::<Vec<_>>();
    failures.forget_failures(outbox.name(), &gone, &[Stage::Failing, Stage::Parked]).await?;
    let behind: Vec<i64> = open
        .iter()
        .map(|open| counts.get(&(open.key.clone(), open.sink.clone())).map_or(0, |count| count - 1))
        .collect();
    let count = sqlx::query(
        "update failed_messages f set waiting_behind = u.behind from unnest($2::text[], $3::int8[]) as u(id, behind)
             where f.source = $1 and f.id = u.id and f.waiting_behind <> u.behind",
    );
    count.bind(outbox.name()).bind(&ids).bind(behind).execute(pool).await?;
    Ok(())
}

/// Those whose action was cut off between our database and the source. One that may still be at work is left to
/// it, or a late mark from here could undo a replay.
async fn finish_abandoned_discards(pool: &Pool, failures: &Failures, outbox: &Outbox) -> Result<()> {
    let abandoned = sqlx::query_scalar(
        "select id from failed_messages
             where source = $1 and state = 'discarding' and discarded_at < now() - interval '20 seconds'",
    );
    let ids: Vec<String> = abandoned.bind(outbox.name()).fetch_all(pool).await?;
    if ids.is_empty() { Ok(()) } else { outbox.finish_discarding(failures, &ids).await }
}
