//! Prepared transactions in sources. One that lingers holds its locks and keeps vacuum back, so it gets a case.

use model::time::Time;
use sources::Source;
use store::{Pool, Result};

const RECORD: &str = "
    with seen as (select $1 as source, * from unnest($2::text[], $3::timestamptz[]) as u(gid, prepared_at)),
    gone as (delete from prepared_transactions where source = $1 and gid <> all($2)),
    kept as (insert into prepared_transactions table seen on conflict (source, gid) do update set prepared_at = excluded.prepared_at),
    closed as (update cases set closed_at = now() where source = $1 and gid is not null and gid <> all($2) and closed_at is null)
    insert into cases (source, gid, opened_at) select source, gid, now() from seen
    where prepared_at < $4 and not exists (select from cases where (source, gid) = ($1, seen.gid) and closed_at is null)
    on conflict do nothing";

/// Records those that the source has now. One that was prepared before `lingering_since` gets a case.
pub async fn look_for_transactions(pool: &Pool, source: &Source, lingering_since: Time) -> Result<()> {
    let (gids, times): (Vec<_>, Vec<_>) = source.prepared_transactions().await?.into_iter().unzip();
    let record = sqlx::query(RECORD).bind(&source.name).bind(gids).bind(times).bind(lingering_since);
    pool.with_timeout(record.execute(pool)).await.map(drop)
}
