//! This node's lease on its work. PostgreSQL's clock decides when it has expired.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use config::Config;
use model::time::Time;
use parking_lot::{Mutex, RwLock};
use sqlx::{AssertSqlSafe, ConnectOptions, Executor, FromRow, PgConnection};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{
    Clock, Error, Pool, Result,
    database::{latest_migration, outdated},
};

const RENEW_WITHIN: Duration = Duration::from_secs(3);

/// The runner that stands for all nodes. A Temporal source's workers go by its name.
pub const NODES: &str = "";

/// This node's row in `nodes`. What it owns is taken over once that has expired.
pub struct Lease {
    pool: Pool,
    config: Arc<Config>,
    clock: Arc<Clock>,
    /// [`NODES`], or the Temporal source that this is a worker for.
    pub runner: String,
    /// The id that it is under, and a time before which it certainly has not expired.
    term: RwLock<Option<(Uuid, Instant)>>,
    /// Its own, so that a flood of requests cannot cost a node its lease.
    connection: Mutex<Option<PgConnection>>,
    outdated: CancellationToken,
}

impl Lease {
    pub fn new(pool: &Pool, config: &Arc<Config>, clock: &Arc<Clock>, runner: &str) -> Self {
        let (pool, config, clock) = (pool.clone(), config.clone(), clock.clone());
        let (term, connection, outdated) = Default::default();
        Self { pool, config, clock, runner: runner.to_owned(), term, connection, outdated }
    }

    /// Returns, with the reason to stop, once a newer release has migrated the database. No lease is held after that.
    pub async fn until_outdated(&self) -> Error {
        self.outdated.cancelled().await;
        outdated()
    }

    /// The id that the lease is under, while it is certain not to have expired.
    pub fn holder(&self) -> Option<Uuid> {
        self.term.read().filter(|(_, safe_until)| Instant::now() < *safe_until).map(|(id, _)| id)
    }

    /// For how long it has gone unrenewed past its end.
    pub fn overdue(&self) -> Duration {
        self.term.read().map_or(Duration::ZERO, |(_, safe_until)| safe_until.elapsed())
    }

    /// The id that it was last under, expired or not.
    pub fn last_id(&self) -> Option<Uuid> {
        self.term.read().map(|(id, _)| id)
    }

    /// Renews the lease, or takes a new one if it has expired.
    pub async fn renew(&self) -> Result<()> {
        let kept = self.connection.lock().take();
        let renew = async {
            if let Some(connection) = kept
                && let Ok(connection) = self.renew_on(connection).await
            {
                return Ok(connection);
            }
            self.renew_on(self.pool.connections.connect_options().connect().await?).await
        };
        let connection = tokio::time::timeout(RENEW_WITHIN, renew).await.map_err(|_| sqlx::Error::PoolTimedOut)??;
        *self.connection.lock() = Some(connection);
        Ok(())
    }

    async fn renew_on(&self, mut connection: PgConnection) -> Result<PgConnection> {
        let (length, before) = (self.config.lease.duration(), self.last_id());
        let (asked_at, id, seconds) = (Instant::now(), before.unwrap_or_default(), length.as_secs_f64());
        // These are names, which hold no quote.
        let (runner, services) = (&self.runner, self.config.service_names().join(","));
        let schema = latest_migration();
        // With no parameters it is one round trip, through a pooler too, so a node cannot freeze halfway.
        let renew = AssertSqlSafe(format!(
            "with newer as (select from _sqlx_migrations where version > {schema}),
             renewed as (
                 update nodes set renewed_at = now(), expires_at = now() + make_interval(secs => {seconds})
                 where id = '{id}' and expires_at > clock_timestamp() and not exists (table newer) returning id),
             taken as (
                 insert into nodes (id, expires_at, renewed_at, runner, services)
                 select gen_random_uuid(), now() + make_interval(secs => {seconds}), now(), '{runner}', string_to_array('{services}', ',')
                 where not exists (select from renewed) and not exists (table newer) returning id),
             forgotten as (delete from nodes where id in (select id from nodes where expires_at < now() for update skip locked))
             select (table renewed union all table taken), clock_timestamp()"
        ));
        let (id, now): (Option<Uuid>, Time) = FromRow::from_row(&connection.fetch_one(renew).await?)?;
        let Some(id) = id else {
            self.term.write().take();
            self.outdated.cancel();
            return Err(outdated());
        };
        self.clock.observe(now, asked_at);
        *self.term.write() = Some((id, asked_at + length));
        if before.is_some_and(|before| before != id) {
            tracing::warn!("this node's lease had expired; its calls in flight are in doubt");
        }
        Ok(connection)
    }

    pub(crate) async fn give_up(&self) -> Result<()> {
        self.connection.lock().take();
        let id = self.term.write().take().map(|(id, _)| id);
        sqlx::query("delete from nodes where id = $1").bind(id).execute(&self.pool).await?;
        Ok(())
    }

    /// Whether a live node, or for a worker a live worker of its source, declares the service.
    pub async fn is_served(&self, service: &str) -> Result<bool> {
        let query = sqlx::query_scalar(
            "select exists (select from nodes where runner = $1 and expires_at > now() and $2 = any(services))",
        );
        Ok(query.bind(&self.runner).bind(service).fetch_one(&self.pool).await?)
    }
}
