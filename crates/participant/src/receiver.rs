use sqlx::{Connection, PgConnection, types::Json};

use crate::{Call, Error, Reply};

const CLAIM: &str = "select * from sagadesk.claim($1, $3, $4, $5, make_interval(secs => $6))";
const CLAIM_UNDO: &str = "select * from sagadesk.claim_undo($1, $2, $3, $4, $5, make_interval(secs => $6))";

impl Call {
    /// Runs `handler` unless this key already has a reply, and returns the reply to send.
    ///
    /// A duplicate gets the stored reply, or 409 with `Retry-After` while the first try is running. The same key
    /// with another request gets 422, and a call that was undone, before it came or since, gets a final 410. [`Reply`] says which of
    /// the handler's replies are stored. An error leaves nothing behind.
    ///
    /// Given a plain connection, it begins and commits a transaction of its own. Given a transaction, at any
    /// isolation level, it works inside that one: commit it, whatever the reply, before sending the reply.
    ///
    /// ```no_run
    /// use sagadesk_participant::{Call, Error, Reply, StatusCode};
    ///
    /// async fn award_point(pool: &sqlx::PgPool, key: &str, member: &str) -> Result<Reply, Error> {
    ///     let mut tx = pool.begin_with("begin isolation level serializable").await?;
    ///     let reply = Call::new(key, "award point", member)
    ///         .once(&mut tx, async |db| {
    ///             sqlx::query("update members set points = points + 1 where id = $1").bind(member).execute(db).await?;
    ///             Ok(Reply::empty(StatusCode::OK))
    ///         })
    ///         .await?;
    ///     tx.commit().await?;
    ///     Ok(reply)
    /// }
    /// ```
    pub async fn once(
        &self,
        db: &mut PgConnection,
        handler: impl AsyncFnOnce(&mut PgConnection) -> Result<Reply, Error>,
    ) -> Result<Reply, Error> {
        self.receive(CLAIM, db, handler).await
    }

    /// Like [`Call::once`], for a call that undoes the one named by its forward key.
    ///
    /// `handler` runs only if that call succeeded and no undo has reversed it yet. Otherwise the reply is 204, and
    /// a forward call that is still on its way will be refused. The 204 has `Sagadesk-Nothing-To-Undo` if no
    /// success is on record. Without a forward key the reply is 400.
    pub async fn undo(
        &self,
        db: &mut PgConnection,
        handler: impl AsyncFnOnce(&mut PgConnection) -> Result<Reply, Error>,
    ) -> Result<Reply, Error> {
        self.receive(CLAIM_UNDO, db, handler).await
    }

    pub(crate) async fn receive(
        &self,
        claim: &'static str,
        db: &mut PgConnection,
        handler: impl AsyncFnOnce(&mut PgConnection) -> Result<Reply, Error>,
    ) -> Result<Reply, Error> {
        let mut tx = db.begin().await?;
        let outcome = match self.claim(claim, &mut tx).await {
            Ok(None) => self.handle(&mut tx, handler).await,
            Ok(Some(reply)) => Ok(reply),
            Err(error) => Err(error.into()),
        };
        // A dropped transaction is rolled back only when its connection is next used, and holds the key until then.
        if outcome.is_ok() {
            tx.commit().await?
        } else {
            tx.rollback().await?
        }
        outcome
    }

    async fn claim(&self, claim: &'static str, db: &mut PgConnection) -> sqlx::Result<Option<Reply>> {
        sqlx::query_as(claim)
            .bind(&self.key)
            .bind(&self.forward_key)
            .bind(self.digest())
            .bind(&self.workflow)
            .bind(&self.step)
            .bind(self.keep_for.map(|duration| duration.as_secs_f64()))
            .fetch_optional(db)
            .await
    }

    async fn handle(
        &self,
        db: &mut PgConnection,
        handler: impl AsyncFnOnce(&mut PgConnection) -> Result<Reply, Error>,
    ) -> Result<Reply, Error> {
        let mut writes = db.begin().await?;
        let reply = match handler(&mut writes).await {
            Err(Error::BadRequest(detail)) => Reply::bad_request(&detail),
            outcome => outcome?,
        };
        if reply.status.is_success() {
            writes.commit().await?
        } else {
            writes.rollback().await?
        }

        Ok(sqlx::query_as("select * from sagadesk.complete($1, $2, $3, $4)")
            .bind(&self.key)
            .bind(i32::from(reply.status.as_u16()))
            .bind(Json(reply.headers))
            .bind(reply.body)
            .fetch_one(db)
            .await?)
    }
}
