//! Connections to our own database, which may be behind a pooler.
//!
//! sqlx prepares a statement and runs it in two round trips. A pooler in transaction mode may change the server
//! connection between them, unless they are in a transaction. So behind one, every statement gets a transaction.

use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, future::BoxFuture, stream, stream::BoxStream};
use sqlx::{
    ConnectOptions, Describe, Either, Execute, Executor, PgPool, Postgres, SqlStr, Transaction,
    postgres::{PgQueryResult, PgRow, PgStatement, PgTypeInfo},
};

/// A node that freezes mid-transaction must not keep its locks from the node that takes over.
pub(crate) const BEGIN: &str =
    "begin isolation level read committed; set local idle_in_transaction_session_timeout = '5s'";

#[derive(Clone, Debug)]
pub(crate) struct Pool {
    pub connections: PgPool,
    pub is_behind_pooler: bool,
}

impl From<PgPool> for Pool {
    /// [`connect`](super::connect) marks a pooler by keeping no statements, which the driver tells only in an address.
    fn from(connections: PgPool) -> Self {
        let address = connections.connect_options().to_url_lossy();
        let is_behind_pooler =
            address.query_pairs().any(|(name, value)| name == "statement-cache-capacity" && value == "0");
        Self { connections, is_behind_pooler }
    }
}

impl Pool {
    pub async fn begin(&self) -> sqlx::Result<Transaction<'static, Postgres>> {
        self.connections.begin_with(BEGIN).await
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
