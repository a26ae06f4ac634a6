//! The dashboard.

use std::{cmp::Reverse, collections::BTreeMap};

use model::{
    access::{Caller, Right},
    problem::Problem,
    time::Time,
    view::{Bucket, CaseEvent, CauseCount, Dashboard, DashboardFilter, Held, Period, Spread},
};
use sqlx::AssertSqlSafe;
use store::Result;

use super::{Figures, tallies::Tallies};
use crate::amounts::Sum;

const CAUSES: usize = 6;

/// Those with one owner, team, flow and currency.
#[derive(sqlx::FromRow)]
pub(super) struct OpenCases {
    owner: Option<String>,
    team: Option<String>,
    #[sqlx(flatten)]
    pub sum: Sum,
    pub workflow_source: Option<String>,
    level: i32,
    oldest: Time,
}

/// In order of name.
fn held_by(open: &[OpenCases], name_of: impl Fn(&OpenCases) -> &Option<String>) -> Vec<Held> {
    let mut held = BTreeMap::new();
    for cases in open {
        let name = name_of(cases);
        let sum =
            held.entry(name).or_insert_with(|| Held { name: name.clone(), level: 0, cases: 0, oldest: cases.oldest });
        (sum.level, sum.cases, sum.oldest) =
            (sum.level.max(cases.level), sum.cases + cases.sum.count, sum.oldest.min(cases.oldest));
    }
    held.into_values().collect()
}

/// The band that holds the case of this rank, from 1, and how far through the band it is.
fn place_of(bands: &BTreeMap<i32, i64>, mut rank: i64) -> Option<(i32, f64)> {
    bands.iter().find_map(|(&band, &cases)| {
        rank -= cases;
        (rank <= 0).then(|| (band, ((rank + cases) as f64 - 0.5) / cases as f64))
    })
}

impl Figures {
    /// The dashboard of one period.
    pub async fn figures(&self, caller: &Caller, filter: &DashboardFilter) -> Result<Dashboard> {
        caller.require(Right::Read)?;
        let zone = self.calendar.checked_zone(filter.zone.as_deref()).await?;
        let (period, edges) = match (filter.from, filter.to) {
            (None, None) => {
                let period = filter.period.unwrap_or_default();
                (Some(period), self.calendar.edges(period, zone, filter.until.unwrap_or(self.clock.now())).await?)
            }
            (Some(from), Some(to)) if filter.period.is_none() && filter.until.is_none() => {
                (None, self.calendar.edges_of_days(from, to, zone).await?)
            }
            _ => return Err(Problem::invalid("Send `from` and `to` together, and without `period` or `until`.").into()),
        };
        let (since, until) = (edges[0], edges[edges.len() - 1]);
        let before = sqlx::query_scalar("select count(*) from cases where opened_at >= $1 and opened_at < $2");
        let before = before.bind(since - (until - since)).bind(until.min(self.clock.now()) - (until - since));
        let tallied = async {
            let tallies = self.tallies(since, until).await?;
            let time_until = |event| self.time_until(event, &tallies, since, until);
            let to_take = time_until(CaseEvent::Taken).await?;
            let to_resolve = time_until(CaseEvent::Closed).await?;
            Ok((to_take, to_resolve, self.top_causes(&tallies, since, until).await?, tallies))
        };
        let (opened_before, buckets, held, (time_to_take, time_to_resolve, causes, tallies)) = tokio::try_join!(
            async { Ok(before.fetch_one(&self.pool).await?) },
            self.buckets(&edges),
            self.open_cases(),
            tallied
        )?;
        let (at_stake, approvals, (losses, compensated, lost)) =
            tokio::try_join!(self.at_stake(&held), self.waiting_approvals(), self.losses(&tallies))?;
        let flows = tallies.flows(&held);
        let mut teams = held_by(&held, |it| &it.team);
        let mut owners = held_by(&held, |it| &it.owner);
        teams.sort_by_key(|it| (Reverse(it.level), Reverse(it.cases), it.name.is_none()));
        owners.sort_by_key(|it| (Reverse(it.cases), it.name.is_none()));
        let zone = zone.to_owned();
        Ok(Dashboard {
            to_approve: sqlx::query_scalar("select count(*) from open_approvals").fetch_one(&self.pool).await?,
            approvals,
            at_stake,
            losses,
            compensated,
            lost,
            opened_before,
            teams,
            owners,
            time_to_take,
            time_to_resolve,
            causes,
            flows,
            zone,
            period,
            since,
            until,
            buckets,
        })
    }

