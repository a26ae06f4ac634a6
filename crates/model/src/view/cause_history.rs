//! What is remembered of a cause. This is a stored format: add fields with defaults, and rename nothing.

use std::{cmp::Reverse, collections::BTreeMap};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use crate::time::{Span, Time};

/// How many episodes are kept. The counts of earlier ones stay in the totals.
const EPISODES: usize = 10;
/// How long a cause is marked as new or back again.
const MARKED_FOR: Span = Span::seconds(86_400);

/// The last thing that was done about a case before it closed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    Retry,
    /// A retry with a changed payload.
    Fix,
    /// A person compensated it, or it was cancelled.
    Compensate,
    MarkDone,
    Skip,
    Resolve,
    /// A person closed the case, and left the workflow as it was.
    Close,
    /// It was compensated with nobody asking, as at its deadline.
    Undone,
    /// Nobody acted on it here.
    ByItself,
    /// The case was not about a workflow.
    Unknown,
}

/// How many cases ended in each way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Endings(pub BTreeMap<Ending, i64>);

impl Endings {
    /// How many cases ended in all.
    pub fn total(&self) -> i64 {
        self.0.values().sum()
    }

    /// Each way with its count, the commonest first.
    pub fn ranked(&self) -> Vec<(Ending, i64)> {
        let mut ranked: Vec<_> = self.0.iter().map(|(ending, count)| (*ending, *count)).collect();
        ranked.sort_by_key(|(_, count)| Reverse(*count));
        ranked
    }
}

/// One stretch of time in which a cause was about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Episode {
    pub began_at: DateTime<Utc>,
    /// When a case last opened or closed, or a workflow was last compensated.
    pub last_at: DateTime<Utc>,
    pub cases: i64,
    pub compensated: i64,
    pub endings: Endings,
}

impl Episode {
    /// Whether all of its cases have closed, and nothing has happened for `back_after`.
    pub fn is_over(&self, now: Time, back_after: Span) -> bool {
        self.endings.total() >= self.cases && back_after.after(self.last_at) <= now
    }
}

/// The counts of a cause since it was first seen, and its latest episodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CauseHistory {
    pub first_seen_at: DateTime<Utc>,
    /// When it last opened a case or compensated a workflow.
    pub last_seen_at: DateTime<Utc>,
    pub cases: i64,
    pub compensated: i64,
    pub endings: Endings,
    /// The last ten, newest first.
    pub episodes: Vec<Episode>,
}

/// Something that happens to a cause.
#[derive(Clone, Copy, Debug)]
pub enum CauseEvent {
    Opened,
    /// An open case has another cause now, and counts for that one.
    Moved,
    Closed(Ending),
    Compensated,
}

/// Whether a cause that began in the last day had been seen before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Novelty {
    New,
    Back,
}

impl CauseHistory {
    /// Adds an event. One that comes after the latest episode is over begins another.
    pub fn record(&mut self, event: CauseEvent, at: Time, back_after: Span) {
        if matches!(event, CauseEvent::Opened | CauseEvent::Compensated) {
            self.see(at, back_after);
        }
        let Some(episode) = self.episodes.first_mut() else { return };
        let counts = [
            (&mut self.cases, &mut self.compensated, &mut self.endings),
            (&mut episode.cases, &mut episode.compensated, &mut episode.endings),
        ];
        for (cases, compensated, endings) in counts {
            match event {
                CauseEvent::Opened => *cases += 1,
                CauseEvent::Moved => *cases -= 1,
                CauseEvent::Closed(ending) => *endings.0.entry(ending).or_default() += 1,
                CauseEvent::Compensated => *compensated += 1,
            }
        }
        episode.last_at = episode.last_at.max(at);
        if episode.cases + episode.compensated <= 0 {
            self.episodes.remove(0);
        }
    }

    fn see(&mut self, at: Time, back_after: Span) {
        self.first_seen_at = if self.episodes.is_empty() { at } else { self.first_seen_at.min(at) };
        self.last_seen_at = self.last_seen_at.max(at);
        match self.episodes.first_mut().filter(|latest| !latest.is_over(at, back_after)) {
            Some(latest) => latest.began_at = latest.began_at.min(at),
            None => self.episodes.insert(0, Episode { began_at: at, last_at: at, ..Episode::default() }),
        }
        self.episodes.truncate(EPISODES);
    }

    /// How it is marked now. `is_queued` says that it holds a workflow up, though that may have no case yet.
    pub fn novelty(&self, is_queued: bool, now: Time, back_after: Span) -> Option<Novelty> {
        let latest = self.episodes.first()?;
        if is_queued && latest.is_over(now, back_after) {
            return Some(Novelty::Back);
        }
        let is_first = latest.began_at <= self.first_seen_at;
        (now < MARKED_FOR.after(latest.began_at)).then_some(if is_first { Novelty::New } else { Novelty::Back })
    }

    /// The latest episode in which a case is known to have ended in some way.
    pub fn last_time(&self) -> Option<&Episode> {
        self.episodes.iter().find(|episode| episode.endings.0.keys().any(|ending| *ending != Ending::Unknown))
    }
}

#[cfg(test)]
mod tests {
    use super::{CauseEvent::*, *};

    const HOUR: Span = Span::seconds(3600);

    fn hour(n: u64) -> Time {
        Span::seconds(n * 3600).after(Time::default())
    }

    fn history(events: &[(u64, CauseEvent)]) -> CauseHistory {
        let mut history = CauseHistory::default();
        events.iter().for_each(|&(at, event)| history.record(event, hour(at), HOUR));
        history
    }

    #[test]
    fn an_episode_lasts_while_a_case_is_open() {
        let history = history(&[(1, Opened), (9, Opened), (10, Closed(Ending::Retry))]);
        assert_eq!(history.episodes.len(), 1);
        assert_eq!(history.novelty(true, hour(10), HOUR), Some(Novelty::New));
        assert_eq!(history.novelty(true, hour(25), HOUR), None);
    }

    #[test]
    fn a_cause_is_back_after_being_away() {
        let away = [(1, Opened), (2, Closed(Ending::Fix))];
        assert_eq!(history(&away).novelty(true, hour(50), HOUR), Some(Novelty::Back));
        assert_eq!(history(&away).novelty(false, hour(50), HOUR), None);
        let back = history(&[away[0], away[1], (50, Compensated)]);
        assert_eq!(back.novelty(false, hour(51), HOUR), Some(Novelty::Back));
        assert_eq!(back.last_time().unwrap().endings.ranked(), [(Ending::Fix, 1)]);
    }

    #[test]
    fn a_case_that_moves_to_another_cause_leaves_no_count() {
        let history = history(&[(1, Opened), (2, Moved)]);
        assert_eq!((history.cases, history.episodes.len()), (0, 0));
    }
}
