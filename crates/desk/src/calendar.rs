//! Time zones as the database knows them, and periods cut into hours and days in one.

use std::collections::HashSet;

use chrono::{NaiveDate, NaiveDateTime};
use model::{problem::Problem, text::clip, time::Time, view::Period};
use sqlx::AssertSqlSafe;
use store::{Pool, Result};

/// The longest period that may be asked for by its days.
const MOST_DAYS: i64 = 92;

/// Reads times in a zone.
pub struct Calendar {
    pub(crate) pool: Pool,
    /// The names of the time zones, once they have been read.
    pub(crate) zones: tokio::sync::OnceCell<HashSet<String>>,
}

impl Calendar {
    /// The zone, if the time zone database has it. PostgreSQL would also take `UTC+9`, and put it west of Greenwich.
    pub async fn checked_zone<'a>(&self, zone: Option<&'a str>) -> Result<&'a str> {
        let read = async || -> Result<_> {
            let names: Vec<String> =
                sqlx::query_scalar("select name from pg_timezone_names").fetch_all(&self.pool).await?;
            Ok(names.into_iter().collect())
        };
        match zone {
            None => Ok("UTC"),
            Some(zone) if self.zones.get_or_try_init(read).await?.contains(zone) => Ok(zone),
            Some(zone) => {
                Err(Problem::invalid(format!("{:?} is not a time zone. Name one such as Asia/Seoul.", clip(zone, 80)))
                    .into())
            }
        }
    }

    /// A day runs from midnight to midnight in the zone, so one may have 23 or 25 hours.
    pub(crate) async fn edges(&self, period: Period, zone: &str, last: Time) -> Result<Vec<Time>> {
        let day = "(date_trunc('day', $1 at time zone $2) + n * interval '1 day') at time zone $2";
        let (count, edge) = match period {
            Period::Hour => (12, "date_bin('5 minutes', $1, 'epoch') + n * interval '5 minutes'"),
            Period::Day => (24, "date_trunc('hour', $1, $2) + n * interval '1 hour'"),
            Period::Week => (7, day),
            Period::Month => (30, day),
        };
        let select = format!("select {edge} from generate_series(1 - {count}, 1) as n order by n");
        Ok(sqlx::query_scalar(AssertSqlSafe(select)).bind(last).bind(zone).fetch_all(&self.pool).await?)
    }

    /// The same for whole days, from the first to the last. A single day is cut into its hours.
    pub(crate) async fn edges_of_days(&self, from: NaiveDate, to: NaiveDate, zone: &str) -> Result<Vec<Time>> {
        let days = (to - from).num_days() + 1;
        let is_in_range = |day: NaiveDate| (1970..=9999).contains(&chrono::Datelike::year(&day));
        if !(1..=MOST_DAYS).contains(&days) || !is_in_range(from) || !is_in_range(to) {
            let detail = format!(
                "A period has from 1 to {MOST_DAYS} days, and its first comes before its last. Choose other days."
            );
            return Err(Problem::invalid(detail).into());
        }
        let query = sqlx::query_scalar(
            "select ($1::date + n)::timestamp at time zone $3 from generate_series(0, $2::int4) as n
             union select generate_series($1::timestamp at time zone $3, ($1 + 1)::timestamp at time zone $3, '1 hour') where $2 = 1
             order by 1",
        );
        Ok(query.bind(from).bind(days as i32).bind(zone).fetch_all(&self.pool).await?)
    }

    /// What a clock in that zone read at each of these times.
    pub async fn in_zone(&self, zone: &str, times: &[Time]) -> Result<Vec<NaiveDateTime>> {
        let query = sqlx::query_scalar(
            "select at at time zone $1 from unnest($2::timestamptz[]) with ordinality as u(at, n) order by n",
        );
        Ok(query.bind(self.checked_zone(Some(zone)).await?).bind(times).fetch_all(&self.pool).await?)
    }
}
