//! Storing a batch's changes to the workflows' own rows.

use model::{json::Json, time::Time};
use sqlx::PgConnection;
use uuid::Uuid;

use super::write::{RowChange, Write};
use crate::Result;

#[derive(sqlx::Encode)]
struct InsertRow<'a> {
    index: i32,
    id: Uuid,
    source: &'a str,
    flow: &'a str,
    version: i32,
    key: &'a str,
    status: &'a str,
    started_at: Time,
    ended_at: Option<Time>,
    traceparent: Option<&'a str>,
    payload: &'a str,
    terms: &'a [String],
    owner: Option<Uuid>,
    wake_at: Option<Time>,
    service: Option<&'a str>,
    step: Option<&'a str>,
    cause: Option<&'a str>,
    late_at: Option<Time>,
    state: &'a str,
    recent: &'a str,
    amount: Option<String>,
    currency: Option<&'a str>,
}

#[derive(sqlx::Encode)]
struct UpdateRow<'a> {
    index: i32,
    id: Uuid,
    fence: i64,
    status: Option<&'a str>,
    ended_at: Option<Time>,
    owner: Option<Uuid>,
    wake_at: Option<Time>,
    service: Option<&'a str>,
    step: Option<&'a str>,
    cause: Option<&'a str>,
    fix_by: Option<Time>,
    will_undo: bool,
    state: &'a str,
    recent: &'a str,
    lapses_at: Option<Time>,
}

/// sqlx derives these only for types that it can also decode, and ours borrow.
macro_rules! composite {
    ($row:ident, $name:literal) => {
        impl sqlx::Type<sqlx::Postgres> for $row<'_> {
            fn type_info() -> sqlx::postgres::PgTypeInfo {
                sqlx::postgres::PgTypeInfo::with_name($name)
            }
        }

        impl sqlx::postgres::PgHasArrayType for $row<'_> {
            fn array_type_info() -> sqlx::postgres::PgTypeInfo {
                sqlx::postgres::PgTypeInfo::array_of($name)
            }
        }
    };
}
composite!(InsertRow, "workflow_start");
composite!(UpdateRow, "workflow_turn");

/// Returns the index of each write that won, and its workflow's open case. Unless `with_cases` is set, the write of a
/// workflow that has a case loses.
pub(super) async fn store_rows(
    connection: &mut PgConnection,
    writes: &[&Write],
    with_cases: bool,
) -> Result<Vec<(i32, Option<i64>)>> {
    let (mut inserts, mut updates, mut ends, mut won) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, &write) in (0..).zip(writes) {
        let Write { id, fence, ended_at, owner, wake_at, fix_by, will_undo, lapses_at, .. } = *write;
        let Write { header, state, recent, .. } = write;
        let (service, step, cause) = (write.service.as_deref(), write.step.as_deref(), write.cause.as_deref());
        match &write.row {
            RowChange::Insert { branch_key, payload, traceparent, late_at, terms, amount } => inserts.push(InsertRow {
                amount: amount.as_ref().map(|money| money.value.to_string()),
                currency: amount.as_ref().map(|money| money.currency.as_str()),
                source: &header.source,
                flow: &write.flow,
                version: header.version,
                key: branch_key.as_ref().unwrap_or(&header.key),
                status: write.status.into(),
                started_at: header.started_at,
                traceparent: traceparent.as_deref(),
                payload: payload.as_str(),
                late_at: *late_at,
                terms,
                index,
                id,
                ended_at,
                owner,
                wake_at,
                service,
                step,
                cause,
                state,
                recent,
            }),
            RowChange::Update => {
                let rows = if ended_at.is_some() { &mut ends } else { &mut updates };
                rows.push(UpdateRow {
                    status: write.status_changed.then(|| write.status.into()),
                    index,
                    id,
                    fence,
                    ended_at,
                    owner,
                    wake_at,
                    service,
                    step,
                    cause,
                    fix_by,
                    will_undo,
                    state,
                    recent,
                    lapses_at,
                });
            }
            RowChange::Sighting { payload, first_seen, is_end_unknown, late_at, row_id } => {
                let case = store_sighting(
                    connection,
                    write,
                    payload,
                    (*first_seen, *is_end_unknown),
                    *late_at,
                    row_id.as_deref(),
                )
                .await?;
                won.push((index, case));
            }
        }
    }
    if won.len() < writes.len() {
        let store = sqlx::query_as::<_, (i32, Option<i64>)>("select * from store_writes($1, $2, $3, $4)");
        won.extend(store.bind(inserts).bind(updates).bind(ends).bind(with_cases).fetch_all(connection).await?);
    }
    Ok(won)
}

/// Returns the workflow's open case. Unlike ours, a watched workflow can come back after it has ended. A case that a person
/// closed stands for the trouble that they saw, so new trouble needs a new one.
async fn store_sighting(
    connection: &mut PgConnection,
    write: &Write,
    payload: &Json,
    (first_seen, is_end_unknown): (bool, bool),
    late_at: Time,
    row_id: Option<&str>,
) -> Result<Option<i64>> {
    let query = sqlx::query_scalar(
        "with kept as (
             insert into workflows (id, source, flow, version, key, status, started_at, ended_at, payload, state, first_seen, row_id,
                                    is_end_unknown)
             values ($1, $2, $3, $4, $5, $6, $7, $8, $9, case when $8::timestamptz is not null then $10 end, $11, $16, $17)
             on conflict (id) do update set version = $4, status = $6, ended_at = $8, payload = $9, state = excluded.state,
                 is_end_unknown = $17),
         ended as (delete from open_workflows where id = $1 and $8 is not null returning case_id),
         open as (
             insert into open_workflows as o (id, fence, step, cause, late_at, state, stuck_at, fix_by, case_id)
             select $1, 1, $12, $13, case when $6 <> 'unknown' then $14::timestamptz end, $10, case when $6 = 'stuck' then now() end, $15,
                    (select id from cases where workflow_id = $1 and closed_at is null)
             where $8 is null
             on conflict (id) do update set fence = o.fence + 1, step = $12, cause = $13, state = $10, fix_by = $15,
                 late_at = case when $6 <> 'unknown' then coalesce(o.late_at, $14) end,
                 stuck_at = case when $6 = 'stuck' then coalesce(o.stuck_at, now()) end,
                 case_id = case when ($6 = 'stuck' and o.stuck_at is null or $13 is distinct from o.cause and $13 is not null)
                                     and (select closed_at from cases where id = o.case_id) is not null
                                then null else o.case_id end
             returning case_id)
         select (table ended union all table open)",
    );
    let query = query
        .bind(write.id)
        .bind(&write.header.source)
        .bind(&write.flow)
        .bind(write.header.version)
        .bind(&write.header.key);
    let query = query
        .bind(<&str>::from(write.status))
        .bind(write.header.started_at)
        .bind(write.ended_at)
        .bind(payload.as_str());
    let query =
        query.bind(&write.state).bind(first_seen).bind(&write.step).bind(&write.cause).bind(late_at).bind(write.fix_by);
    Ok(query.bind(row_id).bind(is_end_unknown).fetch_one(connection).await?)
}
