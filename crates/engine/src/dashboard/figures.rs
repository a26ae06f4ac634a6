//! The dashboard.

use std::{cmp::Reverse, collections::BTreeMap};

use model::{
    access::{Caller, Right},
    time::Time,
    view::{Bucket, CaseEvent, CauseCount, Dashboard, DashboardFilter, Held, Period, Spread},
};
use sqlx::AssertSqlSafe;

use crate::{Engine, Result};

const CAUSES: i64 = 6;

/// Those with one owner, team and flow.
#[derive(sqlx::FromRow)]
pub(super) struct OpenCases {
    owner: Option<String>,
    team: Option<String>,
    pub flow: Option<String>,
    pub workflow_source: Option<String>,
    level: i32,
    pub count: i64,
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
            (sum.level.max(cases.level), sum.cases + cases.count, sum.oldest.min(cases.oldest));
    }
    held.into_values().collect()
}

impl Engine {
    pub async fn dashboard(&self, caller: &Caller, filter: &DashboardFilter) -> Result<Dashboard> {
        caller.require(Right::Read)?;
        let (period, zone) = (filter.period.unwrap_or_default(), self.checked_zone(filter.zone.as_deref()).await?);
        let buckets = self.buckets(period, zone, filter.until.unwrap_or(self.now())).await?;
        let (since, until) = (buckets[0].since, buckets[buckets.len() - 1].until);
        let before = sqlx::query_scalar("select count(*) from cases where opened_at >= $1 and opened_at < $2");
        let before = before.bind(since - (until - since)).bind(until.min(self.now()) - (until - since));
        let open = async {
            let held = self.open_cases().await?;
            Ok((self.flow_figures(since, until, &held).await?, held))
        };
        let (opened_before, (flows, held), time_to_take, time_to_resolve, causes) = tokio::try_join!(
            async { Ok(before.fetch_one(&self.pool).await?) },
            open,
            self.time_until(CaseEvent::Taken, since, until),
            self.time_until(CaseEvent::Closed, since, until),
            self.top_causes(since, until),
        )?;
        let (mut teams, mut owners) = (held_by(&held, |it| &it.team), held_by(&held, |it| &it.owner));
        teams.sort_by_key(|it| (Reverse(it.level), Reverse(it.cases), it.name.is_none()));
        owners.sort_by_key(|it| (Reverse(it.cases), it.name.is_none()));
        let zone = zone.to_owned();
        Ok(Dashboard {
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

    /// A day runs from midnight to midnight in the zone, so one may have 23 or 25 hours.
    async fn buckets(&self, period: Period, zone: &str, last: Time) -> Result<Vec<Bucket>> {
        let day = "(date_trunc('day', $1 at time zone $2) + n * interval '1 day') at time zone $2";
        let (count, edge) = match period {
            Period::Hour => (12, "date_bin('5 minutes', $1, 'epoch') + n * interval '5 minutes'"),
            Period::Day => (24, "date_trunc('hour', $1, $2) + n * interval '1 hour'"),
            Period::Week => (7, day),
            Period::Month => (30, day),
        };
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "select since, until, (select count(*) from cases where opened_at >= since and opened_at < until),
                                  (select count(*) from cases where closed_at >= since and closed_at < until)
             from (select {edge} as since, lead({edge}) over (order by n) as until from generate_series(1 - {count}, 1) as n) edges
             where until is not null order by since"
        )));
        let rows = query.bind(last).bind(zone).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(since, until, opened, closed)| Bucket { since, until, opened, closed }).collect())
    }

    async fn open_cases(&self) -> Result<Vec<OpenCases>> {
        let query = sqlx::query_as(
            "select owner, team, flow, workflow_source, max(level) as level, count(*), min(opened_at) as oldest
             from cases where closed_at is null group by 1, 2, 3, 4",
        );
        Ok(query.fetch_all(&self.pool).await?)
    }

    async fn time_until(&self, event: CaseEvent, since: Time, until: Time) -> Result<Option<Spread>> {
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "select count(*), percentile_disc(array[0.5, 0.9]) within group (order by date_part('epoch', {event}_at - opened_at))
             from cases where {event}_at >= $1 and {event}_at < $2"
        )));
        let (cases, seconds): (i64, Option<[f64; 2]>) = query.bind(since).bind(until).fetch_one(&self.pool).await?;
        Ok(seconds.map(|[median_seconds, p90_seconds]| Spread { cases, median_seconds, p90_seconds }))
    }

    async fn top_causes(&self, since: Time, until: Time) -> Result<Vec<CauseCount>> {
        let query = sqlx::query_as(
            "select cause_id, count(*), max(id) from cases where opened_at >= $1 and opened_at < $2
             group by 1 order by 2 desc, 1 limit $3",
        );
        let top: Vec<(String, i64, i64)> = query.bind(since).bind(until).bind(CAUSES).fetch_all(&self.pool).await?;
        let latest = self.past_cases(&top.iter().map(|(.., id)| *id).collect::<Vec<_>>()).await?;
        let count = |(id, cases, case): (String, i64, i64)| {
            let case = latest.iter().find(|latest| latest.id == case)?;
            Some(CauseCount { id, cause: case.cause.clone(), step_title: case.step_title.clone(), cases })
        };
        Ok(top.into_iter().filter_map(count).collect())
    }
}
