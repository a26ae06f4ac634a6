//! Marks that someone is alive to run workflows. A gap between two marks is an outage, which counts against no
//! deadline. A mark in the future shows that the database's clock was set back.
//!
//! A node's mark also asks whether the pauses have changed and whether any job has work, so an idle node asks little else.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::TimeDelta;
use config::Config;
use model::time::Time;
use sqlx::AssertSqlSafe;

use crate::{Clock, Jobs, Lease, NODES, Pauses, Pool, Result, clock::LEAST_STEP, pauses::digest_of_pauses};

/// How often a runner marks itself alive.
pub const MARK_EVERY: Duration = Duration::from_secs(1);

/// The clock is read after the row is locked, so that marks never go back unless it does.
const MARK: &str = "
    with before as (select *, clock_timestamp() as at from (select * from uptime where runner = $1 for update) as locked),
    outage as (insert into outages select runner, seen_at, at from before where next_by < at on conflict do nothing),
    marked as (update uptime u set seen_at = at, next_by = at + interval '3 seconds' from before where u.runner = $1)
    select * from (select seen_at, next_by, at from before) as mark";

/// Waking too early is harmless, since each workflow then corrects its own times. So every node may do this.
const WAKE_EARLIER: &str = "
    update open_workflows set wake_at = wake_at - $1::interval, lapses_at = lapses_at - $1, wanted_until = wanted_until - $1
    where greatest(wake_at, lapses_at, wanted_until) > now()";

/// Only the node that finds the last mark in the future does this, so it is done once.
const MOVE_TIMERS_BACK: &str = "
    with late as (update open_workflows set late_at = late_at - $1::interval, fix_by = fix_by - $1),
    leases as (update nodes set expires_at = expires_at - $1, renewed_at = renewed_at - $1 where renewed_at > clock_timestamp()),
    pauses as (update service_pauses set paused_at = paused_at - $1, resumed_at = resumed_at - $1),
    outages as (update outages set began_at = began_at - $1, ended_at = ended_at - $1),
    bulk as (update bulk_actions set next_at = now() where ended_at is null),
    messages as (update failed_messages set next_try_at = next_try_at - $1 where next_try_at > now())
    update cases set escalates_from = coalesce(escalates_from, opened_at) - $1, next_level_at = next_level_at - $1,
                     snoozed_until = snoozed_until - $1
    where closed_at is null";

/// Keeps this runner's marks.
pub struct Uptime {
    pub(crate) pool: Pool,
    pub(crate) config: Arc<Config>,
    pub(crate) clock: Arc<Clock>,
    pub(crate) lease: Arc<Lease>,
    pub(crate) jobs: Arc<Jobs>,
    pub(crate) pauses: Arc<Pauses>,
}

impl Uptime {
    /// Gives the runner, and each Temporal source that has never had a worker, a first mark.
    pub(super) async fn enrol_runners(&self) -> Result<()> {
        let runners: Vec<&str> = self.config.temporal.keys().map(String::as_str).chain([NODES]).collect();
        let enrol = sqlx::query(
            "insert into uptime select unnest($1::text[]), now(), now() + interval '3 seconds' on conflict do nothing",
        );
        enrol.bind(runners).execute(&self.pool).await?;
        Ok(())
    }

    /// Makes a mark, and stores the outage or moves the timers if the last one shows the need.
    pub async fn mark_alive(&self) -> Result<()> {
        if self.jobs.stopping.is_cancelled() {
            return Ok(());
        }
        let (lookout, asked_at) = (&self.jobs.lookout, Instant::now());
        let mark = format!("{MARK}, (select {}, {}) as asked", digest_of_pauses(), lookout.question());
        let mark = sqlx::query_as(AssertSqlSafe(mark)).bind(&self.lease.runner).fetch_one(&self.pool);
        let (seen_at, next_by, now, digest, answers): (Time, Time, Time, String, Option<Vec<bool>>) =
            mark.await.inspect_err(|_| lookout.wake())?;
        self.clock.observe(now, asked_at);
        if next_by < now {
            let seconds = (now - seen_at).num_seconds();
            tracing::info!(seconds, "nothing was running; that time counts against no deadline");
        }
        if self.lease.runner != NODES {
            return Ok(());
        }
        answers.into_iter().for_each(|answers| lookout.hear(answers));
        let found_step = Some(seen_at - now).filter(|step| *step >= LEAST_STEP);
        if let Some(step) = self.clock.take_new_step().max(found_step) {
            tracing::warn!(seconds = step.num_seconds(), "the database's clock was set back; timers move with it");
            self.shift_by(WAKE_EARLIER, step + LEAST_STEP).await?;
        }
        if let Some(step) = found_step {
            self.shift_by(MOVE_TIMERS_BACK, step).await?;
        }
        if !self.pauses.confirm(&digest, now) {
            lookout.wake();
        }
        Ok(())
    }

    async fn shift_by(&self, statement: &'static str, step: TimeDelta) -> Result<()> {
        sqlx::query(statement).bind(TimeDelta::milliseconds(step.num_milliseconds())).execute(&self.pool).await?;
        Ok(())
    }

    /// When the last of a runner's kind stops, the outage begins at once, however short it turns out to be.
    pub(crate) async fn mark_stopped(&self) -> Result<()> {
        let mark = sqlx::query(
            "update uptime set next_by = now()
             where runner = $1 and not exists (select from nodes where runner = $1 and expires_at > now())",
        );
        mark.bind(&self.lease.runner).execute(&self.pool).await?;
        Ok(())
    }
}
