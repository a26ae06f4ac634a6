//! Our workflows on Temporal sleep through a pause, and are woken when it ends. Temporal bills every activity and
//! timer, so they do not keep asking.

use std::time::Duration;

use model::{ids::WorkflowId, machine::Pause};
use uuid::Uuid;

use super::Namespace;
use crate::{Engine, Result, sources::Job};

const EVERY: Duration = Duration::from_secs(1);
const AT_ONCE: i64 = 500;

impl Engine {
    /// For a worker: has the run woken when one of these pauses ends. Returns whether it will be. An outage has nobody
    /// to end it, so no run sleeps through one.
    pub(super) async fn wake_after(&self, id: WorkflowId, pauses: &[Pause]) -> bool {
        let mut paused = self.paused_now();
        paused.retain(|name| pauses.iter().any(|pause| pause.service == *name && pause.until.is_none()));
        if paused.is_empty() || pauses.iter().filter(|pause| pause.until.is_none()).count() > paused.len() {
            return false;
        }
        let insert = sqlx::query("insert into sleeping_runs (source, workflow_id, paused) values ($1, $2, $3)");
        let insert = insert.bind(&self.coordinator.runner).bind(id.0).bind(&paused);
        self.in_time(async { Ok(insert.execute(&self.pool).await?) }).await.is_ok()
    }

    pub(crate) fn begin_waking_runs(&self) {
        for namespace in self.namespaces.0.values().cloned() {
            self.every_on_one_node(&namespace.name.clone(), Job::WakeRuns, EVERY, move |engine| {
                let namespace = namespace.clone();
                async move { engine.wake_runs(&namespace).await }
            });
        }
    }

    /// Workers read the pauses twice a second, so a run is woken only once they will know.
    async fn wake_runs(&self, namespace: &Namespace) -> Result<()> {
        loop {
            let due = sqlx::query_as(
                "select workflow_id, array_agg(id) from sleeping_runs
                 where source = $1 and not paused <@ array(
                     select service from service_pauses where resumed_at is null or resumed_at > now() - interval '600 ms')
                 group by 1 order by 1 limit $2",
            );
            let due = due.bind(&namespace.name).bind(AT_ONCE).fetch_all(&self.pool);
            let due: Vec<(Uuid, Vec<i64>)> = self.in_time(async { Ok(due.await?) }).await?;
            if due.is_empty() {
                return Ok(());
            }
            for (workflow, rows) in due {
                namespace.found(namespace.in_turn().await.wake(WorkflowId(workflow)).await)?;
                let forget = sqlx::query("delete from sleeping_runs where id = any($1)").bind(rows).execute(&self.pool);
                self.in_time(async { Ok(forget.await?) }).await?;
            }
        }
    }
}
