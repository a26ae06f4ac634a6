//! A reply must be replayable while its transaction is still prepared, so the two cannot be one. The key is claimed on
//! a connection of the pool as for any call, and while that claim keeps others out, a second connection does the work.

use http::StatusCode;
use sha2::{Digest, Sha256};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection, PgPool};

use crate::{Call, Error, Reply};

/// Written in the prepared transaction, so it can be seen if and only if that was committed.
const MARK: &str = "insert into sagadesk.idempotency (key, fingerprint, status, headers, body, expires_at)
    values ($1, '', 204, '{}', '', now() + interval '90 days')";

impl Call {
    /// Like [`Call::once`], but a success is left as a prepared transaction, with its locks, until [`Call::commit`] or
    /// [`Call::rollback`]. It opens a connection outside the pool, and the server needs `max_prepared_transactions`.
    pub async fn prepare(
        &self,
        pool: &PgPool,
        handler: impl AsyncFnOnce(&mut PgConnection) -> Result<Reply, Error>,
    ) -> Result<Reply, Error> {
        let stem = stem(&self.key);
        let workflow: String = self
            .workflow
            .iter()
            .flat_map(|id| id.chars())
            .filter(|c| c.is_ascii_alphanumeric() || *c == '-')
            .take(64)
            .collect();
        self.once(&mut *pool.acquire().await?, async |_claim| {
            let mut work = pool.connect_options().connect().await?;
            // One that is there already was prepared by a try that died before anyone heard of it.
            finish_on(&mut work, &stem, "rollback").await?;
            sqlx::query("begin").execute(&mut work).await?;
            let reply = handler(&mut work).await?;
            if reply.status.is_success() {
                sqlx::query(MARK).bind(&stem).execute(&mut work).await?;
                sqlx::query(AssertSqlSafe(format!("prepare transaction '{stem}{workflow}'")))
                    .execute(&mut work)
                    .await?;
            }
            work.close().await?;
            Ok(reply)
        })
        .await
    }

    /// Commits the transaction that the forward key's call prepared. One that was rolled back gives a final 410.
    pub async fn commit(&self, pool: &PgPool) -> Result<Reply, Error> {
        let stem = stem(self.forward_key().unwrap_or_default());
        self.confirm(&mut *pool.acquire().await?, async |_claim| {
            Ok(match finish(pool, &stem, "commit").await? {
                true => Reply::empty(StatusCode::OK),
                false => Reply::problem(StatusCode::GONE, "HoldGone", "The prepared transaction was rolled back."),
            })
        })
        .await
    }

    /// Rolls it back, and like [`Call::undo`] shuts out a prepare that has not come yet.
    pub async fn rollback(&self, pool: &PgPool) -> Result<Reply, Error> {
        let (stem, mut db) = (stem(self.forward_key().unwrap_or_default()), pool.acquire().await?);
        let undo = self.undo(&mut db, async |_claim| {
            Ok(match finish(pool, &stem, "rollback").await? {
                true => Reply::problem(StatusCode::CONFLICT, "AlreadyConfirmed", "The transaction was committed."),
                false => Reply::empty(StatusCode::OK),
            })
        });
        let reply = undo.await?;
        // The handler does not run for a prepare that died before its reply was stored.
        if reply.status.is_success() {
            finish_on(&mut db, &stem, "rollback").await?;
        }
        Ok(reply)
    }
}

/// How the name of a key's transaction begins. It ends with the workflow's id, for whoever finds it lingering.
fn stem(key: &str) -> String {
    let digest: String = Sha256::digest(key).iter().take(16).map(|byte| format!("{byte:02x}")).collect();
    format!("sagadesk:{digest}:")
}

/// Commits or rolls back the prepared transaction, if there is one, and says whether its work now stands.
///
/// It needs a connection of its own. These statements cannot run inside a transaction, which the claim is. And above
/// READ COMMITTED, the claim would not see work that was committed after it began.
async fn finish(pool: &PgPool, stem: &str, verb: &str) -> sqlx::Result<bool> {
    let mut db = pool.connect_options().connect().await?;
    let stands = finish_on(&mut db, stem, verb).await?;
    db.close().await.map(|()| stands)
}

/// As [`finish`], on a connection that is in no transaction.
async fn finish_on(db: &mut PgConnection, stem: &str, verb: &str) -> sqlx::Result<bool> {
    let find =
        "select quote_literal(gid) from pg_prepared_xacts where starts_with(gid, $1) and database = current_database()";
    if let Some(gid) = sqlx::query_scalar::<_, String>(find).bind(stem).fetch_optional(&mut *db).await? {
        sqlx::query(AssertSqlSafe(format!("{verb} prepared {gid}"))).execute(db).await?;
        return Ok(verb == "commit");
    }
    sqlx::query_scalar("select exists (select from sagadesk.idempotency where key = $1)").bind(stem).fetch_one(db).await
}
