//! Our workflows on Temporal sleep through a pause, and are woken when it ends. Temporal bills every activity and
//! timer, so they do not keep asking.

use model::ids::WorkflowId;
use sources::temporal::Namespace;
use store::{Pool, Result};
use uuid::Uuid;

const AT_ONCE: i64 = 500;

/// Wakes the runs whose pause has ended. Workers read the pauses twice a second, so that is done only once they will know.
pub async fn wake_runs(pool: &Pool, namespace: &Namespace) -> Result<()> {
    loop {
        let due = sqlx::query_as(
                "select workflow_id, array_agg(id) from sleeping_runs
                 where source = $1 and not paused <@ array(
                     select service from service_pauses where resumed_at is null or resumed_at > now() - interval '600 ms')
                 group by 1 order by 1 limit $2",
            );
        let due = due.bind(&namespace.name).bind(AT_ONCE).fetch_all(pool);
        let due: Vec<(Uuid, Vec<i64>)> = pool.with_timeout(due).await?;
        if due.is_empty() {
            return Ok(());
        }
        for (workflow, rows) in due {
            namespace.found(namespace.in_turn().await.wake(WorkflowId(workflow)).await)?;
            let forget = sqlx::query("delete from sleeping_runs where id = any($1)").bind(rows).execute(pool);
            pool.with_timeout(forget).await?;
        }
    }
}
