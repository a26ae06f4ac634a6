//! Our own outbox: emitted calls and confirms, events, alerts and notices, each for one sink.

use futures::future::BoxFuture;
use model::{
    ids::OWN_SOURCE,
    json::Json,
    time::{Span, Time},
};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Pool, Result};

/// How long a delivered announcement is kept.
pub const KEEP_ANNOUNCEMENTS_FOR: Span = Span::seconds(7 * 86_400);

/// A condition that our outbox has a message to deliver.
pub const AN_ANNOUNCEMENT_IS_PENDING: &str =
    "(select min(sink) from announcements where published_at is null) is not null";
/// A condition that [`address_confirms`] has work.
pub const A_CONFIRM_IS_UNADDRESSED: &str = "(select min(sink) from announcements where published_at is null) = ''";
const CLEAN_BATCH: i64 = 5000;

/// A message for our outbox.
pub struct Announcement {
    /// What its consumer knows it by. A random one by default.
    pub id: Option<Uuid>,
    pub sink: String,
    pub topic: String,
    pub key: String,
    pub payload: Json,
}

/// Takes a message straight to its sink, with no outbox between.
pub trait Courier: Send + Sync {
    /// Tries once, and says why if the sink did not take it.
    fn deliver_now(&self, message: Announcement) -> BoxFuture<'_, Result<(), String>>;
}

/// Enqueues in the caller's transaction. Callers that care for the order within a key must take turns by it.
pub async fn announce(connection: &mut PgConnection, announcements: Vec<&Announcement>) -> Result<()> {
    if announcements.is_empty() {
        return Ok(());
    }
    let column = |value: fn(&Announcement) -> &str| announcements.iter().copied().map(value).collect::<Vec<_>>();
    sqlx::query(
        "insert into announcements (sink, topic, key, payload, event_id)
         select sink, topic, key, payload, coalesce(id, gen_random_uuid())
         from unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::uuid[]) as a(sink, topic, key, payload, id)",
    )
    .bind(column(|a| &a.sink))
    .bind(column(|a| &a.topic))
    .bind(column(|a| &a.key))
    .bind(column(|a| a.payload.as_str()))
    .bind(announcements.iter().map(|a| a.id).collect::<Vec<_>>())
    .execute(connection)
    .await?;
    Ok(())
}

/// Gives the confirms that a node with no `events` sink left unaddressed to this one. Each is written anew, since the
/// relay looks for messages by the order of their ids.
pub async fn address_confirms(pool: &Pool, sink: &str) -> Result<()> {
    let address = sqlx::query(
        "with taken as (delete from announcements where sink = '' and published_at is null returning *)
         insert into announcements (event_id, sink, topic, key, payload, created_at)
         select event_id, $1, topic, key, payload, created_at from taken order by id",
    );
    address.bind(sink).execute(pool).await?;
    Ok(())
}

/// Removes those that were delivered long ago. The condition is repeated on the row itself, so that a message which
/// has just been replayed stays.
pub async fn remove_old_announcements(pool: &Pool, now: Time) -> Result<()> {
    loop {
        let remove = sqlx::query_scalar::<_, i64>(
            "with removed as (
                 delete from announcements
                 where id in (select id from announcements where published_at < $1 limit $2) and published_at < $1
                 returning id::text),
             forgotten as (delete from failed_messages where source = $3 and id in (table removed))
             select count(*) from removed",
        );
        let remove = remove.bind(KEEP_ANNOUNCEMENTS_FOR.before(now)).bind(CLEAN_BATCH).bind(OWN_SOURCE);
        if pool.with_timeout(remove.fetch_one(pool)).await? < CLEAN_BATCH {
            return Ok(());
        }
    }
}
