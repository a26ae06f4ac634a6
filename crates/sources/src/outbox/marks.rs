//! How an outbox table says what has become of each message.

use config::Statuses;
use store::Result;

use crate::catalogue::{Column, ColumnKind, Table, TimeColumn};

/// The conditions are SQL on a row. A row that meets none of the first three is of an unknown state.
pub(crate) struct Marks {
    pub is_pending: String,
    pub is_delivered: String,
    pub is_cancelled: String,
    /// Of a pending row: the team's relay has failed with it, and has given it up.
    pub is_failing: String,
    pub is_parked: String,
    /// Pending or unknown. None for a table that says nothing of delivery.
    pub is_unsettled: Option<String>,
    pub delivered_at: Option<TimeColumn>,
    /// None where the table has no way to say what we have done.
    pub writes: Option<Writes>,
    /// A column that may well decide what is to be sent, and whose values nobody has explained.
    pub unexplained: Option<Column>,
}

/// The `set` list that puts a row into each state.
pub(crate) struct Writes {
    pub delivered: String,
    pub discarded: String,
    pub pending: String,
}

impl Marks {
    pub fn new(table: &Table, settings: &config::Outbox) -> Result<Self> {
        let marks = Self::of_delivery(table, settings)?;
        Ok(Self {
            is_failing: table.condition("failing", settings.failing.as_ref())?,
            is_parked: table.condition("parked", settings.parked.as_ref())?,
            // A library's relay may not expect its rows to be changed under it.
            writes: marks.writes.filter(|_| settings.layout.is_none()),
            ..marks
        })
    }

    /// An expression for a row's [`MessageState`](model::view::MessageState).
    pub fn state(&self) -> String {
        let Self { is_pending, is_delivered, is_cancelled, is_failing, is_parked, .. } = self;
        format!(
            "case when {is_pending} then case when {is_parked} then 'parked' when {is_failing} then 'failing' else 'pending' end
                  when {is_delivered} then 'delivered' when {is_cancelled} then 'cancelled' else 'unknown' end"
        )
    }

    fn of_delivery(table: &Table, settings: &config::Outbox) -> Result<Self> {
        let columns = &settings.columns;
        if settings.deleted_on_delivery {
            return Ok(Self { is_pending: "true".to_owned(), is_unsettled: Some("true".to_owned()), ..Self::none() });
        }
        if !settings.marks_delivery {
            return Ok(Self::none());
        }
        let Some(statuses) = settings.statuses.as_ref().filter(|statuses| statuses.all().next().is_some()) else {
            let is_status = |column: &&Column| ["status", "state"].contains(&&*column.name.to_lowercase());
            let is_mapped = |column: &&Column| columns.published_at.as_ref() == Some(&column.name);
            let status = table.columns().iter().find(|column| is_status(column) && !is_mapped(column));
            let unexplained = status.filter(|_| settings.statuses.is_none()).cloned();
            return Ok(Self {
                unexplained,
                ..Self::by_mark(table, &table.column("published_at", &columns.published_at)?)?
            });
        };
        let mark = table.optional_column("published_at", &columns.published_at)?.filter(can_be_unset);
        let mark = mark.map(|mark| Self::by_mark(table, &mark)).transpose()?;
        Ok(Self::by_status(&table.column("status", &columns.status)?, statuses, mark))
    }

    fn none() -> Self {
        let [is_pending, is_delivered, is_cancelled, is_failing, is_parked] = ["false"; 5].map(str::to_owned);
        let (is_unsettled, delivered_at, writes, unexplained) = Default::default();
        Self {
            is_pending,
            is_delivered,
            is_cancelled,
            is_failing,
            is_parked,
            is_unsettled,
            delivered_at,
            writes,
            unexplained,
        }
    }

    fn by_mark(table: &Table, mark: &Column) -> Result<Self> {
        // A number that marks delivery is as often a flag as a time.
        let delivered_at = table.time(mark).filter(|_| mark.kind() == ColumnKind::Time);
        let (is_pending, marked, unmarked) = match (mark.kind(), &delivered_at) {
            (ColumnKind::Time, Some(time)) if can_be_unset(mark) => {
                (format!("{mark} is null"), time.now.as_str(), "null")
            }
            (ColumnKind::Boolean, _) => (format!("{mark} is not true"), "true", "false"),
            (ColumnKind::Number, _) => (format!("({mark} = 0 or {mark} is null)"), "1", "0"),
            _ => {
                return Err(table.unfit(format!(
                    "has {mark} of type {}, which cannot mark delivery. Map `published_at` to a boolean, a number or a \
                     time that may be null, or explain a status column with `statuses`.",
                    mark.type_name
                )));
            }
        };
        let delivered = format!("{mark} = {marked}");
        Ok(Self {
            is_delivered: format!("not ({is_pending})"),
            is_unsettled: Some(is_pending.clone()),
            writes: Some(Writes { discarded: delivered.clone(), delivered, pending: format!("{mark} = {unmarked}") }),
            is_pending,
            delivered_at,
            ..Self::none()
        })
    }

    /// The status decides. But a row that is pending by its status and has its `mark` may have been sent, and is unknown.
    fn by_status(status: &Column, statuses: &Statuses, mark: Option<Self>) -> Self {
        let Statuses { pending, delivered, cancelled } = statuses;
        let is_among = |values: &[String]| status.is_in(values.iter().map(|value| Some(value.as_str())));
        let is_unmarked = mark.as_ref().map_or("true", |mark| &mark.is_pending);
        let set = |values: &[String], of_mark: fn(&Writes) -> &String| {
            let also = mark.iter().flat_map(|mark| &mark.writes).map(|writes| format!(", {}", of_mark(writes)));
            Some(format!("{status} = {}{}", status.literal(values.first()?)?, also.collect::<String>()))
        };
        let writes = (|| {
            Some(Writes {
                delivered: set(&delivered.0, |writes| &writes.delivered)?,
                discarded: match cancelled.0.first() {
                    Some(cancelled) => format!("{status} = {}", status.literal(cancelled)?),
                    None => set(&delivered.0, |writes| &writes.discarded)?,
                },
                pending: set(&pending.0, |writes| &writes.pending)?,
            })
        })();
        Self {
            is_pending: format!("({} and {is_unmarked})", is_among(&pending.0)),
            is_delivered: is_among(&delivered.0),
            is_cancelled: is_among(&cancelled.0),
            is_unsettled: Some(
                status.is_not_in(delivered.0.iter().chain(&cancelled.0).map(|value| Some(value.as_str()))),
            ),
            delivered_at: mark.and_then(|mark| mark.delivered_at),
            writes,
            ..Self::none()
        }
    }
}

/// A time that cannot be null is there from the start, and says nothing of delivery.
fn can_be_unset(mark: &Column) -> bool {
    mark.kind() != ColumnKind::Time || mark.is_nullable
}
