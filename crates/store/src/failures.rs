//! Messages that a sink would not take, and their cases. All of this is in our database, not the source's.

use std::time::Duration;

use model::{
    text::{clip, storable},
    time::Time,
};
use sqlx::{
    PgConnection,
    postgres::{PgHasArrayType, PgTypeInfo},
};

use crate::{Pool, Result};

const ERROR_CHARS: usize = 500;

/// What the relay and the pages both know of a message.
#[derive(Clone, sqlx::FromRow)]
pub struct Heading {
    pub id: String,
    pub topic: String,
    pub key: String,
    pub created_at: Option<Time>,
}

impl Heading {
    /// Whether two with one id are one message, since an id may be used again after its table is emptied. Their times
    /// may have been read in different zones, which are whole quarters of an hour apart.
    pub fn is_same_message(&self, other: &Self) -> bool {
        let apart = self.created_at.zip(other.created_at).and_then(|(one, other)| (one - other).num_microseconds());
        (&self.topic, &self.key) == (&other.topic, &other.key) && apart.is_none_or(|apart| apart % 900_000_000 == 0)
    }
}

/// How far a failed message has come. The names are stored.
#[derive(Clone, Copy, PartialEq, Eq, sqlx::Encode, sqlx::Decode)]
#[sqlx(rename_all = "snake_case")]
pub enum Stage {
    Failing,
    Parked,
    /// Given up, but not yet marked in the source. Its key waits until it is.
    Discarding,
    Discarded,
    /// Discarded, and then asked for again.
    Replaying,
}

/// A derived type would be looked up by name, and that query discards an unnamed statement.
impl sqlx::Type<sqlx::Postgres> for Stage {
    fn type_info() -> PgTypeInfo {
        <String as sqlx::Type<sqlx::Postgres>>::type_info()
    }
}

impl PgHasArrayType for Stage {
    fn array_type_info() -> PgTypeInfo {
        String::array_type_info()
    }
}

/// What is stored of a message that has failed.
#[derive(sqlx::FromRow)]
pub struct Failure {
    pub source: String,
    #[sqlx(flatten)]
    pub heading: Heading,
    pub state: Stage,
    pub tries: i32,
    pub last_error: String,
    pub next_try_at: Option<Time>,
    pub parked_at: Option<Time>,
    pub waiting_behind: i64,
}

/// One failed try of a message, and what is to come of it.
pub struct Refusal<'a> {
    pub heading: &'a Heading,
    pub sink: Option<&'a str>,
    pub cause: &'a str,
    pub tries: u32,
    pub fate: Fate,
}

/// What becomes of a message that was not delivered.
#[derive(Clone, Copy)]
pub enum Fate {
    BackOff(Duration),
    /// With a time, it is tried again after that all the same, since the fault may yet prove to be the sink's.
    Park(Option<Duration>),
}

impl Failure {
    /// Whether the relay still tries it, with no person asking.
    pub fn is_tried(&self) -> bool {
        self.state == Stage::Replaying || self.next_try_at.is_some()
    }
}

/// The failed messages of every outbox.
pub struct Failures {
    pub(crate) pool: Pool,
}

impl Failures {
    /// The failures that there are among these messages.
    pub async fn find_failures(&self, source: &str, ids: &[&str]) -> Result<Vec<Failure>> {
        let query = sqlx::query_as("select * from failed_messages where source = $1 and id = any($2)");
        Ok(query.bind(source).bind(ids).fetch_all(&self.pool).await?)
    }

