//! Signals. One is stored at once, whatever the workflow is doing: its sender may be the very service whose reply the
//! workflow is waiting for. The waker gives it to the workflow when its step is reached.

use model::{
    access::{Caller, Right},
    ids::WorkflowId,
    json::Json,
    machine::{Signal, Workflow},
    problem::{Problem, ProblemKind},
    text::clip,
};

use crate::{Engine, Result};

/// A signal stops being pending once its workflow has ended, or its step is past.
const PASS_ON: &str = "
    with spent as (
        update signals s set is_pending = false
        where is_pending and (
            not exists (select from open_workflows where id = s.workflow_id)
            or exists (select from timeline where workflow_id = s.workflow_id and step = s.step and kind in ('signal', 'skipped', 'mark_done'))))
    update open_workflows set wake_at = now() where wake_at > now() and id in (
        select o.id from signals s join open_workflows o on (o.id, o.step) = (s.workflow_id, s.step)
        where is_pending and wake_at > now() for update of o skip locked)";

impl Engine {
    /// Returns whether it is the first of its name. A repeat changes nothing, whatever its body.
    pub async fn signal(&self, caller: &Caller, id: WorkflowId, name: &str, body: Json) -> Result<bool> {
        caller.require(Right::Start)?;
        body.check_as_payload("The signal")?;
        let stored = self.load(id).await?;
        let workflow = &stored.workflow;
        let waits =
            || workflow.flow.steps.iter().filter_map(|step| Some((&step.name, step.wait.as_ref()?.signal.as_str())));
        let Some((step, _)) = waits().find(|(_, signal)| *signal == name) else {
            let known: Vec<_> = waits().map(|(_, signal)| signal).collect();
            let detail =
                format!("The flow waits for no signal {:?}. Its signals are: [{}].", clip(name, 80), known.join(", "));
            return Err(Problem::new(ProblemKind::NotFound, detail).into());
        };
        if workflow.status().has_ended() {
            let had = sqlx::query_scalar("select exists (select from signals where workflow_id = $1 and name = $2)");
            let is_repeat: bool = had.bind(id.0).bind(name).fetch_one(&self.pool).await?;
            let detail = format!("The workflow is {} already, and takes no signal.", workflow.status());
            return Ok(is_repeat.then_some(false).ok_or_else(|| Problem::new(ProblemKind::NotOpen, detail))?);
        }
        let keep = sqlx::query(
            "insert into signals (workflow_id, name, step, actor, body) values ($1, $2, $3, $4, $5) on conflict do nothing",
        );
        let keep = keep.bind(id.0).bind(name).bind(step).bind(&caller.name).bind(body.as_str());
        let is_first = keep.execute(&self.pool).await?.rows_affected() > 0;
        if workflow.flow.engine.is_some() {
            self.signal_on_temporal(&stored, name).await?;
        }
        Ok(is_first)
    }

    /// Makes each workflow due that is waiting for a signal which has come.
    pub(crate) async fn pass_signals_on(&self) -> Result<()> {
        Ok(sqlx::query(PASS_ON).execute(&self.pool).await.map(drop)?)
    }

    pub(crate) async fn signal_for(&self, workflow: &Workflow) -> Result<Option<Signal>> {
        let Some((name, _)) = workflow.awaited() else { return Ok(None) };
        Ok(self.kept_signals(workflow.id).await?.into_iter().find(|signal| signal.name == name))
    }

    pub(crate) async fn kept_signals(&self, id: WorkflowId) -> Result<Vec<Signal>> {
        let query = sqlx::query_as("select name, actor, body from signals where workflow_id = $1");
        let rows: Vec<(String, String, String)> = query.bind(id.0).fetch_all(&self.pool).await?;
        rows.into_iter().map(|(name, actor, body)| Ok(Signal { name, actor, body: Json::parse(&body)? })).collect()
    }

    pub(super) async fn pending_signals(&self, id: WorkflowId) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("select name from signals where workflow_id = $1 and is_pending order by at");
        Ok(query.bind(id.0).fetch_all(&self.pool).await?)
    }
}
