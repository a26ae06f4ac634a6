//! The time axis of a timeline.

use chrono::TimeDelta;
use model::time::Time;

use crate::clock::{date, hour_and_minute, length, now, time_of_day};

/// While a workflow is open, "now" stands here, which leaves room to draw the time left.
const NOW_AT_PERCENT: i32 = 76;

#[derive(Clone, Copy)]
pub struct Axis {
    pub start: Time,
    pub end: Option<Time>,
}

impl Axis {
    fn span(&self) -> TimeDelta {
        let span = self.end.map_or_else(|| (now() - self.start) * 100 / NOW_AT_PERCENT, |end| end - self.start);
        span.max(TimeDelta::milliseconds(1))
    }

    pub fn percent(&self, at: Time) -> f64 {
        (100.0 * (at - self.start).as_seconds_f64() / self.span().as_seconds_f64()).clamp(0.0, 100.0)
    }

    /// The style that draws a bar between two times.
    pub fn between(&self, from: Time, to: Time) -> String {
        let (from, to) = (self.percent(from), self.percent(to));
        format!("--from:{from:.2}%;--width:{:.2}%", (to - from).max(0.0))
    }

    /// The label at each quarter. Clock times would not tell the quarters of a short workflow apart.
    pub fn label(&self, quarter: i32) -> String {
        let (span, offset) = (self.span(), self.span() * quarter / 4);
        match span.num_seconds() {
            ..8 if quarter > 0 && offset.num_seconds() > 0 => {
                format!("+{}", t!("length-s", s = format!("{:.1}", offset.as_seconds_f64())))
            }
            ..8 if quarter > 0 => format!("+{}", length(offset)),
            ..600 => time_of_day(self.start + offset),
            600..86_400 => hour_and_minute(self.start + offset),
            _ => format!("{} {}", date(self.start + offset), hour_and_minute(self.start + offset)),
        }
    }
}
