//! Time zones, as the database knows them.

use chrono::NaiveDateTime;
use model::{problem::Problem, text::clip, time::Time};
use store::Result;

use super::Figures;

impl Figures {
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

    /// What a clock in that zone read at each of these times.
    pub async fn in_zone(&self, zone: &str, times: &[Time]) -> Result<Vec<NaiveDateTime>> {
        let query = sqlx::query_scalar(
            "select at at time zone $1 from unnest($2::timestamptz[]) with ordinality as u(at, n) order by n",
        );
        Ok(query.bind(self.checked_zone(Some(zone)).await?).bind(times).fetch_all(&self.pool).await?)
    }
}
