//! What a decision asks on behalf of branches: new rows, mail, results and marks.

use std::{collections::BTreeMap, sync::Arc};

use model::{
    limits,
    machine::{Decision, Post},
    time::Time,
    view::Header,
};
use sqlx::PgConnection;
use uuid::Uuid;

use super::{Write, store_writes};
use crate::{NO_SERVICE, Result, Runner, Stored};

/// The posts of one write, or of a batch of them, in the form that they are stored in.
#[derive(Default)]
pub(crate) struct Posts {
    /// Each with its root, its step and its number.
    branches: Vec<(Write, Uuid, i32, i32)>,
    mail: Vec<(Uuid, String)>,
    result: Option<String>,
    gathers: Vec<i32>,
    halts: BTreeMap<Uuid, bool>,
    taken: Vec<i64>,
}

/// The body is that of [`model::machine::Mail::Results`].
const GATHER: &str = r#"
    insert into branch_mail (workflow_id, body)
    select id, format('{"results":{"step":%s,"results":%s}}', step, (
        select case when sum(octet_length(result)) > $3 then 'null'
                    else '[' || coalesce(string_agg(format('[%s,%s]', number, result), ','), '') || ']' end
        from branches b where (b.parent_id, b.step) = (asked.id, asked.step) and result is not null))
    from unnest($1::uuid[], $2::int4[]) as asked(id, step)"#;

/// Letters are numbered in the order of their sending. A mark that one write lifts and another sets stays set.
const STORE: &str = "
    with begun as (insert into branches select * from unnest($1::uuid[], $2::uuid[], $3::uuid[], $4::int4[], $5::int4[])),
    taken as (delete from branch_mail where id = any($6)),
    lifted as (delete from halts where workflow_id = any($7) and workflow_id <> all($8)),
    halted as (insert into halts select unnest($8::uuid[]) order by 1 on conflict do nothing),
    left_behind as (update branches b set result = u.result from unnest($9::uuid[], $10::text[]) as u(id, result) where b.id = u.id)
    insert into branch_mail (workflow_id, body)
    select id, body from unnest($11::uuid[], $12::text[]) with ordinality as letters(id, body, place) order by place";

impl Posts {
    pub fn of(before: &Stored, decision: &Decision, now: Time, events: Option<&str>) -> Result<Self> {
        let (parent, mut posts) = (&decision.workflow, Self::default());
        for post in &decision.posts {
            match post {
                Post::Begin { step, numbers } => {
                    for (first, &number) in parent.begin_branches(*step, numbers, now).iter().zip(numbers) {
                        let write = first_write(before, first, now, events)?;
                        posts.branches.push((write, parent.root().0, *step as i32, number as i32));
                    }
                }
                Post::Send { to, mail } => posts.mail.push((to.0, serde_json::to_string(mail)?)),
                Post::Leave(result) => posts.result = Some(result.as_str().to_owned()),
                Post::Gather { step } => posts.gathers.push(*step as i32),
                Post::Halt { id, is_halted } => drop(posts.halts.insert(id.0, *is_halted)),
                Post::Taken(letter) => posts.taken.push(*letter),
            }
        }
        Ok(posts)
    }

    /// Roughly what they add to a statement.
    pub fn bytes(&self) -> usize {
        let branches: usize = self.branches.iter().map(|(write, ..)| write.bytes()).sum();
        branches
            + self.mail.iter().map(|(_, body)| body.len()).sum::<usize>()
            + self.result.as_ref().map_or(0, String::len)
    }
}

fn first_write(parent: &Stored, first: &Decision, now: Time, events: Option<&str>) -> Result<Write> {
    let header = Header { started_at: now, ..Header::clone(&parent.header) };
    let (workflow, header) = (first.workflow.clone(), Arc::new(header));
    let (fields, trace, traceparent) = (parent.fields.clone(), parent.trace.clone(), parent.traceparent.clone());
    let (owner, is_wanted, late_at, recent) = Default::default();
    let runner = parent.runner;
    let stored =
        Stored { workflow, header, runner, fields, trace, traceparent, fence: 0, owner, is_wanted, late_at, recent };
    let mut write = Write::of_decision(&stored, first, now, events)?;
    if runner == Runner::Hosted {
        // The waker hands it to Temporal.
        (write.wake_at, write.service) = (Some(now), Some(NO_SERVICE.to_owned()));
    }
    Ok(write)
}

/// Stores the posts of the writes that won, each with its workflow.
pub(super) async fn store_posts(connection: &mut PgConnection, all: Vec<(Uuid, &Posts)>) -> Result<()> {
    if all.is_empty() {
        return Ok(());
    }
    let branches = || all.iter().flat_map(|(parent, posts)| posts.branches.iter().map(move |branch| (*parent, branch)));
    let rows = branches().map(|(parent, (write, root, step, number))| (write.id, parent, *root, *step, *number));
    let (ids, parents, roots, steps, numbers): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) = rows.collect();
    let taken: Vec<i64> = all.iter().flat_map(|(_, posts)| &posts.taken).copied().collect();
    let halts = |wanted: bool| -> Vec<Uuid> {
        all.iter().flat_map(|(_, posts)| &posts.halts).filter(|(_, it)| **it == wanted).map(|(id, _)| *id).collect()
    };
    let (leavers, results): (Vec<_>, Vec<_>) =
        all.iter().filter_map(|(id, posts)| Some((*id, posts.result.as_deref()?))).unzip();
    let (addressees, bodies): (Vec<_>, Vec<_>) =
        all.iter().flat_map(|(_, posts)| &posts.mail).map(|(to, body)| (*to, body.as_str())).unzip();
    // Planned each time, since a plan that was made for empty tables would scan them when they are full.
    let store = sqlx::query(STORE).persistent(false).bind(ids).bind(parents).bind(roots).bind(steps).bind(numbers);
    let store = store.bind(taken).bind(halts(false)).bind(halts(true)).bind(leavers).bind(results);
    store.bind(addressees).bind(bodies).execute(&mut *connection).await?;

    let writes: Vec<&Write> = branches().map(|(_, (write, ..))| write).collect();
    if !writes.is_empty() {
        Box::pin(store_writes(connection, &writes)).await?;
    }
    let (askers, steps): (Vec<_>, Vec<_>) =
        all.iter().flat_map(|(id, posts)| posts.gathers.iter().map(|step| (*id, *step))).unzip();
    if !askers.is_empty() {
        let gather = sqlx::query(GATHER).persistent(false).bind(askers).bind(steps).bind(limits::PAYLOAD_BYTES as i64);
        gather.execute(connection).await?;
    }
    Ok(())
}
