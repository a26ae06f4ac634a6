//! The queue as one table of causes, each with its sums and its most urgent rows.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use model::{
    access::{Caller, Right},
    money::Totals,
    time::Time,
    view::{CaseFilter, CauseGroup, Queue, QueueRow, Recovery},
};
use store::Result;

use super::{
    Cases,
    load::fit,
    queue::{PAGE, PASSES, filtered},
};
use crate::{ReadCache, amounts::Sum};

/// Groups are shown until they have this many rows between them.
const ROWS: usize = 250;
const ROWS_PER_GROUP: usize = 5;

/// Each service that failed a call lately, with the calls that it has answered well since.
const RECOVERIES: &str = "
    select service, min(at), sum(succeeded)::int8 from call_counts
    join (select service, max(at) as failed_at from call_counts where service = any($1) and failed > 0 group by 1) as f using (service)
    where at > failed_at and succeeded > 0 group by 1";

/// The queue before it is fitted to a person, so that consoles can share it.
#[derive(Clone)]
struct Board {
    queue: Queue,
    /// How many cases each owner has that are not snoozed.
    owned: HashMap<String, i64>,
}

/// The rows with one cause, flow, currency, owner and team.
#[derive(sqlx::FromRow)]
struct Slice {
    cause_id: String,
    #[sqlx(flatten)]
    sum: Sum,
    owner: Option<String>,
    team: Option<String>,
    level: i32,
    due_at: Time,
    waits_for_person: bool,
    is_late: bool,
}

/// The slices of one cause, added up.
#[derive(Default)]
struct Group {
    count: i64,
    at_stake: Totals,
    owners: BTreeSet<String>,
    /// When the first of its rows was or will be late.
    due_at: Option<Time>,
    oldest: Option<Time>,
    waits_for_person: bool,
}

impl Cases {
    /// Groups that only a person can move come first; then the oldest. One cause alone is shown with more of its rows.
    pub async fn queue(&self, caller: &Caller, filter: &CaseFilter) -> Result<Queue> {
        caller.require(Right::Read)?;
        Ok(self.board(filter).await?.for_caller(caller))
    }

    /// The same, but from a read that other consoles may have made just now.
    pub async fn shared_queue(&self, caller: &Caller, filter: &CaseFilter, cache: &ReadCache) -> Result<Queue> {
        Ok(cache.get(caller, format!("{filter:?}"), self.board(filter)).await?.for_caller(caller))
    }

    async fn board(&self, filter: &CaseFilter) -> Result<Board> {
        let held = sqlx::query_as::<_, (Option<String>, bool, i64)>(
            "select owner, is_snoozed, count(*) from queued_cases group by 1, 2",
        );
        let others =
            sqlx::query_as("select (select count(*) from queued_failures), (select count(*) from open_approvals)");
        let counts = async { Ok(tokio::try_join!(held.fetch_all(&self.pool), others.fetch_one(&self.pool))?) };
        let (queue, (held, (not_yet_late, to_approve))) = tokio::try_join!(Box::pin(self.matching(filter)), counts)?;
        let (mut queue, mut owned) = (Queue { not_yet_late, to_approve, ..queue }, HashMap::new());
        for (owner, is_snoozed, count) in held {
            queue.open_cases += count;
            match (owner, is_snoozed) {
                (_, true) => queue.snoozed += count,
                (None, _) => queue.nobodys = count,
                (Some(owner), _) => owned.extend([(owner, count)]),
            }
        }
        Ok(Board { queue, owned })
    }

