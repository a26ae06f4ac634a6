//! Connections to our own database, which may be behind a pooler.
//!
//! sqlx prepares a statement and runs it in two round trips. A pooler in transaction mode may change the server
//! connection between them, unless they are in a transaction. So behind one, every statement gets a transaction.

use std::time::Duration;

use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, future::BoxFuture, stream, stream::BoxStream};
use sqlx::{
    ConnectOptions, Describe, Either, Execute, Executor, PgPool, Postgres, SqlStr, Transaction,
    postgres::{PgQueryResult, PgRow, PgStatement, PgTypeInfo},
};

use crate::{Error, Result};

/// A node that freezes mid-transaction must not keep its locks from the node that takes over.
pub(crate) const BEGIN: &str =
    "begin isolation level read committed; set local idle_in_transaction_session_timeout = '5s'";

/// The connections to our database. A statement can be run on a reference to it.
#[derive(Clone, Debug)]
pub struct Pool {
    pub connections: PgPool,
    pub(crate) is_behind_pooler: bool,
    timeout: Duration,
}

/// For a command, which has no lease to measure its timeout by.
impl From<PgPool> for Pool {
    fn from(connections: PgPool) -> Self {
        Self::new(connections, Duration::from_secs(30))
    }
}

impl Pool {
    pub fn new(connections: PgPool, timeout: Duration) -> Self {
        // `connect` marks a pooler by keeping no statements, which the driver tells only in an address.
        let address = connections.connect_options().to_url_lossy();
        let is_behind_pooler =
            address.query_pairs().any(|(name, value)| name == "statement-cache-capacity" && value == "0");
        Self { connections, is_behind_pooler, timeout }
    }

    /// Begins a transaction that cannot outlive a frozen node.
    pub async fn begin(&self) -> sqlx::Result<Transaction<'static, Postgres>> {
        self.connections.begin_with(BEGIN).await
    }

    /// Gives up on database work that has hung. A connection to a server that vanished, as in a failover, reports
    /// nothing for many minutes, and a loop that waited on it would stop the whole node for that long.
    pub async fn with_timeout<T, E: Into<Error>>(&self, work: impl Future<Output = Result<T, E>>) -> Result<T> {
        let ended = tokio::time::timeout(self.timeout, work).await;
        ended.map_err(|elapsed| sqlx::Error::Io(elapsed.into()))?.map_err(Into::into)
    }
}

impl<'p> Executor<'p> for &Pool {
    type Database = Postgres;

    fn fetch_many<'e, 'q: 'e, E>(self, query: E) -> BoxStream<'e, sqlx::Result<Either<PgQueryResult, PgRow>>>
    where
        E: 'q + Execute<'q, Postgres>,
    {
        if !self.is_behind_pooler {
            return self.connections.fetch_many(query);
        }
        let pool = self.clone();
        let results = async move {
            let mut tx = pool.begin().await?;
            let results: Vec<_> = tx.fetch_many(query).try_collect().await?;
            tx.commit().await.map(|()| stream::iter(results).map(Ok))
        };
        results.try_flatten_stream().boxed()
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, sqlx::Result<Option<PgRow>>>
    where
        E: 'q + Execute<'q, Postgres>,
    {
        if !self.is_behind_pooler {
            return self.connections.fetch_optional(query);
        }
        let rows = self.fetch_many(query).try_collect::<Vec<_>>();
        rows.map_ok(|results| results.into_iter().find_map(Either::right)).boxed()
    }

    fn prepare_with<'e>(self, sql: SqlStr, types: &'e [PgTypeInfo]) -> BoxFuture<'e, sqlx::Result<PgStatement>>
    where
        'p: 'e,
    {
        self.connections.prepare_with(sql, types)
    }

    fn describe<'e>(self, sql: SqlStr) -> BoxFuture<'e, sqlx::Result<Describe<Postgres>>> {
        self.connections.describe(sql)
    }
}
