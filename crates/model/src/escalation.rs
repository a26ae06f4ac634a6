//! Who has a case as it grows older.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::time::{Span, Time};

/// One level of escalation: the team that gets a case once it has been open for some time.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Level {
    /// Counted from when the case opens.
    pub after: Span,
    pub team: String,
    /// The sink that hears of the cases that reach this level.
    pub notify: Option<String>,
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
        let level =
            |seconds: u64, team: &str| Level { after: Span::seconds(seconds), team: team.to_owned(), notify: None };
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

    /// How many levels a case has reached by `now`.
    pub fn reached(&self, from: Time, now: Time) -> usize {
        self.0.partition_point(|level| level.after.after(from) <= now.max(from))
    }

    /// Each level's team, and when a case that opened at this time reaches it.
    pub fn schedule(&self, opened_at: Time) -> Vec<Handover> {
        self.0.iter().map(|level| Handover { team: level.team.clone(), at: level.after.after(opened_at) }).collect()
    }
}
