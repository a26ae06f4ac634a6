//! The daily partitions of `sagadesk.outbox`.

use std::time::Duration;

use chrono::TimeDelta;
use config::TableName;
use model::time::Time;
use store::{Error, Result};

use super::{LIMIT, day::Day, exclusion};
use crate::{
    Source,
    catalogue::Table,
    database::{Db, Dialect},
    down,
};

const DAYS_AHEAD: i64 = 7;
/// Every enqueue queues behind a request for the table's lock, so this is the most that asking in vain costs one.
const LOCK_TIMEOUT: &str = "100ms";
/// The same for the work done under the lock.
const LOCKED_LIMIT: Duration = Duration::from_secs(2);
/// For reading a whole default partition, while no service waits.
const SCAN_LIMIT: Duration = Duration::from_secs(60 * 60);

pub(super) struct Days {
    pub default: Table,
    partitions: Vec<Partition>,
}

#[derive(sqlx::FromRow)]
struct Partition {
    /// Quoted.
    name: String,
    /// None where the range is open.
    begins: Option<Time>,
    ends: Option<Time>,
}

impl Days {
    /// The partitions, if the table is the one that `sagadesk sql` makes. A team's own are the team's to manage.
    pub async fn read(source: &Source, table: &Table, db: &mut Db) -> Result<Option<Self>> {
        let is_ours = sqlx::query_scalar(
            "select exists (
                 select from pg_partitioned_table join pg_class d on d.oid = partdefid
                 join pg_namespace n on n.oid = d.relnamespace
                 where partrelid = $1 and (nspname, relname) = ('sagadesk', 'outbox_default'))",
        );
        if table.dialect != Dialect::Postgres || !is_ours.bind(table.oid).fetch_one(db.postgres()?).await? {
            return Ok(None);
        }
        let partitions = sqlx::query_as(
            r"select c.oid::regclass::text as name,
                     substring(bound from 'FROM \(''(\d[^'']+)''\)')::timestamptz as begins,
                     substring(bound from 'TO \(''(\d[^'']+)''\)')::timestamptz as ends
              from pg_inherits join pg_class c on c.oid = inhrelid, pg_get_expr(relpartbound, c.oid) as bound
              where inhparent = $1 and bound <> 'DEFAULT' order by ends",
        );
        let partitions = partitions.bind(table.oid).fetch_all(db.postgres()?).await?;
        let default = TableName { schema: Some("sagadesk".into()), name: "outbox_default".into() };
        Ok(Some(Self { default: source.table(db, &default, &None).await?, partitions }))
    }

    /// A day that already has rows in the default partition stays there.
    pub async fn make_ahead(&self, source: &Source, now: Time) -> Result<()> {
        let look = source
            .within(LIMIT, async |db| Ok((exclusion::is_up(db.postgres()?).await?, self.default.extent(db).await?)));
        let (is_excluded, extent) = look.await?;
        if is_excluded {
            alter(source, exclusion::LOWER.to_owned()).await?;
        }
        let days = (0..=DAYS_AHEAD).map(|ahead| Day::of(now + TimeDelta::days(ahead)));
        let mut missing: Vec<Day> = days.filter(|day| !self.covers(*day)).collect();
        if extent.is_small() {
            return make_at_once(source, missing).await;
        }
        // One day a run, since each costs a reading of the whole default partition.
        missing.retain(|day| day.0 > now);
        let mut outcome = Ok(());
        for day in missing {
            outcome = make_behind_exclusion(source, day).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    /// Drops the partitions that end by `cutoff` and in which every row is `delivered`.
    pub async fn drop_before(&self, source: &Source, cutoff: Time, delivered: &str) -> Result<()> {
        let old = self.partitions.iter().filter(|partition| partition.ends.is_some_and(|end| end <= cutoff));
        for Partition { name, .. } in old {
            let is_needed = format!("select exists (select from {name} where not ({delivered}))");
            if source.within(LIMIT, async |db| ask(&is_needed, db).await).await? {
                continue;
            }
            let drop = source.within(LOCKED_LIMIT, async |db| {
                lock(source, &format!("only sagadesk.outbox, {name}"), db).await?;
                // A replay may have committed since.
                if ask(&is_needed, db).await? { Ok(()) } else { db.run(format!("drop table {name}")).await }
            });
            drop.await?;
        }
        Ok(())
    }

    fn covers(&self, day: Day) -> bool {
        let overlaps = |it: &Partition| {
            it.begins.is_none_or(|begins| begins < day.next().0) && it.ends.is_none_or(|ends| ends > day.0)
        };
        self.partitions.iter().any(overlaps)
    }
}

async fn make_at_once(source: &Source, missing: Vec<Day>) -> Result<()> {
    for day in missing {
        let [from, to] = day.bounds();
        let is_taken = format!(
            "select exists (select from sagadesk.outbox_default where created_at >= {from} and created_at < {to})"
        );
        if source.within(LIMIT, async |db| ask(&is_taken, db).await).await? {
            continue;
        }
        let make = source.within(LOCKED_LIMIT, async |db| {
            lock(source, "only sagadesk.outbox", db).await?;
            if ask(&is_taken, db).await? { Ok(()) } else { db.run(day.create()).await }
        });
        make.await?;
    }
    Ok(())
}

async fn make_behind_exclusion(source: &Source, day: Day) -> Result<()> {
    alter(source, exclusion::raise(day)).await?;
    source.within(SCAN_LIMIT, async |db| db.run(exclusion::VALIDATE).await).await?;
    alter(source, format!("{}; {}", day.create(), exclusion::LOWER)).await
}

async fn alter(source: &Source, statements: String) -> Result<()> {
    let alter = source.within(LOCKED_LIMIT, async |db| {
        lock(source, "only sagadesk.outbox, sagadesk.outbox_default", db).await?;
        db.run(statements).await
    });
    alter.await
}

/// The parent comes first, as it does for an enqueue.
async fn lock(source: &Source, tables: &str, db: &mut Db) -> Result<()> {
    let is_busy =
        |error: &sqlx::Error| error.as_database_error().is_some_and(|it| it.code().as_deref() == Some("55P03"));
    match db.run(format!("set local lock_timeout = '{LOCK_TIMEOUT}'; lock table {tables}")).await {
        Err(Error::Database(error)) if is_busy(&error) => {
            let cause = "A transaction is using sagadesk.outbox, so its partitions must wait. If this lasts, look for \
                         a long one in pg_stat_activity.";
            Err(down(&source.name, cause.to_owned()))
        }
        outcome => outcome,
    }
}

async fn ask(question: &str, db: &mut Db) -> Result<bool> {
    Ok(db.one::<(bool,)>(question.to_owned()).await?.0)
}
