//! Counts of workflows and cases that are kept as they change, so that a figure need not read the history.

use std::{cmp::Reverse, collections::BTreeMap};

use model::{time::Time, view::FlowFigures};
use store::Result;

use super::{Figures, figures::OpenCases};

/// The sums over a period.
pub(super) struct Tallies(Vec<Tally>);

#[derive(sqlx::FromRow)]
struct Tally {
    source: String,
    name: String,
    outcome: String,
    count: i64,
}

impl Figures {
    /// Adds the loose counts into those of each five minutes and each day.
    pub async fn sum_tallies(&self) -> Result<()> {
        let sum = sqlx::query(
            "with loose as (
                 delete from tallies where not is_summed and (select pg_try_advisory_xact_lock(hashtext('sagadesk.tallies')))
                 returning *),
             days as (
                 insert into daily_tallies as d
                 select date_bin('1 day', at, 'epoch'), source, name, outcome, sum(count) from loose group by 1, 2, 3, 4
                 on conflict (at, source, name, outcome) do update set count = d.count + excluded.count)
             insert into tallies as t select at, source, name, outcome, sum(count), true from loose group by 1, 2, 3, 4
             on conflict (at, source, name, outcome) where is_summed do update set count = t.count + excluded.count",
        );
        Ok(sum.execute(&self.pool).await.map(drop)?)
    }

    /// Whole UTC days are read as days, and the hours before and after them five minutes at a time.
    pub(super) async fn tallies(&self, since: Time, until: Time) -> Result<Tallies> {
        let query = sqlx::query_as(
            "with days as (
                 select least(date_bin('1 day', $1::timestamptz + interval '86399 seconds', 'epoch'), $2) as first,
                        date_bin('1 day', $2, 'epoch') as past)
             select source, name, outcome, sum(count)::int8 as count from (
                 select source, name, outcome, count from daily_tallies, days where at >= first and at < past
                 union all select source, name, outcome, count from tallies, days where is_summed and at >= $1 and at < first
                 union all select source, name, outcome, count from tallies, days where is_summed and at >= greatest(first, past) and at < $2
                 union all select source, name, outcome, count from tallies where not is_summed and at >= $1 and at < $2) as parts
             group by 1, 2, 3 having sum(count) <> 0",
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

    /// The busiest first.
    pub fn flows(&self, open: &[OpenCases]) -> Vec<FlowFigures> {
        let ran =
            self.0.iter().filter(|it| !it.source.is_empty()).map(|it| (&it.name, &it.source, &*it.outcome, it.count));
        let late =
            open.iter().filter_map(|it| Some((it.flow.as_ref()?, it.workflow_source.as_ref()?, "late", it.count)));
        let mut counts = BTreeMap::<_, BTreeMap<&str, i64>>::new();
        for (flow, source, outcome, count) in ran.chain(late) {
            *counts.entry((flow, source)).or_default().entry(outcome).or_default() += count;
        }
        let figures = counts.into_iter().map(|((flow, source), counts)| {
            let [started, completed, compensated, resolved, late] =
                ["started", "completed", "compensated", "resolved", "late"]
                    .map(|it| counts.get(it).copied().unwrap_or(0));
            FlowFigures { flow: flow.clone(), source: source.clone(), started, completed, compensated, resolved, late }
        });
        let mut figures: Vec<FlowFigures> = figures.collect();
        figures.sort_by_key(|flow| Reverse(flow.started));
        figures
    }
}
