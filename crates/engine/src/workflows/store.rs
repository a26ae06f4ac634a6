//! Stores a batch of writes. The usual batch is one statement; one that has more to it is a transaction around that.

use model::time::Time;
use sqlx::{Connection, PgConnection};
use uuid::Uuid;

use super::Write;
use crate::{Engine, Result, cases, database::BEGIN};

#[derive(sqlx::Encode)]
struct Start<'a> {
    place: i32,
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
}

#[derive(sqlx::Encode)]
struct Turn<'a> {
    place: i32,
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
composite!(Start, "workflow_start");
composite!(Turn, "workflow_turn");

impl Engine {
    /// Returns for each write whether it won: a start that its key was free, any other that its fence and lease held.
    pub(crate) async fn store_writes(&self, connection: &mut PgConnection, writes: &[&Write]) -> Result<Vec<bool>> {
        let mut tx = connection.begin_with(BEGIN).await?;
        let (mut won, mut stored) = (vec![false; writes.len()], Vec::new());
        for (place, case) in store_rows(&mut tx, writes, true).await? {
            won[place as usize] = true;
            stored.push((writes[place as usize], case));
        }
        let stored_writes: Vec<&Write> = stored.iter().map(|(write, _)| *write).collect();
        insert_history(&mut tx, &stored_writes).await?;
        revise_headings(&mut tx, &stored_writes).await?;
        self.announce_writes(&mut tx, &stored_writes).await?;
        cases::follow_writes(&mut tx, &stored).await?;
        for record in stored.iter().flat_map(|(write, _)| &write.audit) {
            record.insert(&mut tx).await?;
        }
        tx.commit().await?;
        Ok(won)
    }

    pub(crate) fn is_plain(&self, write: &Write) -> bool {
        write.is_plain() && (self.config.events.is_none() || write.ended_at.is_none())
    }
}

/// [`Engine::store_writes`] in one round trip, for plain writes. One that loses here may only have met a case, so it is
/// not yet lost.
pub(crate) async fn store_plain_writes(connection: &mut PgConnection, writes: &[&Write]) -> Result<Vec<bool>> {
    let mut won = vec![false; writes.len()];
    for (place, _) in store_rows(connection, writes, false).await? {
        won[place as usize] = true;
    }
    Ok(won)
}

/// Returns the place in the batch of each write that won, and its workflow's open case.
async fn store_rows(
    connection: &mut PgConnection,
    writes: &[&Write],
    with_cases: bool,
) -> Result<Vec<(i32, Option<i64>)>> {
    let (mut starts, mut steps, mut ends) = (Vec::new(), Vec::new(), Vec::new());
    for (place, &write) in (0..).zip(writes) {
        let Write { id, fence, ended_at, owner, wake_at, fix_by, will_undo, lapses_at, .. } = *write;
        let (service, step, cause) = (write.service.as_deref(), write.step.as_deref(), write.cause.as_deref());
        let (header, status, state, recent) =
            (&write.header, write.status.into(), write.state.as_str(), write.recent.as_str());
        if let Some(start) = &write.start {
            starts.push(Start {
                source: &header.source,
                flow: &write.flow,
                version: header.version,
                key: &header.key,
                started_at: header.started_at,
                traceparent: start.traceparent.as_deref(),
                payload: start.payload.as_str(),
                terms: &write.terms,
                late_at: start.late_at,
                place,
                id,
                status,
                ended_at,
                owner,
                wake_at,
                service,
                step,
                cause,
                state,
                recent,
            });
        } else {
            let status = write.status_changed.then_some(status);
            let turn = Turn {
                place,
                id,
                fence,
                status,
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
            };
            if ended_at.is_some() { &mut ends } else { &mut steps }.push(turn);
        }
    }
    let query = sqlx::query_as("select * from store_writes($1, $2, $3, $4)");
    Ok(query.bind(starts).bind(steps).bind(ends).bind(with_cases).fetch_all(connection).await?)
}

/// What few writes change, kept out of the statement that all of them run.
async fn revise_headings(connection: &mut PgConnection, writes: &[&Write]) -> Result<()> {
    let open = || writes.iter().filter(|write| write.ended_at.is_none());
    let (ids, times): (Vec<_>, Vec<_>) = open().filter_map(|w| Some((w.id, w.new_late_at?))).unzip();
    if !ids.is_empty() {
        let put_off = "update open_workflows o set late_at = u.at from unnest($1::uuid[], $2::timestamptz[]) as u(id, at) where o.id = u.id";
        sqlx::query(put_off).persistent(false).bind(ids).bind(times).execute(&mut *connection).await?;
    }
    let changed = writes.iter().filter(|write| write.is_moved || (write.status_changed && write.ended_at.is_none()));
    let (ids, statuses, versions): (Vec<_>, Vec<&str>, Vec<_>) =
        changed.map(|w| (w.id, <&str>::from(w.status), w.header.version)).collect();
    if !ids.is_empty() {
        let revise = sqlx::query(
            "update workflows w set status = u.status, version = u.version
             from unnest($1::uuid[], $2::text[], $3::int4[]) as u(id, status, version) where w.id = u.id",
        );
        revise.persistent(false).bind(ids).bind(statuses).bind(versions).execute(connection).await?;
    }
    Ok(())
}

pub(crate) async fn insert_history(connection: &mut PgConnection, writes: &[&Write]) -> Result<()> {
    let placed: Vec<_> =
        writes.iter().flat_map(|&w| (0_i16..).zip(&w.entries).map(move |(n, entry)| (w.id, n, entry))).collect();
    let (terms, term_ids): (Vec<&str>, Vec<_>) = writes
        .iter()
        .filter(|w| w.start.is_none())
        .flat_map(|w| w.terms.iter().map(|term| (term.as_str(), w.id)))
        .unzip();
    if placed.is_empty() && terms.is_empty() {
        return Ok(());
    }
    let (ids, positions, entries): (Vec<_>, Vec<_>, Vec<_>) = placed.into_iter().collect();
    let (revisions, times, kinds, details): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        entries.iter().map(|e| (e.revision, e.at, e.kind, &e.detail)).collect();
    let (steps, actors, edits): (Vec<_>, Vec<_>, Vec<_>) =
        entries.iter().map(|e| (e.step.as_deref(), e.actor.as_deref(), e.edit.as_deref())).collect();
    let insert = sqlx::query(
        "with terms as (insert into search_terms select * from unnest($10::text[], $11::uuid[]) on conflict do nothing)
         insert into timeline (workflow_id, revision, position, at, kind, step, actor, detail, payload_edit)
         select * from unnest($1::uuid[], $2::int4[], $3::int2[], $4::timestamptz[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[])",
    );
    let insert = insert
        .bind(ids)
        .bind(revisions)
        .bind(positions)
        .bind(times)
        .bind(kinds)
        .bind(steps)
        .bind(actors)
        .bind(details)
        .bind(edits);
    insert.bind(terms).bind(term_ids).execute(connection).await?;
    Ok(())
}