    /// Backs the message off, or parks it and opens its case. One that was discarded meanwhile stays so.
    pub async fn record_refusal(&self, source: &str, refusal: Refusal<'_>) -> Result<()> {
        let Refusal { heading, sink, cause, tries, fate } = refusal;
        let (is_parked, next_try_in) = match fate {
            Fate::BackOff(time) => (false, Some(time)),
            Fate::Park(time) => (true, time),
        };
        sqlx::query(
            "with failed as (
                 insert into failed_messages as f
                     (source, id, sink, topic, key, created_at, state, tries, last_error, next_try_at, parked_at)
                 values ($1, $2, $3, $4, $5, $6, case when $7 then 'parked' else 'failing' end, $8, $9,
                     now() + make_interval(secs => $10), case when $7 then now() end)
                 on conflict (source, id) do update
                 set (topic, key, created_at, state, tries, last_error, next_try_at, parked_at) = (
                     excluded.topic, excluded.key, excluded.created_at, excluded.state, excluded.tries,
                     excluded.last_error, excluded.next_try_at, case when $7 then coalesce(f.parked_at, now()) end)
                 where f.state in ('failing', 'parked', 'replaying') or (f.topic, f.key, f.created_at) is distinct from ($4, $5, $6)
                 returning source, id, parked_at)
             insert into cases (source, message_id, opened_at) select * from failed where parked_at is not null
             on conflict do nothing",
        )
        .bind(source).bind(&heading.id)
        .bind(sink)
        .bind(&heading.topic)
        .bind(&heading.key)
        .bind(heading.created_at)
        .bind(is_parked)
        .bind(tries as i32)
        .bind(storable(&clip(cause, ERROR_CHARS)))
        .bind(next_try_in.map(|time| time.as_secs_f64()))
        .execute(&self.pool)
        .await?;
        if is_parked {
            tracing::warn!(source, id = heading.id, tries, "a message is parked");
        }
        Ok(())
    }

    /// Forgets those of the messages that are at one of the `stages`, and closes their cases.
    pub async fn forget_failures(&self, source: &str, ids: &[String], stages: &[Stage]) -> Result<()> {
        let forget = sqlx::query(
            "with forgotten as (
                 delete from failed_messages where source = $1 and id = any($2) and state = any($3) returning id)
             update cases set closed_at = now() where source = $1 and message_id in (table forgotten) and closed_at is null",
        );
        forget.bind(source).bind(ids).bind(stages).execute(&self.pool).await?;
        Ok(())
    }

    /// Records that these discarded messages are marked in their source, which lets their keys go on.
    pub async fn finish_discarding(&self, source: &str, ids: &[String]) -> Result<()> {
        let finish = sqlx::query(
            "update failed_messages set state = 'discarded' where source = $1 and id = any($2) and state = 'discarding'",
        );
        finish.bind(source).bind(ids).execute(&self.pool).await?;
        Ok(())
    }
}

/// Makes a failing or parked message due now. Returns whether it was one.
pub async fn retry(connection: &mut PgConnection, source: &str, id: &str) -> Result<bool> {
    let retry = sqlx::query(
        "update failed_messages set state = 'failing', next_try_at = now(), parked_at = null
         where source = $1 and id = $2 and state in ('failing', 'parked')",
    );
    Ok(retry.bind(source).bind(id).execute(connection).await?.rows_affected() > 0)
}

/// Gives a failing or parked message up, and closes its case. Returns whether it was one.
pub async fn discard(connection: &mut PgConnection, source: &str, id: &str) -> Result<bool> {
    let discard = sqlx::query_scalar(
        "with discarded as (
             update failed_messages set state = 'discarding', discarded_at = now(), next_try_at = null, parked_at = null
             where source = $1 and id = $2 and state in ('failing', 'parked') returning id),
         closed as (
             update cases set closed_at = now()
             where source = $1 and message_id in (table discarded) and closed_at is null)
         select exists (table discarded)",
    );
    Ok(discard.bind(source).bind(id).fetch_one(connection).await?)
}

/// Asks for a discarded message again. Returns whether it was one.
pub async fn replay_discarded(connection: &mut PgConnection, source: &str, id: &str) -> Result<bool> {
    let replay = sqlx::query(
        "update failed_messages set state = 'replaying', tries = 0
         where source = $1 and id = $2 and state in ('discarded', 'replaying')",
    );
    Ok(replay.bind(source).bind(id).execute(connection).await?.rows_affected() > 0)
}
