//! Erasing one workflow's personal data. Its key stays, so that it cannot be started a second time.

use model::{
    access::Caller,
    erasure::Erase,
    ids::WorkflowId,
    machine::{Cause, Detail, Edit, State},
    problem::{Problem, ProblemKind},
    search,
};
use serde::{Serialize, de::DeserializeOwned};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Error, NewRecord, Pool, Result, causes::reword_cause, workflows::recent};

/// An emitted call or confirm carries the payload. The messages about a workflow's status do not.
const CONFIRMS: &str = "
    with confirms as (
        select id, published_at from announcements
        where key = $2 and strpos(payload, '\"workflow\":\"' || $1 || '\"') > 0 for update),
    delivered as (delete from announcements where id in (select id from confirms where published_at is not null))
    select count(*) from confirms where published_at is null";

const THE_REST: &str = "
    with terms as (delete from search_terms where workflow_id = $1 and term <> $2),
    notes as (delete from notes where workflow_id = $1),
    approvals as (delete from approvals where workflow_id = $1),
    signals as (update signals set body = '{}', reason = null where workflow_id = $1),
    inbound as (delete from inbound_messages m using workflows w where w.id = $1 and (m.flow, m.key) = (w.flow, w.key)),
    events as (update heard_events e set payload = '{}' from workflows w
               where w.id = $1 and w.source = 'events' and (e.flow, e.key) = (w.flow, w.key))
    update workflows set payload = '{}', traceparent = null, amount = null, currency = null, state = $3, recent = $4 where id = $1";

/// Erases a workflow with its branches, or the whole workflow of a branch, and audits that. One that retention has removed is erased from the audit and the cases, which
/// outlive it.
pub async fn erase(pool: &Pool, caller: &Caller, id: WorkflowId, reason: String) -> Result<()> {
    let mut tx = pool.begin().await?;
    let root = sqlx::query_scalar("select root_id from branches where id = $1").bind(id.0).fetch_optional(&mut *tx);
    let id = root.await?.map_or(id, WorkflowId);
    let row = sqlx::query_as("select flow, key, state, coalesce(recent, '') from workflows where id = $1 for update");
    let row: Option<(String, String, Option<String>, String)> = row.bind(id.0).fetch_optional(&mut *tx).await?;
    let subject = match row {
        Some((_, _, None, _)) => return Err(not_yet("It has not ended, and needs its payload. End it first.")),
        Some((flow, key, Some(state), recent)) => {
            erase_rows(&mut tx, id, &key, &state, &recent).await?;
            erase_branches(&mut tx, id, &key).await?;
            format!("{flow} {key}")
        }
        None => {
            let known = sqlx::query_scalar("select subject from audit where workflow_id = $1 limit 1");
            let subject = known.bind(id.0).fetch_optional(&mut *tx).await?;
            subject.ok_or_else(|| Problem::not_found(format!("workflow {id}")))?
        }
    };
    erase_causes(&mut tx, id).await?;
    NewRecord::new(caller, "erase", subject.clone()).workflow(id).reason(reason).insert(&mut tx).await?;
    // Retention may have removed its branches, whose records then show only by their ids and their subject.
    let branches = sqlx::query_scalar(
        "select distinct workflow_id from audit where workflow_id between $1 and $2 and subject = $3",
    );
    let (least, greatest) = id.range_of_branches();
    let mut audited: Vec<Uuid> = branches.bind(least).bind(greatest).bind(&subject).fetch_all(&mut *tx).await?;
    for &branch in &audited {
        NewRecord::new(caller, "erase", subject.clone()).workflow(WorkflowId(branch)).insert(&mut tx).await?;
        erase_causes(&mut tx, WorkflowId(branch)).await?;
    }
    audited.push(id.0);
    let blank = "update audit set reason = null, detail = '{}' where workflow_id = any($1) and action <> 'erase'";
    sqlx::query(blank).bind(audited).execute(&mut *tx).await?;
    Ok(tx.commit().await?)
}

fn not_yet(cause: &str) -> Error {
    Problem::new(ProblemKind::NotOpen, format!("The workflow cannot be erased. {cause}")).into()
}

fn erased<T: Erase + Serialize + DeserializeOwned>(json: &str) -> Result<String> {
    let mut value: T = serde_json::from_str(json)?;
    value.erase();
    Ok(serde_json::to_string(&value)?)
}

async fn erase_rows(connection: &mut PgConnection, id: WorkflowId, key: &str, state: &str, recent: &str) -> Result<()> {
    let pending: i64 = sqlx::query_scalar(CONFIRMS).bind(id.to_string()).bind(key).fetch_one(&mut *connection).await?;
    if pending > 0 {
        return Err(not_yet("A confirm that it emitted is not yet delivered. Deliver or discard that first."));
    }
    let entries =
        sqlx::query_as("select revision, position, detail, payload_edit from timeline where workflow_id = $1");
    let entries: Vec<(i32, i16, String, Option<String>)> = entries.bind(id.0).fetch_all(&mut *connection).await?;
    for (revision, position, detail, edit) in entries {
        sqlx::query(
            "update timeline set detail = $4, payload_edit = $5 where (workflow_id, revision, position) = ($1, $2, $3)",
        )
        .bind(id.0)
        .bind(revision)
        .bind(position)
        .bind(erased::<Detail>(&detail)?)
        .bind(edit.as_deref().map(erased::<Edit>).transpose()?)
        .execute(&mut *connection)
        .await?;
    }
    let rest = sqlx::query(THE_REST).bind(id.0).bind(search::term(key));
    rest.bind(erased::<State>(state)?).bind(recent::erased(recent)?).execute(connection).await?;
    Ok(())
}

async fn erase_branches(connection: &mut PgConnection, root: WorkflowId, key: &str) -> Result<()> {
    let branches = sqlx::query_as(
        "with erased as (update branches set result = null where root_id = $1 returning id)
         select id, state, coalesce(recent, '') from workflows join erased using (id) order by id for update of workflows",
    );
    let branches: Vec<(Uuid, Option<String>, String)> = branches.bind(root.0).fetch_all(&mut *connection).await?;
    for (id, state, recent) in branches {
        let state = state.ok_or_else(|| not_yet("One of its branches has not ended yet. Try again shortly."))?;
        erase_rows(connection, WorkflowId(id), key, &state, &recent).await?;
        erase_causes(connection, WorkflowId(id)).await?;
    }
    Ok(())
}

/// Erases what its cases and its compensation keep of it: the amount, and any sentence in a cause.
async fn erase_causes(connection: &mut PgConnection, id: WorkflowId) -> Result<()> {
    let causes = sqlx::query_scalar(
        "with queued as (update cases set amount = null, currency = null where workflow_id = $1 returning cause),
         undone as (update compensations set amount = null, currency = null where workflow_id = $1 returning cause)
         select cause from (table queued union table undone) as causes where cause is not null",
    );
    let causes: Vec<String> = causes.bind(id.0).fetch_all(&mut *connection).await?;
    for cause in causes {
        let blank = erased::<Cause>(&cause)?;
        let erase = sqlx::query(
            "with queued as (update cases set cause = $3 where workflow_id = $1 and cause = $2)
             update compensations set cause = $3 where workflow_id = $1 and cause = $2",
        );
        erase.bind(id.0).bind(&cause).bind(&blank).execute(&mut *connection).await?;
        reword_cause(connection, &cause, &blank).await?;
    }
    Ok(())
}
