//! The database's time, read without asking the database.

use std::time::Instant;

use chrono::{SubsecRound, Utc};
use model::time::Time;
use parking_lot::RwLock;

/// A time that the database gave, and when it gave it.
pub(crate) struct Clock(RwLock<(Time, Instant)>);

impl Default for Clock {
    fn default() -> Self {
        Self(RwLock::new((Utc::now(), Instant::now())))
    }
}

impl Clock {
    /// Whole milliseconds, so that a time reads the same from memory as from the database.
    pub fn now(&self) -> Time {
        let (time, read_at) = *self.0.read();
        (time + read_at.elapsed()).trunc_subsecs(3)
    }

    /// Takes a time that the database read between `asked_at` and now. The clock is moved only if it disagrees, so a
    /// slow round trip does not shake it.
    pub fn observe(&self, database_time: Time, asked_at: Instant) {
        let mut anchor = self.0.write();
        let ours = anchor.0 + anchor.1.elapsed();
        *anchor = (ours.clamp(database_time, database_time + asked_at.elapsed()), Instant::now());
    }
}
