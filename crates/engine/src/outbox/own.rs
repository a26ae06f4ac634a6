//! Our own outbox.

use model::json::Json;
use sqlx::PgConnection;

use crate::Result;

pub(crate) struct Announcement {
    pub sink: String,
    pub topic: String,
    pub key: String,
    pub payload: Json,
}

/// Enqueues in the caller's transaction. Callers that care for the order within a key must take turns by it.
pub(crate) async fn announce(connection: &mut PgConnection, announcements: &[Announcement]) -> Result<()> {
    if announcements.is_empty() {
        return Ok(());
    }
    let column = |value: fn(&Announcement) -> &str| announcements.iter().map(value).collect::<Vec<_>>();
    sqlx::query(
        "insert into announcements (sink, topic, key, payload)
         select * from unnest($1::text[], $2::text[], $3::text[], $4::text[])",
    )
    .bind(column(|a| &a.sink))
    .bind(column(|a| &a.topic))
    .bind(column(|a| &a.key))
    .bind(column(|a| a.payload.as_str()))
    .execute(connection)
    .await?;
    Ok(())
}
