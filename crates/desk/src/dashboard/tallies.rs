//! Counts of workflows and cases that are kept as they change, so that a figure need not read the history.

use std::{cmp::Reverse, collections::BTreeMap};

use model::{
    time::Time,
    view::{Durations, FlowFigures},
};
use store::Result;

use super::{Figures, figures::OpenCases};
use crate::amounts::Sum;

/// The sums over a period.
pub(super) struct Tallies(Vec<Tally>);

#[derive(sqlx::FromRow)]
struct Tally {
    source: String,
    name: String,
    outcome: String,
    detail: String,
    count: i64,
    amount: Option<String>,
}

impl Figures {
    /// A condition that [`Self::sum_tallies`] has work.
    pub const HAS_LOOSE_TALLIES: &str = "(select min(at) from tallies where not is_summed) is not null";

    /// Adds the loose counts into those of each five minutes and each day.
    pub async fn sum_tallies(&self) -> Result<()> {
        let sum = sqlx::query(
            "with loose as (
                 delete from tallies where not is_summed and (select pg_try_advisory_xact_lock(hashtext('sagadesk.tallies')))
                 returning *),
             days as (
                 insert into daily_tallies as d (at, source, name, outcome, detail, count, amount)
                 select date_bin('1 day', at, 'epoch'), source, name, outcome, detail, sum(count), sum(amount) from loose group by 1, 2, 3, 4, 5
                 on conflict (at, source, name, outcome, detail) do update set count = d.count + excluded.count, amount = d.amount + excluded.amount)
             insert into tallies as t (at, source, name, outcome, detail, count, amount, is_summed)
             select at, source, name, outcome, detail, sum(count), sum(amount), true from loose group by 1, 2, 3, 4, 5
             on conflict (at, source, name, outcome, detail) where is_summed
             do update set count = t.count + excluded.count, amount = t.amount + excluded.amount",
        );
        Ok(sum.execute(&self.pool).await.map(drop)?)
    }

    /// Whole UTC days are read as days, and the hours before and after them five minutes at a time.
    pub(super) async fn tallies(&self, since: Time, until: Time) -> Result<Tallies> {
        let query = sqlx::query_as(
            "with days as (
                 select least(date_bin('1 day', $1::timestamptz + interval '86399 seconds', 'epoch'), $2) as first,
                        date_bin('1 day', $2, 'epoch') as past)
             select source, name, outcome, detail, sum(count)::int8 as count, sum(amount)::text as amount from (
                 select source, name, outcome, detail, count, amount from daily_tallies, days where at >= first and at < past
                 union all select source, name, outcome, detail, count, amount from tallies, days where is_summed and at >= $1 and at < first
                 union all select source, name, outcome, detail, count, amount from tallies, days where is_summed and at >= greatest(first, past) and at < $2
                 union all select source, name, outcome, detail, count, amount from tallies where not is_summed and at >= $1 and at < $2) as parts
             group by 1, 2, 3, 4 having sum(count) <> 0",
        );
        Ok(Tallies(query.persistent(false).bind(since).bind(until).fetch_all(&self.pool).await?))
    }
}

impl Tallies {
    /// The names under which cases had this outcome, each with how many.
    pub fn of_cases(&self, outcome: &str) -> Vec<(&str, i64)> {
        let wanted = self.0.iter().filter(|tally| tally.source.is_empty() && tally.outcome == outcome);
        wanted.map(|tally| (tally.name.as_str(), tally.count)).collect()
    }

    /// The compensations, each sum with the id of its cause.
    pub fn compensations(&self) -> Vec<(&str, Sum)> {
        let wanted = self.0.iter().filter(|it| it.source.is_empty() && matches!(&*it.outcome, "refused" | "undone"));
        wanted.map(|it| (it.name.as_str(), Sum::of_tally(&it.detail, it.amount.clone(), it.count))).collect()
    }

    /// The `detail` of a tally of completed workflows is the round time that they completed within.
    fn durations(&self, flow: &str, source: &str) -> Option<Durations> {
        let own = self.0.iter().filter(|it| it.name == flow && it.source == source && it.count > 0);
        let limits: BTreeMap<i64, i64> = own.filter_map(|it| Some((it.detail.parse().ok()?, it.count))).collect();
        let all: i64 = limits.values().sum();
        let within = |tenths: i64| {
            let mut so_far = 0;
            limits.iter().find_map(|(limit, count)| {
                so_far += count;
                (so_far * 10 >= all * tenths).then_some(*limit)
            })
        };
        Some(Durations { half_within_ms: within(5)?, nine_tenths_within_ms: within(9)? })
    }

    /// The busiest first.
    pub fn flows(&self, open: &[OpenCases]) -> Vec<FlowFigures> {
        let ran =
            self.0.iter().filter(|it| !it.source.is_empty()).map(|it| (&it.name, &it.source, &*it.outcome, it.count));
        let late = open
            .iter()
            .filter_map(|it| Some((it.sum.flow.as_ref()?, it.workflow_source.as_ref()?, "late", it.sum.count)));
        let mut counts = BTreeMap::<_, BTreeMap<&str, i64>>::new();
        for (flow, source, outcome, count) in ran.chain(late) {
            *counts.entry((flow, source)).or_default().entry(outcome).or_default() += count;
        }
        let figures = counts.into_iter().map(|((flow, source), counts)| {
            let [started, completed, compensated, resolved, late] =
                ["started", "completed", "compensated", "resolved", "late"]
                    .map(|it| counts.get(it).copied().unwrap_or(0));
            FlowFigures {
                flow: flow.clone(),
                source: source.clone(),
                started,
                completed,
                compensated,
                resolved,
                late,
                took: self.durations(flow, source),
            }
        });
        let mut figures: Vec<FlowFigures> = figures.collect();
        figures.sort_by_key(|flow| Reverse(flow.started));
        figures
    }
}
