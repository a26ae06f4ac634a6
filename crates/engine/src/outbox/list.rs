//! Finding messages: a source's row, and what we know of its failures.

use std::time::Duration;

use futures::future::join_all;
use model::{
    access::{Caller, Right},
    problem::Problem,
    text::{clip, storable},
    time::Time,
    view::{Found, Message, MessageAction, MessageFilter, MessageState, Page},
};
use sqlx::AssertSqlSafe;

use super::{
    BRIEF, Outbox,
    failures::{Failure, Stage},
    table::{Heading, OutboxTable},
};
use crate::{Engine, Result, sources::Document};

const PAGE: usize = 50;
const MOST_PARKED: i64 = 200;
const PAYLOAD_CHARS: usize = 16_000;
/// How long a look-up in all sources waits for one of them.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(sqlx::FromRow)]
struct Row {
    #[sqlx(flatten)]
    heading: Heading,
    /// What the table itself says.
    state: String,
    delivered_at: Option<Time>,
    payload: Option<Document>,
}

impl Engine {
    /// Newest first.
    pub async fn messages(&self, caller: &Caller, source: &str, filter: &MessageFilter) -> Result<Page<Message>> {
        caller.require(Right::Read)?;
        let outbox = self.outbox(source)?;
        let table = outbox.table().await?;
        // Of a failure's state the list has just those messages, and of a row's state all but those.
        let (stages, state): (&[Stage], _) = match filter.state {
            None => (&[], "true".to_owned()),
            Some(MessageState::Pending) => (
                &[Stage::Failing, Stage::Parked, Stage::Discarding],
                format!("{} and not {}", table.marks.is_pending, table.is_among("$1")),
            ),
            Some(state @ (MessageState::Delivered | MessageState::Cancelled | MessageState::Unknown)) => (
                &[Stage::Discarding, Stage::Discarded, Stage::Replaying],
                format!("{} = '{}' and not {}", state_of_row(&table), <&str>::from(state), table.is_among("$1")),
            ),
            Some(MessageState::Failing) => (&[Stage::Failing], table.is_among("$1")),
            Some(MessageState::Parked) => (&[Stage::Parked], table.is_among("$1")),
            Some(MessageState::Discarded) => (&[Stage::Discarding, Stage::Discarded], table.is_among("$1")),
        };
        let ids = sqlx::query_scalar("select id from failed_messages where source = $1 and state = any($2)");
        let ids = ids.bind(source).bind(stages).fetch_all(&self.pool).await?;
        let mut conditions = vec![state];
        conditions.extend(filter.key.as_ref().map(|_| format!("{} = $2", table.bare_key)));
        conditions.extend(filter.after.as_ref().map(|_| table.is_before("$3")));
        let search = Search { condition: conditions.join(" and "), ids, filter, with_payload: false };
        let bad_cursor = || Problem::invalid("`after` is not a message's id. Pass the `next` of the page before.");
        let messages = self.search_outbox(caller, outbox, &table, search).await?.ok_or_else(bad_cursor)?;
        Ok(Page::cut(messages, PAGE, |message| message.id.clone()))
    }

    pub async fn message(&self, caller: &Caller, source: &str, id: &str) -> Result<Message> {
        caller.require(Right::Read)?;
        let outbox = self.outbox(source)?;
        let (table, filter) = (outbox.table().await?, &MessageFilter::default());
        let search = Search { condition: table.is_among("$1"), ids: vec![storable(id)], filter, with_payload: true };
        let found = self.search_outbox(caller, outbox, &table, search).await?.and_then(|mut found| found.pop());
        Ok(found.ok_or_else(|| Problem::not_found(format!("message {:?} in {source}", clip(id, 100))))?)
    }

    /// The longest parked first. No source is asked.
    pub async fn parked_messages(&self, caller: &Caller) -> Result<Vec<Message>> {
        caller.require(Right::Read)?;
        let sources: Vec<&str> = self.outboxes.iter().map(|outbox| outbox.name()).collect();
        let parked = sqlx::query_as(
            "select * from failed_messages where source = any($1) and state = 'parked' order by parked_at, id limit $2",
        );
        let parked: Vec<Failure> = parked.bind(sources).bind(MOST_PARKED).fetch_all(&self.pool).await?;
        let message = |failure: &Failure| {
            let row = Row {
                heading: failure.heading.clone(),
                state: "pending".to_owned(),
                delivered_at: None,
                payload: None,
            };
            Ok(self.message_view(caller, self.outbox(&failure.source)?, row, Some(failure), false))
        };
        parked.iter().map(message).collect()
    }

    /// The newest page of each source, oldest first.
    pub async fn messages_with_key(&self, caller: &Caller, key: &str) -> Result<Found<Message>> {
        caller.require(Right::Read)?;
        let filter = MessageFilter { key: Some(key.to_owned()), ..MessageFilter::default() };
        let mut asked = Vec::new();
        for outbox in &self.outboxes {
            asked.push(tokio::time::timeout(PATIENCE, self.messages(caller, outbox.name(), &filter)));
        }
        let mut found = Found::default();
        for (answer, outbox) in join_all(asked).await.into_iter().zip(&self.outboxes) {
            match answer {
                Ok(Ok(page)) => found.items.extend(page.items.into_iter().rev()),
                _ => found.unanswered.push(outbox.name().to_owned()),
            }
        }
        found.items.sort_by_key(|message| message.created_at);
        Ok(found)
    }

