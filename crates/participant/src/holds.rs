use sqlx::{Connection, PgConnection};

use crate::{Call, Error, Reply};

const CLAIM_CONFIRM: &str = "select * from sagadesk.claim_confirm($1, $2, $3, $4, $5, make_interval(secs => $6))";

impl Call {
    /// Like [`Call::once`], for a `try`. Its cancel is a [`Call::undo`]. If neither that nor a confirm has come within
    /// the call's `Sagadesk-Hold-For`, [`sweep`] finds it under `kind`.
    pub async fn hold(
        &self,
        db: &mut PgConnection,
        kind: &str,
        handler: impl AsyncFnOnce(&mut PgConnection) -> Result<Reply, Error>,
    ) -> Result<Reply, Error> {
        self.once(db, async |db| {
            let hold =
                sqlx::query("select sagadesk.hold($1, $2, make_interval(secs => $3))").bind(&self.key).bind(kind);
            hold.bind(self.hold_for.map(|duration| duration.as_secs_f64())).execute(&mut *db).await?;
            handler(db).await
        })
        .await
    }

    /// Like [`Call::once`], for the confirm of the hold that its forward key names.
    ///
    /// `handler` runs only while that hold stands. One that was swept or cancelled gives a final 410, and one that is
    /// confirmed already 204. A cancel that comes afterwards gets a final 409.
    pub async fn confirm(
        &self,
        db: &mut PgConnection,
        handler: impl AsyncFnOnce(&mut PgConnection) -> Result<Reply, Error>,
    ) -> Result<Reply, Error> {
        self.receive(CLAIM_CONFIRM, db, handler).await
    }
}

/// Gives `release` the key of each lapsed hold of this kind, in a transaction of its own, and returns how many there
/// were. Call it every few seconds, from as many processes as you like.
pub async fn sweep(
    db: &mut PgConnection,
    kind: &str,
    mut release: impl AsyncFnMut(&mut PgConnection, String) -> Result<(), Error>,
) -> Result<u64, Error> {
    let mut swept = 0;
    loop {
        let mut tx = db.begin().await?;
        let key: Option<String> =
            sqlx::query_scalar("select sagadesk.take_lapsed($1)").bind(kind).fetch_one(&mut *tx).await?;
        let Some(key) = key else { return Ok(tx.rollback().await.map(|()| swept)?) };
        if let Err(error) = release(&mut tx, key).await {
            tx.rollback().await?;
            return Err(error);
        }
        tx.commit().await?;
        swept += 1;
    }
}
