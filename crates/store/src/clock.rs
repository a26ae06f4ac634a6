//! The database's time, read without asking the database.

use std::time::Instant;

use chrono::{SubsecRound, TimeDelta};
use model::time::Time;
use parking_lot::RwLock;

/// A smaller step back delays no timer by enough to matter.
pub(crate) const LEAST_STEP: TimeDelta = TimeDelta::seconds(2);

/// This node's reading of the database's clock.
#[derive(Default)]
pub struct Clock(RwLock<Readings>);

#[derive(Default)]
struct Readings {
    /// A time that the database gave, and when it gave it.
    anchor: Option<(Time, Instant)>,
    /// How far the clock was last set back, and from what time.
    step: Option<(TimeDelta, Time)>,
    is_step_new: bool,
}

impl Clock {
    /// Whole milliseconds, so that a time reads the same from memory as from the database.
    pub fn now(&self) -> Time {
        let anchor = self.0.read().anchor;
        anchor.map_or_else(chrono::Utc::now, |(time, read_at)| time + read_at.elapsed()).trunc_subsecs(3)
    }

    /// Takes a time that the database read between `asked_at` and now. The clock is moved only if it disagrees, so a
    /// slow round trip does not shake it.
    pub fn observe(&self, database_time: Time, asked_at: Instant) {
        let mut readings = self.0.write();
        let ours = readings.anchor.map_or(database_time, |(time, read_at)| time + read_at.elapsed());
        let corrected = ours.clamp(database_time, database_time + asked_at.elapsed());
        readings.anchor = Some((corrected, Instant::now()));
        if ours - corrected >= LEAST_STEP {
            readings.step = Some((ours - corrected, ours));
            readings.is_step_new = true;
        }
    }

    /// How far the clock was set back, until it has caught up with the time that it had. Otherwise zero.
    pub fn step_back(&self) -> TimeDelta {
        let step = self.0.read().step;
        step.filter(|(_, from)| self.now() < *from).map_or(TimeDelta::zero(), |(step, _)| step)
    }

    /// Gives each step back once.
    pub fn take_new_step(&self) -> Option<TimeDelta> {
        let mut readings = self.0.write();
        let is_new = std::mem::take(&mut readings.is_step_new);
        readings.step.filter(|_| is_new).map(|(step, _)| step)
    }
}
