//! Finding messages: a source's row, and what we know of its failures.

use std::time::Duration;

use futures::future::join_all;
use model::{
    access::{Caller, Right},
    problem::Problem,
    text::clip,
    view::{Found, Message, MessageAction, MessageFilter, MessageState, Page},
};
use sources::{MESSAGES_PER_PAGE, MessageRow, Outbox, Rows};
use store::{Failure, Heading, Result, Stage};

use super::Messages;

const MOST_PARKED: i64 = 200;
/// How long a look-up in all sources waits for one of them.
const SOURCE_TIMEOUT: Duration = Duration::from_secs(2);

impl Messages {
    /// A page of an outbox's messages, newest first.
    pub async fn list(&self, caller: &Caller, source: &str, filter: &MessageFilter) -> Result<Page<Message>> {
        caller.require(Right::Read)?;
        let outbox = self.outboxes.get(source)?;
        let ids_at = async |stages: &[Stage]| {
            let ids = sqlx::query_scalar("select id from failed_messages where source = $1 and state = any($2)");
            ids.bind(source).bind(stages).fetch_all(&self.pool).await
        };
        // Of a failure's state the list has just those messages, and of a row's state all but those.
        let rows = match filter.state {
            None => Rows::All,
            Some(state @ MessageState::Pending) => {
                Rows::InState(state, ids_at(&[Stage::Failing, Stage::Parked, Stage::Discarding]).await?)
            }
            Some(state @ (MessageState::Delivered | MessageState::Cancelled | MessageState::Unknown)) => {
                Rows::InState(state, ids_at(&[Stage::Discarding, Stage::Discarded, Stage::Replaying]).await?)
            }
            // Where the team's own relay delivers, only the table knows of its failures.
            Some(state @ (MessageState::Failing | MessageState::Parked)) if outbox.sinks.is_empty() => {
                Rows::InState(state, Vec::new())
            }
            Some(MessageState::Failing) => Rows::WithIds(ids_at(&[Stage::Failing]).await?),
            Some(MessageState::Parked) => Rows::WithIds(ids_at(&[Stage::Parked]).await?),
            Some(MessageState::Discarded) => Rows::WithIds(ids_at(&[Stage::Discarding, Stage::Discarded]).await?),
        };
        let bad_cursor = || Problem::invalid("`after` is not a message's id. Pass the `next` of the page before.");
        let messages = self.search_outbox(caller, outbox, rows, filter).await?.ok_or_else(bad_cursor)?;
        Ok(Page::cut(messages, MESSAGES_PER_PAGE, |message| message.id.clone()))
    }

    /// One message, with its payload.
    pub async fn show(&self, caller: &Caller, source: &str, id: &str) -> Result<Message> {
        caller.require(Right::Read)?;
        let outbox = self.outboxes.get(source)?;
        let found = self.search_outbox(caller, outbox, Rows::One(id.to_owned()), &MessageFilter::default()).await?;
        let found = found.and_then(|mut found| found.pop());
        Ok(found.ok_or_else(|| Problem::not_found(format!("message {:?} in {source}", clip(id, 100))))?)
    }

    /// The longest parked first. No source is asked.
    pub async fn parked(&self, caller: &Caller) -> Result<Vec<Message>> {
        caller.require(Right::Read)?;
        let sources: Vec<&str> = self.outboxes.0.iter().map(|outbox| outbox.name()).collect();
        let parked = sqlx::query_as(
            "select * from failed_messages where source = any($1) and state = 'parked' order by parked_at, id limit $2",
        );
        let parked: Vec<Failure> = parked.bind(sources).bind(MOST_PARKED).fetch_all(&self.pool).await?;
        let message = |failure: &Failure| {
            let row = MessageRow::pending(failure.heading.clone());
            Ok(self.message_view(caller, self.outboxes.get(&failure.source)?, row, Some(failure)))
        };
        parked.iter().map(message).collect()
    }

    /// The newest page of each source, oldest first.
    pub async fn with_key(&self, caller: &Caller, key: &str) -> Result<Found<Message>> {
        caller.require(Right::Read)?;
        let filter = MessageFilter { key: Some(key.to_owned()), ..MessageFilter::default() };
        let mut asked = Vec::new();
        for outbox in &self.outboxes.0 {
            asked.push(tokio::time::timeout(SOURCE_TIMEOUT, self.list(caller, outbox.name(), &filter)));
        }
        let mut found = Found::default();
        for (answer, outbox) in join_all(asked).await.into_iter().zip(&self.outboxes.0) {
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
        rows: Rows,
        filter: &MessageFilter,
    ) -> Result<Option<Vec<Message>>> {
        let Some(rows) = outbox.list(rows, filter).await? else { return Ok(None) };
        let failures = self
            .failures
            .find_failures(outbox.name(), &rows.iter().map(|row| &*row.heading.id).collect::<Vec<_>>())
            .await?;
        let message = |row: MessageRow| {
            let is_its = |failure: &&Failure| {
                let holds_its_key = matches!(failure.state, Stage::Failing | Stage::Parked);
                failure.heading.id == row.heading.id && (holds_its_key || failure.heading.is_same_message(&row.heading))
            };
            let failure = failures.iter().find(is_its);
            self.message_view(caller, outbox, row, failure)
        };
        Ok(Some(rows.into_iter().map(message).collect()))
    }

    fn message_view(&self, caller: &Caller, outbox: &Outbox, row: MessageRow, failure: Option<&Failure>) -> Message {
        use MessageAction::*;
        use MessageState::*;
        let (state, actions): (_, &[_]) =
            match (failure.map(|failure| failure.state), row.state.parse().unwrap_or(Unknown)) {
                (Some(Stage::Failing), Pending) => (Failing, &[Retry, Discard]),
                (Some(Stage::Parked), Pending) => (Parked, &[Retry, Discard]),
                (Some(Stage::Discarding), _) => (Discarded, &[]),
                (Some(Stage::Discarded | Stage::Replaying), Delivered | Cancelled) => (Discarded, &[Replay]),
                (_, Delivered) if row.can_replay => (Delivered, &[Replay]),
                (_, state) => (state, &[]),
            };
        let failure = failure.filter(|_| matches!(state, Failing | Parked | Discarded));
        let forgotten_before = outbox.settings.keys_last.before(self.clock.now());
        let payload = row.payload().map(|payload| caller.sight_of(payload));
        let Heading { id, topic, key, created_at } = row.heading;
        Message {
            source: outbox.name().to_owned(),
            delivered_at: row.delivered_at.filter(|_| state == Delivered),
            tries: failure.map_or(row.tries.unwrap_or(0).try_into().unwrap_or(0), |failure| failure.tries as u32),
            last_error: failure.map(|failure| caller.sight_of(failure.last_error.clone())),
            next_try_at: failure.and_then(|failure| failure.next_try_at),
            parked_at: failure.and_then(|failure| failure.parked_at),
            waiting_behind: failure.filter(|_| state != Discarded).map_or(0, |failure| failure.waiting_behind),
            payload,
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
