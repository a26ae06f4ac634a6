//! Teams' databases. Any of them may be down or slow, so nothing waits on one without a limit.

mod column;
mod document;
mod jobs;
mod measurements;
mod pages;
mod prepared;
mod rights;
mod table;
mod time;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub(crate) use column::{Column, Kind};
pub(crate) use document::Document;
pub(crate) use jobs::{Hold, Job};
pub(crate) use measurements::Subject;
use model::problem::{Problem, ProblemKind};
pub(crate) use pages::Extent;
use sqlx::{AssertSqlSafe, PgPool, Postgres, Transaction, error::DatabaseError, postgres::PgPoolOptions};
pub(crate) use table::{Table, literal, quote};
pub(crate) use time::TimeColumn;

use crate::{Error, Result, config};

const CONNECTIONS: u32 = 5;
const CONNECT_WITHIN: Duration = Duration::from_secs(3);

/// The configured sources, by name.
pub(crate) type Sources = BTreeMap<String, Arc<Source>>;

pub(crate) struct Source {
    pub name: String,
    pub config: config::Source,
    pool: PgPool,
}

/// Connects to none of them yet.
pub(crate) fn configured(config: &config::Config) -> Sources {
    let source = |(name, config): (&String, &config::Source)| (name.clone(), Arc::new(Source::new(name, config)));
    config.sources.iter().map(source).collect()
}

impl Source {
    pub fn new(name: &str, config: &config::Source) -> Self {
        // Unnamed statements in transactions pass any pooler. They must return only types that the driver knows, since
        // looking one up discards the statement.
        let options = crate::database::as_ours(config.postgres.0.clone()).statement_cache_capacity(0);
        let pool = PgPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(CONNECT_WITHIN);
        Self { name: name.to_owned(), config: config.clone(), pool: pool.connect_lazy_with(options) }
    }

    /// Runs `work` in a transaction and commits it, all within `limit`. The transaction is read-only unless the source
    /// is writable. Whatever the database fails with becomes a `SourceDown` problem that gives the cause.
    pub async fn within<T>(
        &self,
        limit: Duration,
        work: impl AsyncFnOnce(&mut sqlx::PgConnection) -> Result<T>,
    ) -> Result<T> {
        let mut connection = Suspect(Some(self.pool.acquire().await.map_err(|error| self.down(error.into()))?));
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

pub(crate) fn down(source: &str, cause: String) -> Error {
    Problem::new(ProblemKind::SourceDown, cause).about(source).into()
}

/// A connection that is closed unless it is taken back. The pool would wait for it to answer, and one whose server has
/// vanished would keep its place there for many minutes.
struct Suspect(Option<sqlx::pool::PoolConnection<Postgres>>);

impl Drop for Suspect {
    fn drop(&mut self) {
        drop(self.0.take().map(sqlx::pool::PoolConnection::detach));
    }
}
