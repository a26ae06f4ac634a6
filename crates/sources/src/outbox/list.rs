//! Reading an outbox's messages in any state, for people.

use model::{
    text::{clip, storable},
    time::Time,
    view::{MessageFilter, MessageState},
};
use sqlx::AssertSqlSafe;
use store::{Heading, Result};

use super::{BRIEF, Outbox, table::OutboxTable};
use crate::Document;

/// How many messages a page has.
pub const MESSAGES_PER_PAGE: usize = 50;
const PAYLOAD_CHARS: usize = 16_000;

/// Which rows to list.
pub enum Rows {
    All,
    /// Those that the table itself gives this state, but for these ids.
    InState(MessageState, Vec<String>),
    WithIds(Vec<String>),
    /// The one with this id, and the beginning of its payload.
    One(String),
}

/// A message as its table has it.
#[derive(sqlx::FromRow)]
pub struct MessageRow {
    #[sqlx(flatten)]
    pub heading: Heading,
    /// A [`MessageState`].
    pub state: String,
    pub delivered_at: Option<Time>,
    /// The table has a way to make it pending again.
    pub can_replay: bool,
    payload: Option<Document>,
}

impl MessageRow {
    /// A pending message, of which only this much is known.
    pub fn pending(heading: Heading) -> Self {
        Self { heading, state: "pending".to_owned(), delivered_at: None, can_replay: false, payload: None }
    }

    /// As much of its payload as a page shows, if that was read.
    pub fn payload(&self) -> Option<String> {
        self.payload.clone().map(|payload| clip(&payload.shown(), PAYLOAD_CHARS))
    }
}

impl Outbox {
    /// A page of the rows with the filter's key, newest first, and one more if there is one. Nothing if an id that was
    /// asked for cannot be one of this table's.
    pub async fn list(&self, rows: Rows, filter: &MessageFilter) -> Result<Option<Vec<MessageRow>>> {
        let table = self.table().await?;
        let OutboxTable { name, delivered_at, marks, .. } = &*table;
        let state = format!(
            "case when {} then 'pending' when {} then 'delivered' when {} then 'cancelled' else 'unknown' end",
            marks.is_pending, marks.is_delivered, marks.is_cancelled
        );
        let payload = match rows {
            // Of bytes this counts bytes, and a character may take four.
            Rows::One(_) => format!("substring({} for 4 * ({PAYLOAD_CHARS} + 1))", table.payload.document()),
            _ => "null::text".to_owned(),
        };
        let is_among = table.is_among("$1");
        let (mut condition, ids) = match rows {
            Rows::All => ("true".to_owned(), Vec::new()),
            Rows::InState(MessageState::Pending, ids) => (format!("{} and not {is_among}", marks.is_pending), ids),
            Rows::InState(wanted, ids) => (format!("{state} = '{}' and not {is_among}", <&str>::from(wanted)), ids),
            Rows::WithIds(ids) => (is_among, ids),
            Rows::One(id) => (is_among, vec![storable(&id)]),
        };
        condition.extend(filter.key.as_ref().map(|_| format!(" and {} = $2", table.bare_key)));
        condition.extend(filter.after.as_ref().map(|_| format!(" and {}", table.is_before("$3"))));
        let (heading, order, can_replay) = (table.heading(), table.newest_first(), marks.writes.is_some());
        let query = sqlx::query_as(AssertSqlSafe(format!(
            "select {heading}, {state} as state, {delivered_at} as delivered_at, {can_replay} as can_replay, {payload} as payload
             from {name} m where {condition} order by {order} limit {MESSAGES_PER_PAGE} + 1"
        )));
        let query =
            query.bind(ids).bind(filter.key.as_deref().map(storable)).bind(filter.after.as_deref().map(storable));
        let is_bad_value =
            |error: &dyn sqlx::error::DatabaseError| error.code().is_some_and(|code| code.starts_with("22"));
        let rows = self.within(BRIEF, async |connection| match query.fetch_all(connection).await {
            Err(sqlx::Error::Database(error)) if is_bad_value(&*error) => Ok(None),
            rows => Ok(Some(rows?)),
        });
        rows.await
    }
}
