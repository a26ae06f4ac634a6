//! Reading a column as a time, whatever type a team keeps its times in.

use store::Result;

use super::{
    column::{Column, ColumnKind},
    table::Table,
};
use crate::database::Dialect;

const HOUR_MS: i128 = 3_600_000;

/// Each string is an SQL expression. Those that read the column give an instant.
#[derive(Clone)]
pub struct TimeColumn {
    pub column: Column,
    /// The time that it holds. It may be infinite.
    pub instant: String,
    /// The latest time that it can mean. Only this may decide that a row is old enough to delete.
    pub latest: String,
    /// The value that says "now" in a column of a time type.
    pub now: String,
}

impl TimeColumn {
    /// The time for a person to read. `infinity` and MySQL's zero are usual ways to say never, and no Rust time holds them.
    pub fn shown(&self) -> String {
        format!("case when {0} between '1000-01-02' and '9999-12-30' then {0} end", self.instant)
    }

    /// A condition that its time is surely before this one. It is in a form that an index serves, if [`Self::is_indexed`].
    pub fn is_before(&self, time: &str) -> String {
        let (column, dialect) = (&self.column, self.column.dialect);
        // No zone is further ahead of UTC.
        let may_be = (dialect == Dialect::MySql && column.is_local_time())
            .then(|| format!("{column} < {}", dialect.plus(time, 15 * HOUR_MS)));
        super::all_of(may_be.into_iter().chain([is_past(&self.latest, time)]))
    }

    /// Whether an index gives the rows in the order of this time.
    pub fn is_indexed(&self) -> bool {
        let column = &self.column;
        let is_served = column.dialect == Dialect::MySql || !column.is_local_time();
        column.index.is_some() && column.kind() == ColumnKind::Time && is_served
    }
}

/// A condition that one time is before another. A zero time is how some programs say that there is none.
pub(crate) fn is_past(time: &str, other: &str) -> String {
    format!("{time} < {other} and {time} > '1971-01-01'")
}

impl Table {
    /// The column of this role as a time, if the table has one.
    pub fn optional_time(&self, role: &str, mapped: &Option<String>) -> Result<Option<TimeColumn>> {
        let time = |column: Column| {
            self.time(&column).ok_or_else(|| {
                let remedy = format!("Map `{role}` to a timestamp, a date, or a number that counts from 1970.");
                self.unfit(format!("has {column} of type {}, which is not a time. {remedy}", column.type_name))
            })
        };
        self.optional_column(role, mapped)?.map(time).transpose()
    }

    /// The column as a time, unless its type holds none.
    pub fn time(&self, column: &Column) -> Option<TimeColumn> {
        let (dialect, zone) = (self.dialect, &self.zone);
        let exact = |instant: String| (instant.clone(), instant, dialect.now().to_owned());
        let (instant, latest, now) = match column.kind() {
            ColumnKind::Time if column.is_local_time() => {
                let is_day = column.type_name == "date";
                let local = if dialect == Dialect::MySql {
                    format!("cast({column} as datetime(6))")
                } else {
                    column.to_string()
                };
                let end = if is_day { dialect.plus(&local, 24 * HOUR_MS) } else { local.clone() };
                // The last zone on earth reaches a local time twelve hours after UTC does.
                let latest = match dialect {
                    _ if zone.is_declared => zone.instant(dialect, &end),
                    Dialect::Postgres => format!("({end} at time zone 'Etc/GMT+12')"),
                    Dialect::MySql => dialect.plus(&end, 12 * HOUR_MS),
                };
                (zone.instant(dialect, &local), latest, zone.now(dialect))
            }
            ColumnKind::Time => exact(column.to_string()),
            ColumnKind::Number => exact(counted_from_1970(column)),
            ColumnKind::Boolean | ColumnKind::Other => return None,
        };
        Some(TimeColumn { column: column.clone(), instant, latest, now })
    }
}

/// Between 2001 and 2286, seconds, milliseconds, microseconds and nanoseconds each have their own number of digits, and
/// so do .NET's ticks since the year 1. Any other number is not known to be a time.
fn counted_from_1970(column: &Column) -> String {
    let units = [0, 3, 6, 9].map(|digits| {
        format!("when {column} >= 1e{} and {column} < 1e{} then {column} / 1e{digits}", 9 + digits, 10 + digits)
    });
    let ticks = format!("when {column} >= 6.31e17 and {column} < 7.21e17 then {column} / 1e7 - 62135596800");
    let seconds = format!("case {} {ticks} end", units.join(" "));
    match column.dialect {
        Dialect::Postgres => format!("to_timestamp({seconds})"),
        Dialect::MySql => {
            format!("(timestamp '1970-01-01 00:00:00.000000' + interval round({seconds} * 1e6) microsecond)")
        }
    }
}
