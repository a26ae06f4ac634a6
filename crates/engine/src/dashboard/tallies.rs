//! Counts of workflows that are kept as they start and end, so that a figure never reads the workflows themselves.

use model::{time::Time, view::FlowFigures};

use super::figures::OpenCases;
use crate::{Engine, Result};

impl Engine {
    pub(crate) async fn sum_tallies(&self) -> Result<()> {
        let sum = sqlx::query(
            "with loose as (
                 delete from tallies where not is_summed and (select pg_try_advisory_xact_lock(hashtext('sagadesk.tallies')))
                 returning *)
             insert into tallies as t select at, source, flow, outcome, sum(count), true from loose group by 1, 2, 3, 4
             on conflict (at, source, flow, outcome) where is_summed do update set count = t.count + excluded.count",
        );
        Ok(sum.execute(&self.pool).await.map(drop)?)
    }

    pub(super) async fn flow_figures(&self, since: Time, until: Time, open: &[OpenCases]) -> Result<Vec<FlowFigures>> {
        let query = sqlx::query_as(
            "select flow, source, coalesce(sum(count) filter (where outcome = 'started'), 0)::int8 as started,
                    coalesce(sum(count) filter (where outcome = 'completed'), 0)::int8,
                    coalesce(sum(count) filter (where outcome = 'compensated'), 0)::int8,
                    coalesce(sum(count) filter (where outcome = 'resolved'), 0)::int8,
                    coalesce(sum(count) filter (where outcome = 'late'), 0)::int8
             from (select flow, source, outcome, count from tallies where is_summed and at >= $1 and at < $2
                   union all select flow, source, outcome, count from tallies where not is_summed and at >= $1 and at < $2
                   union all select flow, source, 'late', count from unnest($3::text[], $4::text[], $5::int8[]) as u(flow, source, count)) t
             group by 1, 2 order by started desc, 1, 2",
        );
        let figures = |(flow, source, started, completed, compensated, resolved, late)| FlowFigures {
            flow,
            source,
            started,
            completed,
            compensated,
            resolved,
            late,
        };
        let late = open
            .iter()
            .filter_map(|cases| Some((cases.flow.as_deref()?, cases.workflow_source.as_deref()?, cases.count)));
        let (flows, sources, counts): (Vec<_>, Vec<_>, Vec<_>) = late.collect();
        Ok(query
            .bind(since)
            .bind(until)
            .bind(flows)
            .bind(sources)
            .bind(counts)
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .map(figures)
            .collect())
    }
}
