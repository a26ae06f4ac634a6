//! Instants, and lengths of time as files spell them.

use std::{fmt, str::FromStr, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Deserializer, de};

/// An instant, in UTC.
pub type Time = DateTime<Utc>;

/// A length of time such as `30s`, `5 min` or `1h 30m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(Duration);

impl Span {
    /// Keeps every sum of an instant and a span inside what both chrono and PostgreSQL can hold.
    const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

    /// A span of this many seconds.
    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    /// The span as a [`Duration`].
    pub fn duration(self) -> Duration {
        self.0
    }

    /// The instant this long after `start`.
    pub fn after(self, start: Time) -> Time {
        start + self.delta()
    }

    /// The instant this long before `end`.
    pub fn before(self, end: Time) -> Time {
        end - self.delta()
    }

    fn delta(self) -> TimeDelta {
        TimeDelta::milliseconds(self.0.as_millis() as i64)
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(duration.min(Self::LONGEST))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let remedy = "Write a number and a unit, such as 500ms, 30s, 5m, 2h or 7d.";
        // To humantime `5M` is five months; to most who type it, five minutes.
        if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
            return Err(format!("{text:?} could mean minutes or months.\n{remedy}"));
        }
        match humantime::parse_duration(&text.trim().to_lowercase()) {
            Ok(duration) if duration <= Self::LONGEST => Ok(Self(duration)),
            Ok(_) => Err(format!("{text:?} is longer than 100 years.\nWrite a shorter time.")),
            Err(_) => Err(format!("{text:?} is not a length of time.\n{remedy}")),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text,
            other => other.to_string(),
        };
        text.parse().map_err(de::Error::custom)
    }
}
