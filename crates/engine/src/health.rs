//! Whether this node can work, and the gauges that describe the work.

use std::time::Duration;

use model::{
    problem::{Problem, ProblemKind},
    status::Status,
};
use store::{Result, outage};

use crate::Engine;

const GRACE: Duration = Duration::from_secs(2);

impl Engine {
    /// Fails, with the cause, if this node should be sent no requests.
    pub async fn check_ready(&self) -> Result<()> {
        sqlx::query("select 1").execute(&self.store.pool).await?;
        match (self.store.jobs.stopping.is_cancelled(), self.store.lease.holder()) {
            (true, _) => Err(Problem::new(ProblemKind::Unavailable, "This node is shutting down.").into()),
            (_, None) => Err(Problem::new(ProblemKind::Unavailable, "This node has no lease.").into()),
            _ => Ok(()),
        }
    }

    /// Returns once the database has been silent for longer than the lease. What waits on it then waits in vain.
    pub async fn until_cut_off(&self) -> Problem {
        loop {
            tokio::time::sleep(GRACE).await;
            if self.store.lease.overdue() > GRACE {
                return outage();
            }
        }
    }

    /// Sets the gauges that are read from the database, and so are the same on every node.
    pub async fn measure(&self) -> Result<()> {
        for status in [Status::Running, Status::Blocked, Status::Compensating, Status::Stuck, Status::Unknown] {
            let status: &'static str = status.into();
            let query = sqlx::query_scalar(
                "select count(*) from workflows where status = $1 and status <> 'completed' and not is_branch(id)",
            );
            let count: i64 = query.bind(status).fetch_one(&self.store.pool).await?;
            metrics::gauge!("sagadesk_open_workflows", "status" => status).set(count as f64);
        }
        metrics::gauge!("sagadesk_open_cases").set(self.desk.cases.count_open_cases().await? as f64);
        metrics::gauge!("sagadesk_paused").set(u8::from(self.store.pauses.is_all_paused()));
        self.desk.alerts.measure_readings().await
    }
}
