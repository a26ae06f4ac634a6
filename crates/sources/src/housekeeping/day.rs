//! The day that a partition of `sagadesk.outbox` holds.

use chrono::{NaiveTime, TimeDelta};
use model::time::Time;

/// A UTC day, by its first instant.
#[derive(Clone, Copy)]
pub(super) struct Day(pub Time);

impl Day {
    /// The day that this time is in.
    pub fn of(time: Time) -> Self {
        Self(time.with_time(NaiveTime::MIN).single().unwrap_or(time))
    }

    /// The day after.
    pub fn next(self) -> Self {
        Self(self.0 + TimeDelta::days(1))
    }

    /// Its first instant and that of the next day, as literals.
    pub fn bounds(self) -> [String; 2] {
        [self, self.next()].map(|day| format!("timestamptz '{}'", day.0.to_rfc3339()))
    }

    /// The statement that makes its partition.
    pub fn create(self) -> String {
        let (name, [from, to]) = (self.0.format("%Y%m%d"), self.bounds());
        format!("create table sagadesk.outbox_{name} partition of sagadesk.outbox for values from ({from}) to ({to})")
    }
}