    /// The part of the queue that depends on the filter.
    async fn matching(&self, filter: &CaseFilter) -> Result<Queue> {
        let slices_of = |view: &str, is_late: bool| {
            format!(
                "select cause_id, flow, currency, owner, team, count(*), sum(amount)::text as amount, max(level) as level,
                        min(due_at) as due_at, bool_or(waits_for_person) as waits_for_person, {is_late} as is_late
                 from {view} where {PASSES} group by 1, 2, 3, 4, 5"
            )
        };
        let sql = [slices_of("queued_cases", true), slices_of("queued_failures", false)].join(" union all ");
        let slices: Vec<Slice> = filtered(sql, filter).fetch_all(&self.pool).await?;
        let mut groups: BTreeMap<&str, Group> = BTreeMap::new();
        for slice in &slices {
            let group = groups.entry(&slice.cause_id).or_default();
            group.add(slice);
            self.amounts.add(&mut group.at_stake, &slice.sum).await?;
        }
        let mut queue = Queue { causes: groups.len() as i64, highest: highest_team(&slices), ..Queue::default() };
        for group in groups.values() {
            queue.matching += group.count;
            queue.at_stake.merge(&group.at_stake);
        }
        let mut groups: Vec<(&str, Group)> = groups.into_iter().collect();
        groups.sort_by_key(|(_, group)| (Reverse(group.waits_for_person), group.due_at));
        let each = if filter.cause.is_some() { PAGE } else { ROWS_PER_GROUP };
        let mut rows = 0;
        groups.retain(|(_, group)| {
            rows += each.min(group.count as usize);
            rows <= ROWS
        });
        queue.groups = Box::pin(self.filled(filter, groups, each)).await?;
        Ok(queue)
    }

    /// Gives each group its rows, and what is remembered of its cause.
    async fn filled(&self, filter: &CaseFilter, groups: Vec<(&str, Group)>, each: usize) -> Result<Vec<CauseGroup>> {
        let ids: Vec<&str> = groups.iter().map(|(id, _)| *id).collect();
        let (rows, mut described) = tokio::try_join!(self.first_rows(filter, &ids, each), self.causes.describe(&ids))?;
        let services: Vec<&str> = described.values().flat_map(|it| &it.cause).map(|cause| &*cause.service).collect();
        let recoveries: Vec<(String, Time, i64)> =
            sqlx::query_as(RECOVERIES).bind(services).fetch_all(&self.pool).await?;
        let mut groups: HashMap<&str, Group> = groups.into_iter().collect();
        let fill = |rows: &[QueueRow]| {
            let id = rows[0].cause_id.clone();
            let (group, known) = (groups.remove(id.as_str())?, described.remove(&id)?);
            let first = rows[0].workflow.as_ref().filter(|workflow| workflow.cause.is_some());
            let cause = first.and_then(|workflow| workflow.cause.clone());
            let failing = cause.as_ref().filter(|cause| !cause.refused && cause.stop.is_none());
            let recovery =
                recoveries.iter().find(|(service, ..)| failing.is_some_and(|cause| cause.service == *service));
            Some(CauseGroup {
                novelty: self.causes.novelty(&known, true),
                last_time: known.history.as_ref().and_then(|history| history.last_time()).cloned(),
                recovery: recovery.map(|&(_, since, calls)| Recovery { since, calls }),
                step_title: known.step_title.or_else(|| first?.step_title.clone()),
                runbook: known.runbook,
                count: group.count,
                at_stake: group.at_stake,
                oldest: group.oldest,
                owners: group.owners.into_iter().collect(),
                rows: rows.to_vec(),
                id,
                cause,
            })
        };
        Ok(rows.chunk_by(|a, b| a.cause_id == b.cause_id).filter_map(fill).collect())
    }
}

/// The team at the highest level that any case has reached, and how many cases it has.
fn highest_team(slices: &[Slice]) -> Option<(String, i64)> {
    let team =
        slices.iter().filter(|slice| slice.team.is_some()).max_by_key(|slice| (slice.level, &slice.team))?.team.clone();
    let cases = slices.iter().filter(|slice| slice.team == team).map(|slice| slice.sum.count).sum();
    Some((team?, cases))
}

impl Group {
    fn add(&mut self, slice: &Slice) {
        let earliest = |known: Option<Time>| Some(known.map_or(slice.due_at, |known| known.min(slice.due_at)));
        self.count += slice.sum.count;
        self.owners.extend(slice.owner.clone());
        self.waits_for_person |= slice.waits_for_person;
        self.due_at = earliest(self.due_at);
        if slice.is_late {
            self.oldest = earliest(self.oldest);
        }
    }
}

impl Board {
    fn for_caller(mut self, caller: &Caller) -> Queue {
        let rows = self.queue.groups.iter_mut().flat_map(|group| &mut group.rows);
        rows.flat_map(|row| &mut row.case).for_each(|case| fit(case, caller));
        Queue { mine: self.owned.remove(&caller.name).unwrap_or(0), ..self.queue }
    }
}
