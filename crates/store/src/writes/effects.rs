//! Storing the effects of the writes that won, with one statement for each kind.

use model::{money::Money, time::Time, view::Compensation};
use sqlx::PgConnection;
use uuid::Uuid;

use super::{
    posts::{Posts, store_posts},
    write::{Effect, EntryRow, Write},
};
use crate::{
    Announcement, NewRecord, Result, announce,
    cases::{CaseUpdate, open_stuck_cases, update_cases},
    causes::record_compensations,
};

/// Each write comes with its workflow's open case.
pub(super) async fn store_effects(connection: &mut PgConnection, won: &[(&Write, Option<i64>)]) -> Result<()> {
    let mut batch = Batch::default();
    for &(write, case) in won {
        batch.add(write, case);
    }
    batch.store(connection).await
}

#[derive(Default)]
struct Batch<'a> {
    /// Each with its workflow and its position.
    entries: Vec<(Uuid, i16, &'a EntryRow)>,
    terms: Vec<(&'a str, Uuid)>,
    headings: Vec<(Uuid, &'static str, i32)>,
    late_ats: Vec<(Uuid, Option<Time>)>,
    amounts: Vec<(Uuid, Option<&'a Money>)>,
    compensations: Vec<(Uuid, &'a Compensation, Time)>,
    announcements: Vec<&'a Announcement>,
    newly_stuck: Vec<Uuid>,
    cases: Vec<CaseUpdate<'a>>,
    records: Vec<&'a NewRecord>,
    posts: Vec<(Uuid, &'a Posts)>,
}

impl<'a> Batch<'a> {
    fn add(&mut self, write: &'a Write, case: Option<i64>) {
        let id = write.id;
        self.cases.extend(case.map(|case| (case, write.cause.as_deref(), write.ended_at)));
        for effect in &write.effects {
            match effect {
                Effect::Timeline(entries) => self.entries.extend((0..).zip(entries).map(|(n, entry)| (id, n, entry))),
                Effect::SearchTerms(terms) => self.terms.extend(terms.iter().map(|term| (term.as_str(), id))),
                Effect::Heading => self.headings.push((id, write.status.into(), write.header.version)),
                Effect::LateAt(late_at) => self.late_ats.push((id, *late_at)),
                Effect::Amount(amount) => self.amounts.push((id, amount.as_ref())),
                Effect::Compensation(why, at) => self.compensations.push((id, why, *at)),
                Effect::Announce(announcement) => self.announcements.push(announcement),
                Effect::NeedsCase => self.newly_stuck.extend(case.is_none().then_some(id)),
                Effect::Audit(record) => self.records.push(record),
                Effect::Posts(posts) => self.posts.push((id, posts)),
            }
        }
    }

    async fn store(self, connection: &mut PgConnection) -> Result<()> {
        let Self {
            entries,
            terms,
            headings,
            late_ats,
            amounts,
            compensations,
            announcements,
            newly_stuck,
            cases,
            records,
            posts,
        } = self;
        if !entries.is_empty() || !terms.is_empty() {
            insert_history(connection, entries, terms).await?;
        }
        if !late_ats.is_empty() {
            let (ids, times): (Vec<_>, Vec<_>) = late_ats.into_iter().unzip();
            let update = sqlx::query(
                "update open_workflows o set late_at = u.at from unnest($1::uuid[], $2::timestamptz[]) as u(id, at) where o.id = u.id",
            );
            update.persistent(false).bind(ids).bind(times).execute(&mut *connection).await?;
        }
        if !headings.is_empty() {
            let (ids, statuses, versions): (Vec<_>, Vec<_>, Vec<_>) = headings.into_iter().collect();
            let update = sqlx::query(
                "with u as (select * from unnest($1::uuid[], $2::text[], $3::int4[]) as u(id, status, version)),
                 moved as (update open_workflows o set flow_version = version from u where o.id = u.id and flow_version <> version)
                 update workflows w set status = u.status, version = u.version from u where w.id = u.id",
            );
            update.persistent(false).bind(ids).bind(statuses).bind(versions).execute(&mut *connection).await?;
        }
        if !amounts.is_empty() {
            update_amounts(connection, amounts).await?;
        }
        record_compensations(connection, compensations).await?;
        announce(connection, announcements).await?;
        open_stuck_cases(connection, &newly_stuck).await?;
        update_cases(connection, cases).await?;
        for record in records {
            record.insert(connection).await?;
        }
        store_posts(connection, posts).await
    }
}

async fn insert_history(
    connection: &mut PgConnection,
    entries: Vec<(Uuid, i16, &EntryRow)>,
    terms: Vec<(&str, Uuid)>,
) -> Result<()> {
    let (terms, term_ids): (Vec<_>, Vec<_>) = terms.into_iter().unzip();
    let (ids, positions, entries): (Vec<_>, Vec<_>, Vec<_>) = entries.into_iter().collect();
    let (revisions, times, kinds, details): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        entries.iter().map(|e| (e.revision, e.at, e.kind, &e.detail)).collect();
    let (steps, actors, edits): (Vec<_>, Vec<_>, Vec<_>) =
        entries.iter().map(|e| (e.step.as_deref(), e.actor.as_deref(), e.edit.as_deref())).collect();
    let insert = sqlx::query(
        "with terms as (insert into search_terms select * from unnest($10::text[], $11::uuid[]) on conflict do nothing)
         insert into timeline (workflow_id, revision, position, at, kind, step, actor, detail, payload_edit)
         select * from unnest($1::uuid[], $2::int4[], $3::int2[], $4::timestamptz[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[])",
    );
    let insert = insert.bind(ids).bind(revisions).bind(positions).bind(times).bind(kinds).bind(steps).bind(actors);
    insert.bind(details).bind(edits).bind(terms).bind(term_ids).execute(connection).await?;
    Ok(())
}

async fn update_amounts(connection: &mut PgConnection, amounts: Vec<(Uuid, Option<&Money>)>) -> Result<()> {
    let columns = amounts.iter().map(|(id, it)| (*id, it.map(|it| it.value.to_string()), it.map(|it| &*it.currency)));
    let (ids, values, currencies): (Vec<_>, Vec<_>, Vec<_>) = columns.collect();
    let update = sqlx::query(
        "with u as (select id, value::numeric as amount, currency from unnest($1::uuid[], $2::text[], $3::text[]) as u(id, value, currency)),
         open as (update open_workflows o set amount = u.amount, currency = u.currency from u
                  where o.id = u.id and (o.amount, o.currency) is distinct from (u.amount, u.currency)),
         queued as (update cases c set amount = u.amount, currency = u.currency from u
                    where c.workflow_id = u.id and closed_at is null and (c.amount, c.currency) is distinct from (u.amount, u.currency))
         update workflows w set amount = u.amount, currency = u.currency from u
         where w.id = u.id and (w.amount, w.currency) is distinct from (u.amount, u.currency)",
    );
    update.persistent(false).bind(ids).bind(values).bind(currencies).execute(connection).await?;
    Ok(())
}
