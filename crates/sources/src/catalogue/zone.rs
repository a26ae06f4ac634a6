//! The time zone of a source's local times.

use std::{collections::HashMap, sync::LazyLock};

use chrono::{DateTime, Offset, TimeZone, Utc};
use chrono_tz::Tz;
use parking_lot::Mutex;
use store::Result;

use crate::database::{Db, Dialect};

/// The time zone of a source's local times.
#[derive(Clone, Default)]
pub struct Zone {
    pub name: String,
    /// The configuration names it. Otherwise it is the database's, which the team's own sessions need not use.
    pub(super) is_declared: bool,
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
    pub async fn of(source: &config::Source, db: &mut Db) -> Result<Self> {
        if let Some(name) = source.zone.clone() {
            return Ok(Self { name, is_declared: true });
        }
        if db.dialect() == Dialect::MySql {
            let name = "select if(@@global.time_zone = 'SYSTEM', @@system_time_zone, @@global.time_zone)";
            return Ok(Self { name: db.one::<(String,)>(name.to_owned()).await?.0, is_declared: false });
        }
        let connection = db.postgres()?;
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

    /// An expression for the instant of a local time.
    pub(super) fn instant(&self, dialect: Dialect, local: &str) -> String {
        match (dialect, self.rules()) {
            (Dialect::Postgres, _) => format!("({local}::timestamp at time zone {})", dialect.literal(&self.name)),
            (Dialect::MySql, None) => format!("convert_tz({local}, @@global.time_zone, '+00:00')"),
            (Dialect::MySql, Some(zone)) => {
                let offset =
                    OFFSETS.lock().entry(zone).or_insert_with(|| offset_by_local_time(zone)).replace('?', local);
                format!("cast({local} - interval {offset} second as datetime(6))")
            }
        }
    }

    /// An expression for the local time now.
    pub(super) fn now(&self, dialect: Dialect) -> String {
        match (dialect, self.rules()) {
            (Dialect::Postgres, _) => format!("now() at time zone {}", dialect.literal(&self.name)),
            (Dialect::MySql, None) => "convert_tz(now(6), '+00:00', @@global.time_zone)".to_owned(),
            (Dialect::MySql, Some(zone)) => {
                format!("now(6) + interval {} second", offset(zone, Utc::now().timestamp()))
            }
        }
    }

    fn rules(&self) -> Option<Tz> {
        self.name.parse().ok().filter(|_| self.is_declared)
    }
}

/// What [`offset_by_local_time`] gave for each zone.
static OFFSETS: LazyLock<Mutex<HashMap<Tz, String>>> = LazyLock::new(Mutex::default);

const DAY: i64 = 86_400;
/// MySQL's `to_seconds` counts from the year 0.
const SECONDS_BEFORE_1970: i64 = 719_528 * DAY;

/// The seconds by which a zone is ahead of UTC at this second since 1970.
fn offset(zone: Tz, at: i64) -> i64 {
    let at = DateTime::from_timestamp(at, 0).unwrap_or_default();
    zone.offset_from_utc_datetime(&at.naive_utc()).fix().local_minus_utc().into()
}

/// An expression for a zone's offset at the local time `?`, from 2000 until five years from now. Few MySQL servers have
/// the zones' rules loaded, so they are written out. An hour that comes twice is read as the later, as PostgreSQL does.
fn offset_by_local_time(zone: Tz) -> String {
    let (first, last) = (946_684_800 / DAY, Utc::now().timestamp() / DAY + 5 * 365);
    let (mut changes, mut offsets) = (Vec::new(), vec![offset(zone, first * DAY).to_string()]);
    for day in (first..last).map(|day| day * DAY).filter(|day| offset(zone, *day) != offset(zone, day + DAY)) {
        let new = offset(zone, day + DAY);
        let at = (day..=day + DAY).step_by(60).find(|at| offset(zone, *at) == new).unwrap_or(day);
        changes.push((at + new + SECONDS_BEFORE_1970).to_string());
        offsets.push(new.to_string());
    }
    if changes.is_empty() {
        return offsets.concat();
    }
    format!("elt(interval(to_seconds(?), {}) + 1, {})", changes.join(", "), offsets.join(", "))
}
