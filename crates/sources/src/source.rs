//! One of a team's databases, and running work on it within a limit.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use model::{
    problem::{Problem, ProblemKind},
    time::Time,
};
use sqlx::{AssertSqlSafe, PgPool, Postgres, Transaction, error::DatabaseError, postgres::PgPoolOptions};
use store::{Error, Result};

const CONNECTIONS: u32 = 5;
const CONNECT_WITHIN: Duration = Duration::from_secs(3);

/// The configured sources, by name.
pub type Sources = BTreeMap<String, Arc<Source>>;

/// A team's database.
pub struct Source {
    pub name: String,
    pub config: config::Source,
    pool: PgPool,
}

/// The sources on PostgreSQL that the configuration declares. It connects to none of them yet.
pub fn open_sources(config: &config::Config) -> Sources {
    let source = |(name, config): (&String, &config::Source)| (name.clone(), Arc::new(Source::new(name, config)));
    config.sources.iter().map(source).collect()
}

impl Source {
    pub fn new(name: &str, config: &config::Source) -> Self {
        // Unnamed statements in transactions pass any pooler. They must return only types that the driver knows, since
        // looking one up discards the statement.
        let options = store::database::as_ours(config.postgres.0.clone()).statement_cache_capacity(0);
        let pool = PgPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(CONNECT_WITHIN);
        Self { name: name.to_owned(), config: config.clone(), pool: pool.connect_lazy_with(options) }
    }

    /// Runs `work` in a transaction and commits it, all within `limit`. The transaction is read-only unless the source
    /// is writable. Whatever the database fails with becomes a `SourceDown` problem that gives the cause.
    pub(crate) async fn within<T>(
        &self,
        limit: Duration,
        work: impl AsyncFnOnce(&mut sqlx::PgConnection) -> Result<T>,
    ) -> Result<T> {
        let mut connection = CloseOnDrop(Some(self.pool.acquire().await.map_err(|error| self.down(error.into()))?));
        let attempt = async {
            let Some(connection) = &mut connection.0 else { return Err(sqlx::Error::PoolClosed.into()) };
            let mut tx: Transaction<Postgres> =
                sqlx::Connection::begin_with(&mut **connection, self.begin(limit)).await?;
            let result = work(&mut tx).await;
            if result.is_ok() {
                tx.commit().await?
            } else {
                tx.rollback().await?
            }
            Ok::<_, Error>(result)
        };
        // The server's own time-out comes first, where the server is there to apply it.
        let ended = tokio::time::timeout(limit + Duration::from_millis(500), attempt).await;
        let result =
            ended.map_err(|_| self.down(sqlx::Error::PoolTimedOut.into()))?.map_err(|error| self.down(error))?;
        connection.0.take();
        result.map_err(|error| self.down(error))
    }

    /// The name of each transaction that is prepared and not yet ended, and when it was prepared.
    pub async fn prepared_transactions(&self) -> Result<Vec<(String, Time)>> {
        let list = sqlx::query_as("select gid, prepared from pg_prepared_xacts where database = current_database()");
        self.within(Duration::from_secs(5), async |connection| Ok(list.fetch_all(connection).await?)).await
    }

    /// The settings are local to the transaction, so that they pass a pooler.
    fn begin(&self, limit: Duration) -> AssertSqlSafe<String> {
        let access = if self.config.writable { "read write" } else { "read only" };
        let limit = limit.as_millis();
        AssertSqlSafe(format!(
            "begin isolation level read committed {access}; set local statement_timeout = {limit};
             set local idle_in_transaction_session_timeout = {limit}; set local timezone = 'UTC'; set local jit = off"
        ))
    }

    fn down(&self, error: Error) -> Error {
        let Error::Database(error) = error else { return error };
        down(
            &self.name,
            match &*error {
                sqlx::Error::Database(error) => format!("The database answered: {}.", without_values(&**error)),
                sqlx::Error::PoolTimedOut => "The database did not answer in time.".to_owned(),
                error => format!("The database cannot be reached: {error}."),
            },
        )
    }
}

/// A database's error, for a page or an alert that anyone reads. Some errors quote a row, which may be a customer's.
pub(crate) fn without_values(error: &dyn DatabaseError) -> &str {
    match error.code().as_deref().and_then(|code| code.get(..2)) {
        Some("22") => error.message().split([':', '"']).next().unwrap_or_default().trim(),
        Some("P0") => "a trigger or a function raised an error, which its log has",
        _ => error.message(),
    }
}

/// The error of a source that cannot be used, for this cause.
pub fn down(source: &str, cause: String) -> Error {
    Problem::new(ProblemKind::SourceDown, cause).about(source).into()
}

/// A connection that is closed unless it is taken back. The pool would wait for it to answer, and one whose server has
/// vanished would keep its place there for many minutes.
struct CloseOnDrop(Option<sqlx::pool::PoolConnection<Postgres>>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        drop(self.0.take().map(sqlx::pool::PoolConnection::detach));
    }
}
