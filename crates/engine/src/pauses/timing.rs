//! What a node knows of pauses and outages, and putting a workflow's deadlines off by them.

use std::{sync::atomic::Ordering::Relaxed, time::Instant};

use chrono::TimeDelta;
use model::{
    machine::{Pause, Workflow},
    time::Time,
};
use sqlx::AssertSqlSafe;

use super::restore::IS_MOVED;
use crate::{Engine, Result};

/// They are read twice a second. After a longer silence the database may have been away, which is an outage.
const FRESH_FOR: TimeDelta = TimeDelta::milliseconds(1500);

#[derive(Default)]
pub(crate) struct KnownPauses {
    /// In order of their start.
    all: Vec<Pause>,
    /// A person or a restore has paused everything. An outage alone does not: this node is its end.
    is_all_paused: bool,
    read_at: Time,
}

#[derive(sqlx::FromRow)]
struct Row {
    service: String,
    began_at: Time,
    ended_at: Option<Time>,
    is_outage: bool,
}

/// The last part is an outage that is still going on. A worker's deadlines also stop while no node can take a signal.
const PAUSES: &str = "
    select service, paused_at as began_at, resumed_at as ended_at, false as is_outage from service_pauses
    where resumed_at is null or resumed_at > now() - interval '400 days'
    union all
    select '*', began_at, ended_at, true from outages where runner in ('', $1) and ended_at > now() - interval '400 days'
    union all
    select '*', seen_at, null, true from uptime where runner in ('', $1) and next_by < now()
    order by began_at";

impl Engine {
    /// Takes turns with itself, so that an older reading cannot replace a newer one.
    pub(crate) async fn read_pauses(&self) -> Result<()> {
        let _turn = self.coordinator.reading_pauses.lock().await;
        let asked_at = Instant::now();
        let look =
            sqlx::query_as(AssertSqlSafe(format!("select clock_timestamp(), {IS_MOVED} from database_identity")));
        let (read_at, is_moved): (Time, bool) = look.fetch_one(&self.pool).await?;
        self.clock.observe(read_at, asked_at);
        if is_moved {
            self.adopt_database().await?;
        }
        let rows: Vec<Row> = sqlx::query_as(PAUSES).bind(&self.coordinator.runner).fetch_all(&self.pool).await?;
        let is_paused =
            |name: &str| rows.iter().any(|row| row.service == name && row.ended_at.is_none() && !row.is_outage);
        let is_all_paused = is_paused(Pause::EVERYTHING);
        for (name, service) in &self.services.0 {
            service.is_paused.store(is_all_paused || is_paused(name), Relaxed);
        }
        let all = rows.into_iter().map(|row| Pause { service: row.service, from: row.began_at, until: row.ended_at });
        *self.pauses.write() = KnownPauses { all: all.collect(), is_all_paused, read_at };
        Ok(())
    }

    pub(crate) fn is_all_paused(&self) -> bool {
        self.pauses.read().is_all_paused
    }

    /// The services that a person has paused, and then [everything](Pause::EVERYTHING) if that is paused.
    pub(crate) fn paused_now(&self) -> Vec<String> {
        let known = self.pauses.read();
        let is_open = |pause: &&Pause| pause.until.is_none() && pause.service != Pause::EVERYTHING;
        let services = known.all.iter().filter(is_open).map(|pause| pause.service.clone());
        services.chain(known.is_all_paused.then(|| Pause::EVERYTHING.to_owned())).collect()
    }

    pub(crate) fn are_pauses_stale(&self) -> bool {
        self.now() - self.pauses.read().read_at > FRESH_FOR
    }

    /// Those that had not ended by this time. What this node has not heard of lately counts as an outage.
    pub(crate) fn pauses_since(&self, since: Time) -> Vec<Pause> {
        let is_stale = self.are_pauses_stale();
        let known = self.pauses.read();
        let unheard = is_stale.then(|| Pause::of_everything_from(known.read_at));
        known.all.iter().filter(|pause| pause.until.is_none_or(|until| until > since)).cloned().chain(unheard).collect()
    }

    pub(crate) fn allow_for_pauses(&self, workflow: &mut Workflow) {
        if workflow.status().has_ended() || workflow.is_watched() {
            return;
        }
        // Temporal's timers go by its own clock.
        if workflow.flow.engine.is_none() {
            workflow.allow_for_clock(self.now(), self.clock.step_back());
        }
        if workflow.has_deadline() {
            let began = workflow.state.calls.iter().filter_map(|call| call.started_at).min();
            workflow.allow_for(&self.pauses_since(began.unwrap_or_default()), self.now());
        }
    }
}
