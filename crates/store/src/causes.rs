//! What the store keeps of causes: why each workflow was compensated, and a cause's words.

use model::{time::Time, view::Compensation};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::Result;

/// Records why these workflows began to be undone, in the transaction that has written them.
pub(crate) async fn record_compensations(
    connection: &mut PgConnection,
    all: Vec<(Uuid, &Compensation, Time)>,
) -> Result<()> {
    if all.is_empty() {
        return Ok(());
    }
    let mut rows = Vec::new();
    for (id, why, at) in all {
        let branch = if let Compensation::Branch(branch) = why { Some(branch.0) } else { None };
        let cause = why.cause().map(serde_json::to_string).transpose()?;
        rows.push((id, at, cause, why.plain_id(), matches!(why, Compensation::Refused(_)), branch));
    }
    let (ids, times, causes, plain_ids, refusals, branches): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        rows.into_iter().collect();
    let insert = sqlx::query(
        "insert into compensations (workflow_id, at, started_at, flow, cause_id, cause, is_refusal, amount, currency)
         select w.id, u.at, w.started_at, w.flow, coalesce(b.cause_id, left(md5(u.cause), 12), u.plain_id), coalesce(b.cause, u.cause),
                coalesce(b.is_refusal, u.is_refusal), w.amount, w.currency
         from unnest($1::uuid[], $2::timestamptz[], $3::text[], $4::text[], $5::bool[], $6::uuid[]) as u(id, at, cause, plain_id, is_refusal, branch)
         join workflows w using (id) left join compensations b on b.workflow_id = u.branch
         on conflict do nothing",
    );
    let insert = insert.persistent(false).bind(ids).bind(times).bind(causes).bind(plain_ids);
    insert.bind(refusals).bind(branches).execute(connection).await?;
    Ok(())
}

/// Replaces the words that are remembered of a cause, since they held something personal. Its id and counts stay.
pub(crate) async fn reword_cause(connection: &mut PgConnection, old: &str, new: &str) -> Result<()> {
    // The events come first, since the job that takes them writes their words to `causes`.
    let statements = [
        "update cause_events set cause = $2 where cause = $1",
        "update causes set cause = $2 where id = left(md5($1), 12)",
    ];
    for statement in statements.into_iter().filter(|_| old != new) {
        sqlx::query(statement).bind(old).bind(new).execute(&mut *connection).await?;
    }
    Ok(())
}
