//! Reading a column as a time, whatever type a team keeps its times in.

use sqlx::PgConnection;
use store::Result;

use super::{
    column::{Column, ColumnKind},
    table::{Table, literal},
};

/// The time zone of a source's `timestamp` and `date` columns.
#[derive(Clone, Default)]
pub(crate) struct Zone {
    pub name: String,
    /// The configuration names it. Otherwise it is the database's, which the team's own sessions need not use.
    is_declared: bool,
}

/// Our sessions ask for UTC, which hides the server's own setting. So this looks where that can come from: the
/// database's settings, the server's files, and last the log's zone, which `initdb` sets to the same.
const DATABASE_ZONE: &str = "
    select (select substr(setting, length('timezone=') + 1) from pg_db_role_setting, unnest(setconfig) as setting
            where setrole = 0 and setdatabase in (0, (select oid from pg_database where datname = current_database()))
              and setting ilike 'timezone=%' order by setdatabase desc limit 1),
           has_table_privilege('pg_file_settings', 'select') and has_function_privilege('pg_show_all_file_settings()', 'execute'),
           current_setting('log_timezone')";
const ZONE_IN_FILES: &str =
    "select setting from pg_file_settings where lower(name) = 'timezone' order by seqno desc limit 1";

impl Zone {
    /// The configured zone, or else the database's.
    pub async fn of(source: &config::Source, connection: &mut PgConnection) -> Result<Self> {
        if let Some(name) = source.zone.clone() {
            return Ok(Self { name, is_declared: true });
        }
        let (mut name, may_read_files, of_log): (Option<String>, bool, String) =
            sqlx::query_as(DATABASE_ZONE).fetch_one(&mut *connection).await?;
        if name.is_none() && may_read_files {
            name = sqlx::query_scalar(ZONE_IN_FILES).fetch_optional(connection).await?;
        }
        let name = name.unwrap_or(of_log);
        // As a setting, a number counts hours east of Greenwich. In `at time zone` it counts them west.
        let of_hours = |east: f64| {
            let minutes = (east.abs() * 60.0) as i64;
            format!("UTC{}{}:{:02}", if east < 0.0 { '+' } else { '-' }, minutes / 60, minutes % 60)
        };
        Ok(Self { name: name.parse().map_or(name.clone(), of_hours), is_declared: false })
    }
}

/// Each string is an SQL expression. Those that read the column give a `timestamptz`.
#[derive(Clone)]
pub(crate) struct TimeColumn {
    /// The time that it holds, in the form that an index serves. It may be infinite.
    pub instant: String,
    /// The latest time that it can mean. Only this may decide that a row is old enough to delete.
    pub latest: String,
    /// The value that says "now" in a column of a time type.
    pub now: String,
}

impl TimeColumn {
    /// The time for a person to read. `infinity` is a usual way to say never, and no Rust time can hold it.
    pub fn shown(&self) -> String {
        format!("case when {0} between '0001-01-02' and '9999-12-30' then {0} end", self.instant)
    }
}

/// The last zone on earth to reach a local time.
const LAST_ZONE: &str = "'Etc/GMT+12'";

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
        let exact = |instant: String| TimeColumn { latest: instant.clone(), instant, now: "now()".to_owned() };
        match column.kind() {
            ColumnKind::Time if column.is_local_time() => {
                let zone = literal(&self.zone.name);
                let last_zone = if self.zone.is_declared { &zone } else { LAST_ZONE };
                let length = if column.type_name == "date" { "1 day" } else { "0" };
                Some(TimeColumn {
                    instant: format!("({column}::timestamp at time zone {zone})"),
                    latest: format!("(({column} + interval '{length}') at time zone {last_zone})"),
                    now: format!("now() at time zone {zone}"),
                })
            }
            ColumnKind::Time => Some(exact(column.to_string())),
            ColumnKind::Number => Some(exact(counted_from_1970(column))),
            ColumnKind::Boolean | ColumnKind::Other => None,
        }
    }
}

/// Between 2001 and 2286, seconds, milliseconds, microseconds and nanoseconds each have their own number of digits, and
/// so do .NET's ticks since the year 1. Any other number is not known to be a time.
fn counted_from_1970(column: &Column) -> String {
    let units = [0, 3, 6, 9].map(|digits| {
        format!("when {column} >= 1e{} and {column} < 1e{} then {column} / 1e{digits}", 9 + digits, 10 + digits)
    });
    let ticks = format!("when {column} >= 6.31e17 and {column} < 7.21e17 then {column} / 1e7 - 62135596800");
    format!("to_timestamp(case {} {ticks} end)", units.join(" "))
}
