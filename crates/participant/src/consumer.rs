use std::time::Duration;

use sqlx::{Connection, PgConnection};

use crate::Error;

/// One arrival of a message at a consumer. The same message may arrive any number of times.
#[derive(Clone)]
pub struct Delivery {
    consumer: String,
    message_id: String,
    message_key: Option<String>,
    keep_for: Option<Duration>,
}

impl Delivery {
    /// `message_id` is the CloudEvent's `id`. Consumers that share a database each act on a message once, so each
    /// needs a name of its own, without a colon.
    pub fn new(consumer: impl Into<String>, message_id: impl Into<String>) -> Self {
        Self { consumer: consumer.into(), message_id: message_id.into(), message_key: None, keep_for: None }
    }

    /// Records the message's key, so that the delivery is shown with the workflow of that key.
    pub fn with_key(self, key: impl Into<String>) -> Self {
        Self { message_key: Some(key.into()), ..self }
    }

    /// Sets how long the message must be remembered, in place of 14 days.
    pub fn keep_for(self, duration: Duration) -> Self {
        Self { keep_for: Some(duration), ..self }
    }

    /// Runs `handler`, or returns `None` if this consumer has acted on the message before. Acknowledge either.
    ///
    /// An error leaves nothing behind, so the next delivery runs the handler again. Given a plain connection, it
    /// begins and commits a transaction of its own. Given a transaction, commit that before acknowledging.
    ///
    /// ```no_run
    /// use sagadesk_participant::{Delivery, Error};
    ///
    /// async fn award_point(db: &mut sqlx::PgConnection, event_id: &str, member: &str) -> Result<(), Error> {
    ///     let award = sqlx::query("update members set points = points + 1 where id = $1").bind(member);
    ///     Delivery::new("points", event_id).once(db, async |db| Ok(award.execute(db).await?)).await?;
    ///     Ok(())
    /// }
    /// ```
    pub async fn once<T>(
        &self,
        db: &mut PgConnection,
        handler: impl AsyncFnOnce(&mut PgConnection) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let mut tx = db.begin().await?;
        let outcome = match self.is_first(&mut tx).await {
            Ok(true) => handler(&mut tx).await.map(Some),
            Ok(false) => Ok(None),
            Err(error) => Err(error.into()),
        };
        // A dropped transaction would keep the next delivery waiting until its connection is next used.
        if outcome.is_ok() {
            tx.commit().await?
        } else {
            tx.rollback().await?
        }
        outcome
    }

    async fn is_first(&self, db: &mut PgConnection) -> sqlx::Result<bool> {
        sqlx::query_scalar("select sagadesk.first_delivery($1, $2, $3, make_interval(secs => $4))")
            .bind(&self.consumer)
            .bind(&self.message_id)
            .bind(&self.message_key)
            .bind(self.keep_for.map(|duration| duration.as_secs_f64()))
            .fetch_one(db)
            .await
    }
}
