//! Measuring an idempotency table, at a cost that does not grow with it.

use std::time::Duration;

use chrono::TimeDelta;
use model::{time::Time, view::IdempotencyHealth};
use serde::{Deserialize, Serialize};
use store::{Clock, Result};

use super::{
    IdempotencyTable,
    claims::{Claims, MOST_FOLLOWED, Viewer},
    table::KeyTable,
};
use crate::{catalogue::Position, database::Db};

const LIMIT: Duration = Duration::from_secs(10);
const HUNG_SHOWN: usize = 50;
/// Counting through an index stops here.
const MOST_COUNTED: i64 = 10_000;
const GROWTH_AFTER: TimeDelta = TimeDelta::minutes(5);

/// What was last measured of an idempotency table. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct KeyFigures {
    keys: i64,
    bytes: i64,
    /// The table's size once an hour for the last day, oldest first.
    sizes: Vec<(Time, i64)>,
    expired: Expired,
    /// Where the pass over a large table has got to, and what it has met so far.
    next_slice: Position,
    expired_this_pass: Expired,
    pub claims: Claims,
    unfit: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, sqlx::FromRow)]
struct Expired {
    count: i64,
    oldest: Option<Time>,
}

impl IdempotencyTable {
    /// The figures that follow the `last` ones.
    pub async fn measure(&self, last: KeyFigures, clock: &Clock) -> Result<KeyFigures> {
        let measure = self.source.within(LIMIT, async |db| {
            let table = self.describe(db).await?;
            let unfit = match self.settings.expire {
                true => table.why_not_expire(db).await?.or(table.unknown_state(db).await?),
                false => None,
            };
            Ok(KeyFigures { unfit, ..last.next(&table, clock.now(), db).await? })
        });
        measure.await
    }
}

impl KeyFigures {
    /// These figures as the viewer sees them. What is not measured in the table itself is left empty.
    pub fn health(&self, viewer: Viewer) -> IdempotencyHealth {
        IdempotencyHealth {
            source: viewer.source.name.clone(),
            keys: self.keys,
            bytes: self.bytes,
            growth_bytes_per_day: self.growth_per_day(viewer.at),
            expired: self.expired.count,
            oldest_expired_at: self.expired.oldest,
            hung: self.claims.hung(viewer).take(HUNG_SHOWN).collect(),
            unfit: self.unfit.clone(),
            measured_at: None,
            expiry: None,
            down: None,
        }
    }

    async fn next(mut self, table: &KeyTable, now: Time, db: &mut Db) -> Result<Self> {
        self.keys = count_keys(table, db).await?;
        self.bytes = table.table.bytes(db).await?;
        self.note_size(now);

        if self.next_slice.is_empty() {
            self.expired_this_pass = Expired::default();
        }
        let slice = table.table.slice(table.extent, &self.next_slice, db).await?;
        self.next_slice = slice.next.clone().unwrap_or_default();
        if table.extent.is_small() || table.expires_at.as_ref().is_some_and(|at| at.is_indexed()) {
            (self.expired, self.expired_this_pass) = (count_expired(table, None, db).await?, Expired::default());
        } else {
            self.add_to_pass(count_expired(table, Some(&slice.condition), db).await?, slice.next.is_none());
        }

        let mut rows = Vec::new();
        if let Some(running) = &table.running {
            let in_slice = format!("{} and {running}", slice.condition);
            rows = db.all(table.select_in_order(&in_slice, &table.by_age("asc"), MOST_FOLLOWED)).await?;
            rows.extend(table.rows_with(&self.claims.keys(), 2 * MOST_FOLLOWED, db).await?);
        }
        Ok(Self { claims: self.claims.followed_by(rows, now), ..self })
    }

    /// The last whole pass stands until this one ends or has met more.
    fn add_to_pass(&mut self, met: Expired, is_end: bool) {
        let before = std::mem::take(&mut self.expired_this_pass);
        let pass =
            Expired { count: before.count + met.count, oldest: before.oldest.into_iter().chain(met.oldest).min() };
        if is_end || pass.count > self.expired.count {
            self.expired = pass;
        }
        if !is_end {
            self.expired_this_pass = pass;
        }
    }

    fn note_size(&mut self, now: Time) {
        self.sizes.retain(|(at, _)| now - *at < TimeDelta::hours(25));
        if self.sizes.last().is_none_or(|(at, _)| now - *at >= TimeDelta::hours(1)) {
            self.sizes.push((now, self.bytes));
        }
    }

    fn growth_per_day(&self, now: Time) -> Option<i64> {
        let (then, bytes) = self.sizes.first().filter(|(then, _)| now - *then >= GROWTH_AFTER)?;
        Some(((self.bytes - bytes) as f64 * 86_400.0 / (now - *then).as_seconds_f64()) as i64)
    }
}

async fn count_keys(KeyTable { table, extent, .. }: &KeyTable, db: &mut Db) -> Result<i64> {
    if let Some(estimate) = extent.estimated_rows.filter(|_| !extent.is_small()) {
        return Ok(estimate);
    }
    let count = format!("select count(*) from {table} where {}", table.slice(*extent, &[], db).await?.condition);
    let (in_slice,): (i64,) = db.one(count).await?;
    Ok((in_slice as f64 * extent.slices().max(1.0)) as i64)
}

async fn count_expired(keys: &KeyTable, slice: Option<&str>, db: &mut Db) -> Result<Expired> {
    let (Some(expired), Some(at)) = (keys.expired(), &keys.expires_at) else { return Ok(Expired::default()) };
    let rest = match slice {
        Some(slice) => format!("and {slice}"),
        None if keys.extent.is_small() => String::new(),
        None => format!("order by {} limit {MOST_COUNTED}", at.column),
    };
    let met = format!("select {} as at from {} where {expired} {rest}", at.latest, keys.table);
    db.one(format!("select count(*) as count, min(at) as oldest from ({met}) as met")).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_is_that_of_the_last_day_and_unknown_at_first() {
        let (mut figures, start) = (KeyFigures::default(), Time::UNIX_EPOCH);
        let mut growth = Vec::new();
        for minute in 0..=3 * 24 * 60 {
            let now = start + TimeDelta::minutes(minute);
            figures.bytes = minute.min(24 * 60) * 1000;
            figures.note_size(now);
            growth.push(figures.growth_per_day(now));
        }
        assert_eq!([growth[4], growth[5], growth[3 * 24 * 60]], [None, Some(1_440_000), Some(0)]);
    }
}
