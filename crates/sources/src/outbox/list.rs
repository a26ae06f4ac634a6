//! Reading an outbox's messages in any state, for people.

use model::{
    text::clip,
    time::Time,
    view::{MessageFilter, MessageState},
};
use store::{Heading, Result};

use super::{BRIEF, Outbox, table::OutboxTable};
use crate::{
    Document,
    catalogue::all_of,
    database::{Values, is_bad_value},
};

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
    /// How often the team's own relay has tried it, if the table says.
    pub tries: Option<i64>,
    payload: Option<Document>,
}

impl MessageRow {
    /// A pending message, of which only this much is known.
    pub fn pending(heading: Heading) -> Self {
        Self { heading, state: "pending".to_owned(), delivered_at: None, can_replay: false, tries: None, payload: None }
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
        let OutboxTable { name, delivered_at, marks, tries, .. } = &*table;
        let (state, mut values) = (marks.state(), Values::new(name.dialect));
        let payload = match rows {
            // Of bytes this counts bytes, and a character may take four.
            Rows::One(_) => format!("substring({} from 1 for {})", table.payload.document(), 4 * (PAYLOAD_CHARS + 1)),
            _ => name.dialect.no_text(),
        };
        let mut conditions = match rows {
            Rows::All => Vec::new(),
            Rows::InState(wanted, ids) => {
                let is_unsent = matches!(wanted, MessageState::Pending | MessageState::Failing | MessageState::Parked);
                let others = format!("not ({})", table.is_among(&ids, &mut values));
                let by_index = is_unsent.then(|| marks.is_pending.clone());
                by_index.into_iter().chain([format!("{state} = '{}'", <&str>::from(wanted)), others]).collect()
            }
            Rows::WithIds(ids) => vec![table.is_among(&ids, &mut values)],
            Rows::One(id) => vec![table.is_among(&[id], &mut values)],
        };
        conditions.extend(filter.key.as_ref().map(|key| table.key_column.is_among(&[key], &mut values)));
        if let Some(after) = &filter.after {
            let Some(is_before) = table.is_before(after) else { return Ok(None) };
            conditions.push(is_before);
        }
        let (heading, order, can_replay) = (table.heading(), table.newest_first(), marks.writes.is_some());
        let select = values.statement(format!(
            "select {heading}, {state} as state, {delivered_at} as delivered_at, {can_replay} as can_replay, {tries} as tries,
                    {payload} as payload
             from {name} m where {} order by {order} limit {}",
            all_of(conditions),
            MESSAGES_PER_PAGE + 1,
        ));
        let rows = self.within(BRIEF, async |db| match db.all(select).await {
            Err(error) if is_bad_value(&error) => Ok(None),
            rows => rows.map(Some),
        });
        rows.await
    }
}
