//! The share of a flow's workflows that services refuse. They open no case, so nothing else shows a jump in it.

use std::collections::HashMap;

use model::view::AlertKind;
use store::Result;

use super::{Alerts, readings::Reading};

/// Fewer refusals than this say nothing of a share.
const FEWEST: i64 = 10;

/// Each flow, with how many workflows started and were refused in the last three tallies of five minutes.
const LATELY: &str = "
    with lately as (
        select * from tallies where is_summed and at > now() - interval '15 minutes' and at <= now() and outcome in ('started', 'refused'))
    select name, (select coalesce(sum(count), 0)::int8 from lately where outcome = 'started' and lately.name = flows.name),
                 (select coalesce(sum(count), 0)::int8 from lately where outcome = 'refused' and split_part(detail, ' ', 1) = flows.name)
    from (select distinct name from flow_versions) as flows";

/// The same over today and the seven days before it.
const WEEK: &str = "
    select case when outcome = 'started' then name else split_part(detail, ' ', 1) end,
           coalesce(sum(count) filter (where outcome = 'started'), 0)::int8, coalesce(sum(count) filter (where outcome = 'refused'), 0)::int8
    from daily_tallies where at > now() - interval '8 days' and outcome in ('started', 'refused') group by 1";

impl Alerts {
    /// For each flow, the percentage that was refused lately, against its usual percentage and the jump that is allowed.
    pub(super) async fn refusal_shares(&self) -> Result<Vec<Reading>> {
        let lately: Vec<(String, i64, i64)> = sqlx::query_as(LATELY).persistent(false).fetch_all(&self.pool).await?;
        let mut week = HashMap::new();
        if lately.iter().any(|(.., refused)| *refused >= FEWEST) {
            let rows: Vec<(String, i64, i64)> = sqlx::query_as(WEEK).fetch_all(&self.pool).await?;
            week.extend(rows.into_iter().map(|(flow, started, refused)| (flow, (started, refused))));
        }
        let percent = |part: i64, whole: i64| (100 * part / whole.max(1)).clamp(0, 100);
        let reading = |(flow, started, refused): (String, i64, i64)| {
            let usual = week.get(&flow).map_or(0, |(all, all_refused)| percent(all_refused - refused, all - started));
            Reading {
                kind: AlertKind::RefusalShare,
                value: if refused >= FEWEST { percent(refused, started) } else { 0 },
                threshold: usual + i64::from(self.config.alerts.refusal_jump),
                source: flow,
                detail: None,
            }
        };
        Ok(lately.into_iter().map(reading).collect())
    }
}
