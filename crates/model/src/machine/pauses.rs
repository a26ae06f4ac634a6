//! Time that counts against no deadline: a service's pause, an outage of sagadesk, or a step of the clock.

use chrono::TimeDelta;

use super::{Call, Progress, Workflow};
use crate::time::Time;

/// A time in which calls could not be made.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Pause {
    /// A service's name, or [`Pause::EVERYTHING`].
    pub service: String,
    pub from: Time,
    pub until: Option<Time>,
}

impl Pause {
    /// The service name that means sagadesk itself was paused or down, which stops waits too.
    pub const EVERYTHING: &str = "*";

    /// A pause of everything that began at `from` and has not ended.
    pub fn of_everything_from(from: Time) -> Self {
        Self { service: Self::EVERYTHING.to_owned(), from, until: None }
    }

    /// Whether it stops calls to this service. Only a pause of everything covers `None`, which is no service.
    pub fn covers(&self, service: Option<&str>) -> bool {
        self.service == Self::EVERYTHING || Some(self.service.as_str()) == service
    }
}

/// Adds to a deadline the paused time after `counted_to` that began before it. Gives both anew if there was any.
fn put_off<'a>(
    deadline: Time,
    mut counted_to: Time,
    pauses: impl Iterator<Item = &'a Pause>,
    now: Time,
) -> Option<(Time, Time)> {
    let mut later = deadline;
    for pause in pauses {
        let (from, until) = (pause.from.max(counted_to), pause.until.unwrap_or(now));
        if from < until && from < later {
            later += until - from;
            counted_to = until;
        }
    }
    (later > deadline).then_some((later, counted_to))
}

impl Call {
    pub(super) fn move_deadline_to(&mut self, later: Time) {
        if let Some(pending) = &mut self.pending {
            pending.until = later;
        }
        match self.progress {
            Progress::Waiting(_) => return self.progress = Progress::Waiting(later),
            _ if self.pending.is_some() => return,
            Progress::Expiring(_) => {
                self.progress =
                    self.not_before.filter(|at| *at <= later).map_or(Progress::Expiring(later), Progress::Due);
            }
            _ => {}
        }
        self.deadline = Some(later);
    }
}

impl Workflow {
    /// Whether anything of it has a time that a pause could put off.
    pub fn has_deadline(&self) -> bool {
        self.current().is_some_and(|call| self.deadline_of(call).is_some())
            || self.holds().any(|hold| hold.roll_back_at.is_some())
    }

    /// Puts deadlines off by the paused time that they have not yet been given. `pauses` are in order of their start.
    /// A `hold_for` is never put off: it runs at the service.
    pub fn allow_for(&mut self, pauses: &[Pause], now: Time) {
        let current = self.current().and_then(|call| {
            let (began, deadline) = self.deadline_of(call)?;
            let covering = pauses.iter().filter(|pause| pause.covers(self.service_due(call)));
            // The time to fix and the wait for an answer share `paused_to`, and either may have begun after it.
            put_off(deadline, call.paused_to.map_or(began, |to| to.max(began)), covering, now)
        });
        if let Some((call, (later, counted_to))) = self.state.calls.last_mut().zip(current) {
            call.move_deadline_to(later);
            call.paused_to = Some(counted_to);
        }
        for call in &mut self.state.calls {
            let ours = pauses.iter().filter(|pause| pause.covers(None));
            let later = call.roll_back_at.zip(call.paused_to).and_then(|(at, from)| put_off(at, from, ours, now));
            if let Some((later, counted_to)) = later {
                call.roll_back_at = Some(later);
                call.paused_to = Some(counted_to);
            }
        }
    }

    /// Moves back the timers of calls that were last seen in the future, as they are once the clock has been set
    /// back. `step` is by how much, where that is known.
    pub fn allow_for_clock(&mut self, now: Time, step: TimeDelta) {
        /// Nodes read the database's clock this well.
        const TOLERANCE: TimeDelta = TimeDelta::seconds(1);
        for call in &mut self.state.calls {
            let began = match call.progress {
                _ if call.pending.is_some() => call.pending.map(|pending| pending.since),
                Progress::Due(at) if call.failure.is_none() => Some(at),
                _ => call.started_at,
            };
            let past = [began, call.ended_at, call.paused_to, call.failure.as_ref().map(|failure| failure.at)];
            let ahead = past.into_iter().flatten().max().map_or(TimeDelta::zero(), |latest| latest - now);
            if ahead <= TOLERANCE {
                continue;
            }
            let timer = match &mut call.progress {
                Progress::Due(at) | Progress::Expiring(at) | Progress::Waiting(at) => Some(at),
                _ => None,
            };
            let failed_at = call.failure.as_mut().map(|failure| &mut failure.at);
            let others = [
                &mut call.started_at,
                &mut call.ended_at,
                &mut call.key_since,
                &mut call.deadline,
                &mut call.not_before,
                &mut call.roll_back_at,
                &mut call.paused_to,
            ];
            let pending = call.pending.iter_mut().flat_map(|pending| [&mut pending.since, &mut pending.until]);
            others
                .into_iter()
                .flatten()
                .chain(timer)
                .chain(failed_at)
                .chain(pending)
                .for_each(|time| *time -= ahead.max(step));
        }
    }

    /// When the time that a call or wait is allowed began, and when it ends.
    fn deadline_of(&self, call: &Call) -> Option<(Time, Time)> {
        match (call.waits_until(), self.step(call).within(call.op)) {
            (Some(until), Some(within)) => Some((within.before(until), until)),
            _ => call.deadline.map(|deadline| (self.allowance(call).before(deadline), deadline)),
        }
    }
}
