//! The list of causes, and one cause with its chart.

use chrono::SecondsFormat;
use model::{
    access::{Caller, Right},
    money::Totals,
    problem::Problem,
    text::storable,
    time::Time,
    view::{CauseBucket, CauseDetail, CauseFilter, CauseSummary, CausesFilter, Page, Period},
};
use store::Result;

use super::{Causes, Described, rules::rules_of_cause};
use crate::amounts::Sum;

const PAGE: usize = 50;

const QUEUED: &str = "
    select cause_id, flow, currency, sum(amount)::text as amount, count(*) from queued_cases where cause_id = any($1) group by 1, 2, 3
    union all
    select cause_id, flow, currency, sum(amount)::text, count(*) from queued_failures where cause_id = any($1) group by 1, 2, 3";

const LOST: &str = "
    select name, detail, sum(amount)::text, sum(count)::int8 from (
        select name, detail, amount, count from daily_tallies where source = '' and outcome in ('refused', 'undone') and name = any($1)
        union all
        select name, detail, amount, count from tallies where not is_summed and source = '' and outcome in ('refused', 'undone') and name = any($1)) as parts
    group by 1, 2 having sum(count) <> 0";

const BUCKETS: &str = "
    select since, until, coalesce(sum(count) filter (where outcome = 'opened'), 0)::int8,
                         coalesce(sum(count) filter (where outcome in ('refused', 'undone')), 0)::int8
    from unnest($2::timestamptz[], $2[2:]) as edges(since, until)
    left join lateral (select outcome, count from tallies where source = '' and name = $1 and at >= since and at < until offset 0) as t on true
    where until is not null group by 1, 2 order by 1";

#[derive(sqlx::FromRow)]
struct Queued {
    cause_id: String,
    #[sqlx(flatten)]
    sum: Sum,
}

impl Causes {
    /// A page of the causes that have opened a case or compensated a workflow, the latest seen first.
    pub async fn list(&self, caller: &Caller, filter: &CausesFilter) -> Result<Page<CauseSummary>> {
        caller.require(Right::Read)?;
        let (before, id) = filter.after.as_deref().map(read_cursor).transpose()?.unzip();
        let query = sqlx::query_as(
            "select last_seen_at, id from causes where (last_seen_at, id) < (coalesce($1::timestamptz, 'infinity'), coalesce($2, ''))
             order by last_seen_at desc, id desc limit $3",
        );
        let rows: Vec<(Time, String)> = query.bind(before).bind(id).bind(PAGE as i64 + 1).fetch_all(&self.pool).await?;
        let cursor = |(at, id): &(Time, String)| format!("{}_{id}", at.to_rfc3339_opts(SecondsFormat::Micros, true));
        let Page { items, next, is_cut } = Page::cut(rows, PAGE, cursor);
        let ids: Vec<&str> = items.iter().map(|(_, id)| id.as_str()).collect();
        Ok(Page { items: self.summaries(&ids).await?, next, is_cut })
    }

    /// One cause, with its chart and its notes.
    pub async fn show(&self, caller: &Caller, id: &str, filter: &CauseFilter) -> Result<CauseDetail> {
        caller.require(Right::Read)?;
        let summary = self.summary(id).await?;
        let until = filter.until.unwrap_or(self.clock.now());
        let first_seen_at = summary.history.as_ref().map_or(until, |history| history.first_seen_at);
        let period = filter.period.unwrap_or(Period::reaching(until - first_seen_at));
        let zone = self.calendar.checked_zone(filter.zone.as_deref()).await?;
        let edges = self.calendar.edges(period, zone, until).await?;
        let buckets = sqlx::query_as(BUCKETS).persistent(false).bind(id).bind(edges).fetch_all(&self.pool).await?;
        let bucket = |(since, until, cases, compensated)| CauseBucket { since, until, cases, compensated };
        let buckets = buckets.into_iter().map(bucket).collect();
        let rules = rules_of_cause(&self.pool, &self.config, id, summary.cause.as_ref()).await?;
        Ok(CauseDetail {
            rules,
            notes: self.notes_of(caller, id).await?,
            zone: zone.to_owned(),
            summary,
            period,
            buckets,
        })
    }

    pub(super) async fn summary(&self, id: &str) -> Result<CauseSummary> {
        let is_known = |it: &CauseSummary| it.history.is_some() || it.cause.is_some() || it.queued > 0;
        let summary = self.summaries(&[&storable(id)]).await?.pop().filter(is_known);
        Ok(summary.ok_or_else(|| Problem::not_found("such cause"))?)
    }

    async fn summaries(&self, ids: &[&str]) -> Result<Vec<CauseSummary>> {
        let queued = sqlx::query_as::<_, Queued>(QUEUED).persistent(false).bind(ids);
        let lost = sqlx::query_as::<_, (String, String, Option<String>, i64)>(LOST).persistent(false).bind(ids);
        let (queued, lost, mut described) = tokio::try_join!(
            async { Ok(queued.fetch_all(&self.pool).await?) },
            async { Ok(lost.fetch_all(&self.pool).await?) },
            self.describe(ids)
        )?;
        let mut summaries = Vec::new();
        for &id in ids {
            let (mut count, mut at_stake, mut losses) = (0, Totals::default(), Totals::default());
            for Queued { sum, .. } in queued.iter().filter(|it| it.cause_id == id) {
                count += sum.count;
                self.amounts.add(&mut at_stake, sum).await?;
            }
            for (_, detail, amount, workflows) in lost.iter().filter(|(name, ..)| name == id) {
                self.amounts.add(&mut losses, &Sum::of_tally(detail, amount.clone(), *workflows)).await?;
            }
            let described = described.remove(id).unwrap_or_default();
            let novelty = self.novelty(&described, count > 0);
            let Described { cause, step_title, runbook, history } = described;
            let (id, queued, lost) = (id.to_owned(), count, losses);
            summaries.push(CauseSummary { id, cause, step_title, runbook, novelty, queued, at_stake, lost, history });
        }
        Ok(summaries)
    }
}

fn read_cursor(cursor: &str) -> Result<(Time, String), Problem> {
    let read = cursor.split_once('_').and_then(|(at, id)| Some((at.parse().ok()?, storable(id))));
    read.ok_or_else(|| Problem::invalid("`after` is not a cursor. Pass the `next` of the page before."))
}
