//! This node's lease, and taking over from nodes that have lost theirs. PostgreSQL's clock decides both.

use std::time::{Duration, Instant};

use model::{ids::WorkflowId, time::Time};
use parking_lot::{Mutex, RwLock};
use sqlx::{AssertSqlSafe, ConnectOptions, Executor, FromRow, PgConnection};
use uuid::Uuid;

use crate::{Engine, Result};

const RENEW_WITHIN: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct Lease {
    /// The id that it is under, and a time before which it certainly has not expired.
    term: RwLock<Option<(Uuid, Instant)>>,
    /// Its own, so that a flood of requests cannot cost a node its lease.
    connection: Mutex<Option<PgConnection>>,
}

impl Lease {
    pub fn holder(&self) -> Option<Uuid> {
        self.term.read().filter(|(_, safe_until)| Instant::now() < *safe_until).map(|(id, _)| id)
    }

    /// For how long it has gone unrenewed past its end.
    pub fn overdue(&self) -> Duration {
        self.term.read().map_or(Duration::ZERO, |(_, safe_until)| safe_until.elapsed())
    }

    fn last_id(&self) -> Option<Uuid> {
        self.term.read().map(|(id, _)| id)
    }
}

impl Engine {
    /// Renews the lease, or takes a new one if it has expired.
    pub(super) async fn keep_lease(&self) -> Result<()> {
        let kept = self.coordinator.lease.connection.lock().take();
        let renew = async {
            if let Some(connection) = kept
                && let Ok(connection) = self.renew_lease_on(connection).await
            {
                return Ok(connection);
            }
            self.renew_lease_on(self.pool.connections.connect_options().connect().await?).await
        };
        let connection = tokio::time::timeout(RENEW_WITHIN, renew).await.map_err(|_| sqlx::Error::PoolTimedOut)??;
        *self.coordinator.lease.connection.lock() = Some(connection);
        Ok(())
    }

    async fn renew_lease_on(&self, mut connection: PgConnection) -> Result<PgConnection> {
        let (length, before) = (self.config.lease.duration(), self.coordinator.lease.last_id());
        let (asked_at, id, seconds) = (Instant::now(), before.unwrap_or_default(), length.as_secs_f64());
        // These are names, which hold no quote.
        let (runner, services) = (&self.coordinator.runner, self.config.service_names().join(","));
        // With no parameters it is one round trip, through a pooler too, so a node cannot freeze halfway.
        let renew = AssertSqlSafe(format!(
            "with renewed as (
                 update nodes set renewed_at = now(), expires_at = now() + make_interval(secs => {seconds})
                 where id = '{id}' and expires_at > clock_timestamp() returning id),
             taken as (
                 insert into nodes (id, expires_at, renewed_at, runner, services)
                 select gen_random_uuid(), now() + make_interval(secs => {seconds}), now(), '{runner}', string_to_array('{services}', ',')
                 where not exists (select from renewed) returning id),
             forgotten as (delete from nodes where id in (select id from nodes where expires_at < now() for update skip locked))
             select id, clock_timestamp() from (table renewed union all table taken) as lease"
        ));
        let (id, now): (Uuid, Time) = FromRow::from_row(&connection.fetch_one(renew).await?)?;
        self.clock.observe(now, asked_at);
        *self.coordinator.lease.term.write() = Some((id, asked_at + length));
        if before.is_some_and(|before| before != id) {
            tracing::warn!("this node's lease had expired; its calls in flight are in doubt");
        }
        Ok(connection)
    }

    pub(crate) async fn give_up_lease(&self) {
        self.coordinator.lease.connection.lock().take();
        let id = self.coordinator.lease.term.write().take().map(|(id, _)| id);
        let give_up = async {
            sqlx::query("delete from nodes where id = $1").bind(id).execute(&self.pool).await?;
            self.mark_stopped().await
        };
        if let Err(error) = give_up.await {
            tracing::warn!(%error, "the lease was not given up; it will expire");
        }
    }

    /// Frees the workflows that are owned but that nobody is working on: those of a node with no lease, and ours whose
    /// task has gone, as it does when a commit's acknowledgement is lost. They wake under no service's name.
    pub(super) async fn release_orphans(&self) -> Result<()> {
        let mut owned: Vec<(Uuid, i64, bool)> = sqlx::query_as(
            "select o.id, o.fence, n.id is null from open_workflows o
             left join nodes n on n.id = o.owner and n.expires_at > now()
             where o.owner is not null and (n.id is null or n.id = $1)",
        )
        .bind(self.coordinator.lease.last_id())
        .fetch_all(&self.pool)
        .await?;
        owned.retain(|&(id, _, has_no_lease)| {
            has_no_lease || !self.coordinator.attended.lock().contains_key(&WorkflowId(id))
        });
        if owned.is_empty() {
            return Ok(());
        }
        let (ids, fences): (Vec<Uuid>, Vec<i64>) = owned.into_iter().map(|(id, fence, _)| (id, fence)).unzip();
        let released = sqlx::query(
            "update open_workflows set owner = null, fence = fence + 1, wake_at = now(), service = '' where id in (
                 select id from open_workflows join unnest($1::uuid[], $2::int8[]) as seen(id, fence) using (id, fence)
                 for update of open_workflows skip locked)",
        );
        let workflows = released.bind(ids).bind(fences).execute(&self.pool).await?.rows_affected();
        if workflows > 0 {
            tracing::info!(workflows, "taking over calls that were left in flight");
            self.coordinator.alarm.notify_one();
        }
        Ok(())
    }
}