    /// None if an id that was asked for cannot be one of this table's.
    async fn search_outbox(
        &self,
        caller: &Caller,
        outbox: &Outbox,
        table: &OutboxTable,
        Search { condition, ids, filter, with_payload }: Search<'_>,
    ) -> Result<Option<Vec<Message>>> {
        let (OutboxTable { name, delivered_at, .. }, state) = (table, state_of_row(table));
        let payload = match with_payload {
            // Of bytes this counts bytes, and a character may take four.
            true => format!("substring({} for 4 * ({PAYLOAD_CHARS} + 1))", table.payload.document()),
            false => "null::text".to_owned(),
        };
        let (heading, order) = (table.heading(), table.newest_first());
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "select {heading}, {state} as state, {delivered_at} as delivered_at, {payload} as payload
             from {name} m where {condition} order by {order} limit {PAGE} + 1"
        )));
        let query =
            query.bind(ids).bind(filter.key.as_deref().map(storable)).bind(filter.after.as_deref().map(storable));
        let is_bad_value =
            |error: &dyn sqlx::error::DatabaseError| error.code().is_some_and(|code| code.starts_with("22"));
        let rows = outbox.within(BRIEF, async |connection| match query.fetch_all(connection).await {
            Err(sqlx::Error::Database(error)) if is_bad_value(&*error) => Ok(None),
            rows => Ok(Some(rows?)),
        });
        let Some::<Vec<Row>>(rows) = rows.await? else { return Ok(None) };
        let failures =
            self.failures(outbox.name(), &rows.iter().map(|row| &*row.heading.id).collect::<Vec<_>>()).await?;
        let message = |row: Row| {
            let is_its = |failure: &&Failure| {
                let holds_its_key = matches!(failure.state, Stage::Failing | Stage::Parked);
                failure.heading.id == row.heading.id && (holds_its_key || failure.heading.is_same_message(&row.heading))
            };
            let failure = failures.iter().find(is_its);
            self.message_view(caller, outbox, row, failure, table.marks.writes.is_some())
        };
        Ok(Some(rows.into_iter().map(message).collect()))
    }

    fn message_view(
        &self,
        caller: &Caller,
        outbox: &Outbox,
        row: Row,
        failure: Option<&Failure>,
        can_replay: bool,
    ) -> Message {
        use {MessageAction::*, MessageState::*};
        let (state, actions): (_, &[_]) =
            match (failure.map(|failure| failure.state), row.state.parse().unwrap_or(Unknown)) {
                (Some(Stage::Failing), Pending) => (Failing, &[Retry, Discard]),
                (Some(Stage::Parked), Pending) => (Parked, &[Retry, Discard]),
                (Some(Stage::Discarding), _) => (Discarded, &[]),
                (Some(Stage::Discarded | Stage::Replaying), Delivered | Cancelled) => (Discarded, &[Replay]),
                (_, Delivered) if can_replay => (Delivered, &[Replay]),
                (_, state) => (state, &[]),
            };
        let failure = failure.filter(|_| matches!(state, Failing | Parked | Discarded));
        let forgotten_before = outbox.settings.keys_last.before(self.now());
        let Heading { id, topic, key, created_at } = row.heading;
        Message {
            source: outbox.name().to_owned(),
            delivered_at: row.delivered_at.filter(|_| state == Delivered),
            tries: failure.map_or(0, |failure| failure.tries as u32),
            last_error: failure.map(|failure| caller.sight_of(failure.last_error.clone())),
            next_try_at: failure.and_then(|failure| failure.next_try_at),
            parked_at: failure.and_then(|failure| failure.parked_at),
            waiting_behind: failure.filter(|_| state != Discarded).map_or(0, |failure| failure.waiting_behind),
            payload: row.payload.map(|payload| caller.sight_of(clip(&payload.shown(), PAYLOAD_CHARS))),
            // A message of unknown age may be of any age.
            is_past_keys: actions.contains(&Replay)
                && created_at.or(row.delivered_at).is_none_or(|at| at < forgotten_before),
            actions: if caller.may(Right::Act) && outbox.source.config.writable {
                actions.to_vec()
            } else {
                Vec::new()
            },
            id,
            topic,
            key,
            state,
            created_at,
        }
    }
}

/// An expression for the [`MessageState`] that the table itself gives a row.
fn state_of_row(OutboxTable { marks, .. }: &OutboxTable) -> String {
    format!(
        "case when {} then 'pending' when {} then 'delivered' when {} then 'cancelled' else 'unknown' end",
        marks.is_pending, marks.is_delivered, marks.is_cancelled
    )
}

/// In `condition`, `$1` is `ids`, `$2` the filter's key and `$3` its `after`.
struct Search<'a> {
    condition: String,
    ids: Vec<String>,
    filter: &'a MessageFilter,
    with_payload: bool,
}
