//! Reading a team's executions: listing them, and following the runs that continue one another.

use std::time::Duration;

use model::{
    machine::{Activity, Tracked},
    watch::{Closed, Described, History, latest_of_each},
};
use store::Result;
use tokio::time::Instant;
use uuid::Uuid;

use super::{Command, Namespace, RunId, Selection, Unanswered};

/// How many runs are followed, forward or back, in one look.
const HOPS: usize = 5;
const ASK_AGAIN: Duration = Duration::from_secs(300);
/// The most runs that one list has.
pub const MOST_LISTED: usize = 50_000;
/// A namespace may list ten times a second by default, and its own people need some of that.
const BETWEEN_LISTS: Duration = Duration::from_millis(200);
/// A list that is turned away for its rate is sent again after ever longer pauses, up to this.
const LONGEST_BETWEEN_LISTS: Duration = Duration::from_secs(10);

impl Namespace {
    /// The selected runs, up to about [`MOST_LISTED`].
    pub async fn list(&self, selection: Selection) -> Result<Vec<RunId>> {
        let (mut runs, mut page) = (Vec::new(), Vec::new());
        loop {
            let (more, next) = self.list_page(selection, page).await?;
            runs.extend(more);
            if next.is_empty() || runs.len() >= MOST_LISTED {
                return Ok(runs);
            }
            page = next;
        }
    }

    /// One node lists at a time, so a pause before each page keeps to the pace.
    async fn list_page(&self, selection: Selection, page: Vec<u8>) -> Result<(Vec<RunId>, Vec<u8>)> {
        let mut pause = BETWEEN_LISTS;
        loop {
            tokio::time::sleep(pause).await;
            match self.in_turn().await.list(selection, page.clone()).await {
                Err(Unanswered::Limited(_)) if pause < LONGEST_BETWEEN_LISTS => pause *= 2,
                answer => return answer.map_err(|error| self.down(error)),
            }
        }
    }

    /// A run as it is now.
    pub async fn read(&self, Tracked { id, run, .. }: &Tracked) -> Result<(Described, History)> {
        let described = self.in_turn().await.describe(id, run).await.map_err(|error| self.down(error))?;
        Ok((described, self.in_turn().await.history(id, run).await.map_err(|error| self.down(error))?))
    }

    /// The run that this one has been continued, retried or reset as, with its history. Nothing if that is out of reach now.
    pub async fn last_of_chain(&self, mut described: Described) -> Result<Option<(Described, History)>> {
        for _ in 0..HOPS {
            if let Some(live) = self.replacement(&described).await? {
                described = live;
                continue;
            }
            let Some(history) = self.found(self.in_turn().await.history(&described.id, &described.run).await)? else {
                break;
            };
            let is_continued = matches!(described.closed, Some((Closed::ContinuedAsNew, _)));
            let Some(next) = history.next_run.clone().filter(|_| described.closed.is_some()) else {
                return Ok((!is_continued).then_some((described, history)));
            };
            let latest = self.found(self.in_turn().await.describe(&described.id, "").await)?;
            let later = match latest.filter(|latest| latest.first_run == described.first_run) {
                None => self.found(self.in_turn().await.describe(&described.id, &next).await)?,
                latest => latest,
            };
            let Some(later) = later else { break };
            described = later;
        }
        Ok(None)
    }

    /// The run that a reset has put in this one's place. The run that was reset names it. One that was running later in
    /// the same chain is only terminated.
    async fn replacement(&self, described: &Described) -> Result<Option<Described>> {
        if described.reset_run.is_none() && !matches!(described.closed, Some((Closed::Terminated, _))) {
            return Ok(None);
        }
        let latest = self.found(self.in_turn().await.describe(&described.id, "").await)?;
        match (latest.filter(|latest| latest.first_run == described.first_run), &described.reset_run) {
            (Some(latest), _) => Ok(Some(latest).filter(|latest| latest.run != described.run)),
            (None, Some(run)) => self.found(self.in_turn().await.describe(&described.id, run).await),
            (None, None) => Ok(None),
        }
    }

    /// The activities of the runs before this one: those that are known, and those of the last few since.
    pub async fn earlier(
        &self,
        described: &Described,
        history: &History,
        known: Option<Tracked>,
    ) -> Result<Vec<Activity>> {
        let Tracked { run: known_run, earlier, .. } = known.unwrap_or_default();
        let mut runs = Vec::new();
        let mut previous = history.previous_run.clone().filter(|_| known_run != described.run);
        while let Some(run) = previous.filter(|_| runs.len() < HOPS) {
            let Some(history) = self.found(self.in_turn().await.history(&described.id, &run).await)? else { break };
            previous = history.previous_run.filter(|_| run != known_run);
            runs.insert(0, history.activities);
        }
        Ok(latest_of_each(
            earlier.into_iter().chain(runs.into_iter().flatten().filter(|activity| activity.end.is_some())),
        ))
    }

    /// A server does not say whether it can reset activities, except by how it refuses to for a workflow that is not there.
    pub async fn can_steer(&self) -> Result<bool> {
        let known = self.can_steer.lock().filter(|(_, asked_at)| asked_at.elapsed() < ASK_AGAIN);
        if known.is_some() || !self.settings.writable {
            return Ok(known.is_some_and(|(can, _)| can));
        }
        let nobody = Tracked { id: format!("sagadesk-probe-{}", Uuid::new_v4()), ..Tracked::default() };
        let answer = self.in_turn().await.send(&nobody, Command::Reset("0".to_owned()), "probe", "").await;
        let can = !matches!(answer, Err(Unanswered::Unsupported));
        *self.can_steer.lock() = Some((can, Instant::now()));
        Ok(can)
    }
}
