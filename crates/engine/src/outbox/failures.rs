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

use super::{Outbox, table::Heading};
use crate::{Engine, Result};

const ERROR_CHARS: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq, sqlx::Encode, sqlx::Decode)]
#[sqlx(rename_all = "snake_case")]
pub(super) enum Stage {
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

#[derive(sqlx::FromRow)]
pub(super) struct Failure {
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

pub(super) struct Refusal<'a> {
    pub heading: &'a Heading,
    pub sink: Option<&'a str>,
    pub cause: &'a str,
    pub tries: u32,
    pub fate: Fate,
}

/// What becomes of a message that was not delivered.
#[derive(Clone, Copy)]
pub(super) enum Fate {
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

impl Engine {
    pub(super) async fn failures(&self, source: &str, ids: &[&str]) -> Result<Vec<Failure>> {
        let query = sqlx::query_as("select * from failed_messages where source = $1 and id = any($2)");
        Ok(query.bind(source).bind(ids).fetch_all(&self.pool).await?)
    }

    /// Backs the message off, or parks it and opens its case. One that was discarded meanwhile stays so.
    pub(super) async fn record_refusal(&self, outbox: &Outbox, refusal: Refusal<'_>) -> Result<()> {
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
        .bind(outbox.name())
        .bind(&heading.id)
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
            tracing::warn!(source = outbox.name(), id = heading.id, tries, "a message is parked");
        }
        Ok(())
    }

    /// Forgets those of the messages that are at one of the `stages`, and closes their cases.
    pub(super) async fn forget_failures(&self, source: &str, ids: &[String], stages: &[Stage]) -> Result<()> {
        let forget = sqlx::query(
            "with forgotten as (
                 delete from failed_messages where source = $1 and id = any($2) and state = any($3) returning id)
             update cases set closed_at = now() where source = $1 and message_id in (table forgotten) and closed_at is null",
        );
        forget.bind(source).bind(ids).bind(stages).execute(&self.pool).await?;
        Ok(())
    }

    /// Marks discarded messages in their source, which lets their keys go on.
    pub(super) async fn finish_discarding(&self, outbox: &Outbox, ids: &[String]) -> Result<()> {
        let table = outbox.table().await?;
        outbox.within(super::BRIEF, async |connection| table.mark_discarded(connection, ids).await).await?;
        let finish = sqlx::query(
            "update failed_messages set state = 'discarded' where source = $1 and id = any($2) and state = 'discarding'",
        );
        finish.bind(outbox.name()).bind(ids).execute(&self.pool).await?;
        Ok(())
    }
}

/// Each of these returns whether the message was at a stage that allows it.
pub(super) async fn retry(connection: &mut PgConnection, source: &str, id: &str) -> Result<bool> {
    let retry = sqlx::query(
        "update failed_messages set state = 'failing', next_try_at = now(), parked_at = null
         where source = $1 and id = $2 and state in ('failing', 'parked')",
    );
    Ok(retry.bind(source).bind(id).execute(connection).await?.rows_affected() > 0)
}

pub(super) async fn discard(connection: &mut PgConnection, source: &str, id: &str) -> Result<bool> {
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

pub(super) async fn replay_discarded(connection: &mut PgConnection, source: &str, id: &str) -> Result<bool> {
    let replay = sqlx::query(
        "update failed_messages set state = 'replaying', tries = 0
         where source = $1 and id = $2 and state in ('discarded', 'replaying')",
    );
    Ok(replay.bind(source).bind(id).execute(connection).await?.rows_affected() > 0)
}
