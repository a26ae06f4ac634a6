//! What a node knows of pauses and outages, and putting a workflow's deadlines off by them.

mod restore;

use std::{collections::HashSet, sync::Arc, time::Instant};

use chrono::TimeDelta;
use model::{
    machine::{Pause, Workflow},
    time::Time,
};
use parking_lot::RwLock;
use sqlx::{AssertSqlSafe, PgConnection};

use self::restore::IS_MOVED;
pub use self::restore::pause_before_launch;
use crate::{Clock, Pool, Result};

/// They are read twice a second, or confirmed by each mark of an idle node. After a longer silence the database may have been away, which is an outage.
const FRESH_FOR: TimeDelta = TimeDelta::milliseconds(1500);

#[derive(Default)]
struct KnownPauses {
    /// In order of their start.
    all: Vec<Pause>,
    /// A person or a restore has paused everything. An outage alone does not: this node is its end.
    is_all_paused: bool,
    /// What a person has paused, by name.
    paused: HashSet<String>,
    read_at: Time,
    /// What [`digest_of_pauses`] gave just before they were read.
    digest: String,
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

/// An expression that changes whenever a reading of the pauses would. `$1` is the runner.
pub(crate) fn digest_of_pauses() -> String {
    format!("concat((select {IS_MOVED} from database_identity), md5(array(select p from ({PAUSES}) as p)::text))")
}

/// The pauses and outages, as this node last read them.
pub struct Pauses {
    pool: Pool,
    clock: Arc<Clock>,
    runner: String,
    known: RwLock<KnownPauses>,
    reading: tokio::sync::Mutex<()>,
}

impl Pauses {
    pub fn new(pool: &Pool, clock: &Arc<Clock>, runner: &str) -> Self {
        let (known, reading) = Default::default();
        Self { pool: pool.clone(), clock: clock.clone(), runner: runner.to_owned(), known, reading }
    }

    /// Whether no call may go to this service.
    pub fn is_paused(&self, service: &str) -> bool {
        let known = self.known.read();
        known.is_all_paused || known.paused.contains(service)
    }

    /// Reads them again. It takes turns with itself, so that an older reading cannot replace a newer one.
    pub async fn read_pauses(&self) -> Result<()> {
        let _turn = self.reading.lock().await;
        let asked_at = Instant::now();
        let look = format!("select clock_timestamp(), {IS_MOVED}, {} from database_identity", digest_of_pauses());
        let look = sqlx::query_as(AssertSqlSafe(look)).bind(&self.runner);
        let (read_at, is_moved, digest): (Time, bool, String) = look.fetch_one(&self.pool).await?;
        self.clock.observe(read_at, asked_at);
        if is_moved {
            self.adopt_database().await?;
        } else if self.confirm(&digest, read_at) {
            return Ok(());
        }
        let rows: Vec<Row> = sqlx::query_as(PAUSES).bind(&self.runner).fetch_all(&self.pool).await?;
        let open = rows.iter().filter(|row| row.ended_at.is_none() && !row.is_outage);
        let paused: HashSet<String> = open.map(|row| row.service.clone()).collect();
        let is_all_paused = paused.contains(Pause::EVERYTHING);
        let all = rows.into_iter().map(|row| Pause { service: row.service, from: row.began_at, until: row.ended_at });
        *self.known.write() = KnownPauses { all: all.collect(), is_all_paused, paused, read_at, digest };
        Ok(())
    }

    /// Counts the last reading as made at this time, if the pauses then had its digest. Returns whether they had.
    pub(crate) fn confirm(&self, digest: &str, at: Time) -> bool {
        let mut known = self.known.write();
        let is_same = known.digest == digest;
        if is_same {
            known.read_at = at;
        }
        is_same
    }

    /// Whether all of sagadesk is paused.
    pub fn is_all_paused(&self) -> bool {
        self.known.read().is_all_paused
    }

    /// The services that a person has paused, and then [everything](Pause::EVERYTHING) if that is paused.
    pub fn paused_now(&self) -> Vec<String> {
        let known = self.known.read();
        let is_open = |pause: &&Pause| pause.until.is_none() && pause.service != Pause::EVERYTHING;
        let services = known.all.iter().filter(is_open).map(|pause| pause.service.clone());
        services.chain(known.is_all_paused.then(|| Pause::EVERYTHING.to_owned())).collect()
    }

    /// Whether the last reading is too old to rely on.
    pub fn are_pauses_stale(&self) -> bool {
        self.clock.now() - self.known.read().read_at > FRESH_FOR
    }

    /// The pauses that had not ended by this time. What this node has not heard of lately counts as an outage.
    pub fn pauses_since(&self, since: Time) -> Vec<Pause> {
        let is_stale = self.are_pauses_stale();
        let known = self.known.read();
        let unheard = is_stale.then(|| Pause::of_everything_from(known.read_at));
        known.all.iter().filter(|pause| pause.until.is_none_or(|until| until > since)).cloned().chain(unheard).collect()
    }

    /// Puts a workflow's deadlines off by the pauses and outages that it has lived through.
    pub fn allow_for_pauses(&self, workflow: &mut Workflow) {
        if workflow.status().has_ended() || workflow.is_watched() {
            return;
        }
        // Temporal's timers go by its own clock.
        if workflow.flow.engine.is_none() {
            workflow.allow_for_clock(self.clock.now(), self.clock.step_back());
        }
        if workflow.has_deadline() {
            let began = workflow.state.calls.iter().filter_map(|call| call.started_at).min();
            workflow.allow_for(&self.pauses_since(began.unwrap_or_default()), self.clock.now());
        }
    }
}

/// Moves the deadlines that the queue shows, at the end of a pause. Each deadline itself moves when its workflow is read.
pub async fn put_off_deadlines(connection: &mut PgConnection, service: &str, paused_at: Time) -> Result<()> {
    let put_off = sqlx::query(
        "update open_workflows set fix_by = fix_by + (now() - $2) where id in (
             select id from open_workflows where $1 in (service, '*') and service is not null and fix_by is not null
             for update skip locked)",
    );
    put_off.bind(service).bind(paused_at).execute(connection).await?;
    Ok(())
}
