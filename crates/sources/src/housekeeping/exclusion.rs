//! Making a day's partition beside a large default partition.
//!
//! PostgreSQL would read all of the default partition for rows of that day while every enqueue waits. It reads nothing
//! if a constraint already rules them out, and a constraint can be validated while services write. It is named `fence`.

use sqlx::PgConnection;
use store::Result;

use super::day::Day;

pub(super) const VALIDATE: &str = "alter table sagadesk.outbox_default validate constraint fence";

pub(super) const LOWER: &str = "alter table only sagadesk.outbox alter created_at set default clock_timestamp();
                                alter table sagadesk.outbox_default drop constraint if exists fence";

/// If we stop here and are still away when the day comes, its messages are dated just before it rather than refused.
pub(super) fn raise(day: Day) -> String {
    let [from, to] = day.bounds();
    format!(
        "{LOWER};
         alter table only sagadesk.outbox alter created_at set default
             case when statement_timestamp() >= {from} and statement_timestamp() < {to}
                  then {from} - interval '1 microsecond' else statement_timestamp() end;
         alter table sagadesk.outbox_default
             add constraint fence check (created_at < {from} or created_at >= {to}) not valid"
    )
}

pub(super) async fn is_up(db: &mut PgConnection) -> Result<bool> {
    let ask = "select exists (
                   select from pg_constraint where conrelid = 'sagadesk.outbox_default'::regclass and conname = 'fence')";
    Ok(sqlx::query_scalar(ask).fetch_one(db).await?)
}

#[cfg(test)]
mod tests {
    use sqlx::{AssertSqlSafe, PgPool};

    use super::*;

    #[sqlx::test(migrations = false)]
    async fn enqueue_works_on_a_day_that_was_left_fenced(pool: PgPool) {
        participant::install(&pool).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(raise(Day::of(chrono::Utc::now())))).execute(&pool).await.unwrap();
        participant::enqueue(&mut pool.acquire().await.unwrap(), "t", "k", 1).await.unwrap();
        assert_eq!(sqlx::query("table sagadesk.outbox").fetch_all(&pool).await.unwrap().len(), 1);
    }

    #[sqlx::test(migrations = false)]
    async fn validated_fence_spares_the_reading_of_the_default_partition(pool: PgPool) {
        participant::install(&pool).await.unwrap();
        let day = Day::of(chrono::Utc::now() + chrono::TimeDelta::days(2));
        let mut tx = pool.begin().await.unwrap();
        let mut scans_after = async |statements: String| -> i64 {
            sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut *tx).await.unwrap();
            let scans = "select pg_stat_get_xact_numscans('sagadesk.outbox_default'::regclass)";
            sqlx::query_scalar(scans).fetch_one(&mut *tx).await.unwrap()
        };
        let scans = scans_after(format!("{}; {VALIDATE}", raise(day))).await;
        assert_eq!(scans_after(day.create()).await, scans);
        assert_eq!(scans_after(Day::of(chrono::Utc::now()).create()).await, scans + 1);
    }
}
