use serde::Serialize;
use sqlx::{PgConnection, types::Uuid};

use crate::Error;

/// Adds a message to the outbox and returns its event id. It goes out if the transaction on `db` commits.
///
/// Messages with one `key` are delivered in the order of their commits, for which their writers take turns: a second
/// one waits here until the first one's transaction ends. A topic has 1 to 255 bytes, a key 1 to 512, and a payload
/// up to 1 MiB. Pass a [`serde_json::value::RawValue`] to send JSON text as it is.
///
/// ```no_run
/// async fn pay(pool: &sqlx::PgPool, order: &str) -> Result<(), sagadesk_participant::Error> {
///     let mut tx = pool.begin().await?;
///     sqlx::query("update orders set paid = true where id = $1").bind(order).execute(&mut *tx).await?;
///     sagadesk_participant::enqueue(&mut tx, "order.paid", order, serde_json::json!({ "order": order })).await?;
///     Ok(tx.commit().await?)
/// }
/// ```
pub async fn enqueue(db: &mut PgConnection, topic: &str, key: &str, payload: impl Serialize) -> Result<Uuid, Error> {
    // As text, since sqlx would send JSON as jsonb.
    let payload = serde_json::to_string(&payload).map_err(|error| Error::Handler(error.into()))?;
    let enqueue = sqlx::query_scalar("select sagadesk.enqueue($1, $2, $3)");
    Ok(enqueue.bind(topic).bind(key).bind(payload).fetch_one(db).await?)
}
