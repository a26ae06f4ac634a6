//! Who has a case as it grows older.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::{
    document::one_or_more,
    time::{Span, Time},
};

/// Some sinks or addresses, each once. A single one may be written without brackets.
#[derive(Clone, Debug, Default)]
pub struct Names(pub Vec<String>);

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let names: BTreeSet<String> = one_or_more::<_, Option<String>>(deserializer)?.into_iter().flatten().collect();
        Ok(Self(names.into_iter().collect()))
    }
}

/// One level of escalation: the team that gets a case once it has been open for some time.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Level {
    /// Counted from when the case opens.
    pub after: Span,
    pub team: String,
    /// The sinks that hear of the cases that reach this level.
    #[serde(default)]
    pub notify: Names,
    /// The name of the working hours that the level waits for.
    pub hours: Option<String>,
}

/// The levels of escalation, in the order that a case reaches them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<Level>")]
pub struct Levels(Vec<Level>);

impl TryFrom<Vec<Level>> for Levels {
    type Error = &'static str;

    fn try_from(levels: Vec<Level>) -> Result<Self, Self::Error> {
        if levels.is_sorted_by(|a, b| a.after < b.after) {
            Ok(Self(levels))
        } else {
            Err("the levels are out of order.\nGive each a longer `after` than the one before it.")
        }
    }
}

impl Default for Levels {
    fn default() -> Self {
        let level = |seconds: u64, team: &str| Level {
            after: Span::seconds(seconds),
            team: team.to_owned(),
            notify: Names::default(),
            hours: None,
        };
        Self(vec![level(0, "operations"), level(30 * 60, "managers")])
    }
}

/// A team, and when a case reaches it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Handover {
    pub team: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
}

impl Levels {
    /// Every level, earliest first.
    pub fn all(&self) -> &[Level] {
        &self.0
    }

    /// When a case that opened at `from` reaches each level. `opening` gives the first moment, from a time on, that is
    /// in the named working hours.
    pub fn schedule(self, from: Time, opening: impl Fn(&str, Time) -> Time) -> Schedule {
        let mut timed: Vec<(Level, Time)> = Vec::new();
        for level in self.0 {
            let due = level.after.after(from);
            // Levels with the same hours keep their distance, or all would fire together in the morning.
            let before = timed.iter().rfind(|(earlier, _)| earlier.hours == level.hours);
            let due = before.map_or(due, |(earlier, at)| due + (*at - earlier.after.after(from)));
            let at = level.hours.as_ref().map_or(due, |hours| opening(hours, due));
            timed.push((level, at));
        }
        Schedule { from, timed }
    }

    /// Changes each level, with its number from 1, for one case.
    pub fn adjusted(mut self, adjust: impl Fn(usize, &mut Level)) -> Self {
        (1..).zip(&mut self.0).for_each(|(number, level)| adjust(number, level));
        self
    }
}

/// One case's levels, each with its time. A level that waits for its working hours may be overtaken by a higher one.
pub struct Schedule {
    from: Time,
    timed: Vec<(Level, Time)>,
}

impl Schedule {
    /// Every level, lowest first.
    pub fn levels(&self) -> impl DoubleEndedIterator<Item = &Level> + ExactSizeIterator {
        self.timed.iter().map(|(level, _)| level)
    }

    /// The number of the highest level that the case has reached by `now`, or 0.
    pub fn reached(&self, now: Time) -> usize {
        self.timed.iter().rposition(|(_, at)| *at <= now.max(self.from)).map_or(0, |index| index + 1)
    }

    /// When the case next goes up from the level with this number.
    pub fn next_after(&self, reached: usize) -> Option<Time> {
        self.timed.iter().skip(reached).map(|(_, at)| *at).min()
    }

    /// The teams that have the case in turn.
    pub fn handovers(&self) -> Vec<Handover> {
        let is_held =
            |(number, (_, at)): &(usize, &(Level, Time))| self.next_after(*number).is_none_or(|next| *at < next);
        let held = (1..).zip(&self.timed).filter(is_held);
        held.map(|(_, (level, at))| Handover { team: level.team.clone(), at: *at }).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn minute(n: u64) -> Time {
        Span::seconds(n * 60).after(Time::default())
    }

    /// The office opens at minute 240.
    fn handovers(levels: serde_json::Value) -> Vec<(String, Time)> {
        let schedule = Levels::deserialize(levels).unwrap().schedule(minute(0), |_, due| due.max(minute(240)));
        schedule.handovers().into_iter().map(|it| (it.team, it.at)).collect()
    }

    #[test]
    fn levels_that_wait_for_the_same_morning_keep_their_distance() {
        let levels = json!([
            { "after": "0s", "team": "a", "hours": "office" },
            { "after": "30m", "team": "b", "hours": "office" },
        ]);
        assert_eq!(handovers(levels), [("a".into(), minute(240)), ("b".into(), minute(270))]);
    }

    #[test]
    fn a_level_with_no_hours_overtakes_one_that_waits() {
        let levels = json!([{ "after": "0s", "team": "a", "hours": "office" }, { "after": "1h", "team": "b" }]);
        assert_eq!(handovers(levels), [("b".into(), minute(60))]);
    }
}