    /// The period to show first, so that its chart has cases in it if there are any.
    pub async fn first_period(&self, caller: &Caller) -> Result<Period> {
        caller.require(Right::Read)?;
        let query = sqlx::query_as("select min(opened_at), max(opened_at) from cases");
        let (first, last): (Option<Time>, Option<Time>) = query.fetch_one(&self.pool).await?;
        let reaching = |at: Option<Time>| at.map(|at| Period::reaching(self.clock.now() - at));
        Ok(match (reaching(first), reaching(last)) {
            (Some(Period::Hour), _) => Period::Hour,
            (_, Some(longer @ (Period::Week | Period::Month))) => longer,
            _ => Period::Day,
        })
    }

    async fn buckets(&self, edges: &[Time]) -> Result<Vec<Bucket>> {
        let query = sqlx::query_as(
            "select since, until, (select count(*) from cases where opened_at >= since and opened_at < until),
                                  (select count(*) from cases where closed_at >= since and closed_at < until)
             from unnest($1::timestamptz[], $1[2:]) as edges(since, until) where until is not null order by since",
        );
        let rows = query.bind(edges).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(since, until, opened, closed)| Bucket { since, until, opened, closed }).collect())
    }

    async fn open_cases(&self) -> Result<Vec<OpenCases>> {
        let query = sqlx::query_as(
            "select owner, team, flow, workflow_source, currency, sum(amount)::text as amount, max(level) as level, count(*), min(opened_at) as oldest
             from cases where closed_at is null group by 1, 2, 3, 4, 5",
        );
        Ok(query.fetch_all(&self.pool).await?)
    }

    async fn time_until(
        &self,
        event: CaseEvent,
        tallies: &Tallies,
        since: Time,
        until: Time,
    ) -> Result<Option<Spread>> {
        let bands =
            tallies.of_cases(event.into()).into_iter().filter_map(|(band, cases)| Some((band.parse().ok()?, cases)));
        let bands: BTreeMap<i32, i64> = bands.collect();
        let cases: i64 = bands.values().sum();
        let mut seconds = Vec::new();
        for tenths in [5, 9] {
            let Some((band, share)) = place_of(&bands, (cases * tenths + 9) / 10) else { return Ok(None) };
            let query = sqlx::query_scalar(AssertSqlSafe(format!(
                "select percentile_disc($4) within group (order by date_part('epoch', {event}_at - opened_at))
                 from cases where band_of({event}_at - opened_at) = $3 and {event}_at >= $1 and {event}_at < $2"
            )));
            let found: Option<f64> = query.bind(since).bind(until).bind(band).bind(share).fetch_one(&self.pool).await?;
            seconds.push(found.unwrap_or_default());
        }
        Ok(Some(Spread { cases, median_seconds: seconds[0], p90_seconds: seconds[1] }))
    }

    async fn top_causes(&self, tallies: &Tallies, since: Time, until: Time) -> Result<Vec<CauseCount>> {
        let mut causes = tallies.of_cases("opened");
        causes.sort_by_key(|&(id, cases)| (Reverse(cases), id));
        let (ids, counts): (Vec<&str>, Vec<i64>) = causes.into_iter().take(CAUSES).unzip();
        let query = sqlx::query_as(
            "select name, count, latest.id from unnest($3::text[], $4::int8[]) with ordinality as top(name, count, place),
             lateral (select id from cases where cause_id = name and opened_at >= $1 and opened_at < $2
                      order by opened_at desc limit 1) as latest
             order by place",
        );
        let top: Vec<(String, i64, i64)> =
            query.bind(since).bind(until).bind(ids).bind(counts).fetch_all(&self.pool).await?;
        let latest = self.past_cases(&top.iter().map(|(.., id)| *id).collect::<Vec<_>>()).await?;
        let count = |(id, cases, case): (String, i64, i64)| {
            let case = latest.iter().find(|latest| latest.id == case)?;
            Some(CauseCount { id, cause: case.cause.clone(), step_title: case.step_title.clone(), cases })
        };
        Ok(top.into_iter().filter_map(count).collect())
    }
}
