//! How each step of a flow is doing.

use std::collections::BTreeMap;

use model::{
    access::Caller,
    flow::Op,
    machine::State,
    view::{FlowView, StepFigures},
};
use store::{Flows, Pool, Result};
use uuid::Uuid;

use super::FlowVersions;

const AT_STEPS: &str = "
    select step, count(distinct case when is_branch(id) then (select root_id from branches where id = o.id) else id end)
    from open_workflows o where flow_name = $1 and step is not null group by 1";

/// The flow's last hundred among the newest workflows, and some of their branches. So it costs the same for any history.
const LATEST: &str = "
    with latest as (
        select id from (select id, flow, version, ended_at from workflows where not is_branch(id) order by id desc limit 10000) as newest
        where flow = $1 and version > 0 and ended_at is not null limit 100)
    select coalesce((select root_id from branches b where b.id = w.id), id), version, state from workflows w
    where id in (table latest union all (select id from branches where root_id in (table latest) limit 500)) and state is not null";

/// One finished run of a step.
pub(crate) struct StepRun {
    /// The whole workflow, where a branch ran it.
    pub workflow: Uuid,
    pub step: String,
    pub has_failed: bool,
    took_ms: i64,
}

/// The runs that a flow's figures are taken from.
pub(crate) async fn latest_runs(pool: &Pool, flows: &Flows, name: &str) -> Result<Vec<StepRun>> {
    let latest: Vec<(Uuid, i32, String)> = sqlx::query_as(LATEST).persistent(false).bind(name).fetch_all(pool).await?;
    let mut runs = Vec::new();
    for (workflow, version, state) in latest {
        let state: State = serde_json::from_str(&state)?;
        let flow = flows.steps_of(name, version, &state).await?;
        for run in state.calls.iter().filter(|call| call.op == Op::Run) {
            let Some((from, to)) = run.started_at.zip(run.ended_at) else { continue };
            runs.push(StepRun {
                workflow,
                step: flow.steps[run.step].name.clone(),
                has_failed: run.failure.is_some() || run.fan.as_ref().is_some_and(|it| it.failed.is_some()),
                took_ms: (to - from).num_milliseconds(),
            });
        }
    }
    Ok(runs)
}

impl FlowVersions {
    /// As [`FlowVersions::show`], with each step's figures.
    pub async fn show_with_figures(&self, caller: &Caller, name: &str, version: Option<i32>) -> Result<FlowView> {
        let view = self.show(caller, name, version).await?;
        let mut steps: BTreeMap<String, (StepFigures, Vec<i64>)> = BTreeMap::new();
        for (step, open) in sqlx::query_as(AT_STEPS).persistent(false).bind(name).fetch_all(&self.pool).await? {
            steps.entry(step).or_default().0.open = open;
        }
        for run in latest_runs(&self.pool, &self.flows, name).await? {
            let (figures, times) = steps.entry(run.step).or_default();
            figures.runs += 1;
            figures.failed += usize::from(run.has_failed);
            times.push(run.took_ms);
        }
        let finish = |(step, (figures, mut times)): (String, (StepFigures, Vec<i64>))| {
            times.sort_unstable();
            StepFigures { step, usual_ms: times.get(times.len() / 2).copied(), ..figures }
        };
        Ok(FlowView { figures: steps.into_iter().map(finish).collect(), ..view })
    }
}
