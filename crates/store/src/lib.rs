//! sagadesk's own database: its schema, the rows of workflows, and what nodes share through it.
//!
//! Only this crate writes a workflow's rows. It checks no role; the crates above it do.

mod announcements;
mod audit;
mod cases;
mod causes;
mod clock;
pub mod database;
mod error;
pub mod failures;
mod flows;
mod inbox;
mod jobs;
mod lease;
mod lookout;
mod measurements;
mod pauses;
mod runners;
pub mod topics;
mod trace;
mod upkeep;
mod uptime;
mod workflows;
mod writes;

use std::sync::Arc;

use config::Config;
use sqlx::PgPool;

pub use self::{
    announcements::{
        A_CONFIRM_IS_UNADDRESSED, AN_ANNOUNCEMENT_IS_PENDING, Announcement, Courier, KEEP_ANNOUNCEMENTS_FOR,
        address_confirms, announce, remove_old_announcements,
    },
    audit::NewRecord,
    cases::{A_WORKFLOW_IS_LATE, ask_for_case, detach_case, open_late_cases, raise_case},
    clock::Clock,
    database::{Pool, Vacuum},
    error::{Error, Result, outage, parse_word},
    failures::{Failure, Failures, Fate, Heading, Refusal, Stage},
    flows::{Flows, load_flow, retire_flow},
    inbox::{Inbox, place_of_signal},
    jobs::{Assignment, Job, Jobs, Period},
    lease::{Lease, NODES},
    lookout::{Lookout, Rest},
    measurements::{Measured, Measurement, measurement, store_measurement},
    pauses::{Pauses, pause_before_launch, put_off_deadlines},
    runners::{ACTION_TIMEOUT, Acted, Instruction, LOOK_UP_TIMEOUT, Run, Runners},
    trace::Trace,
    upkeep::{Reindexer, Retention, erase},
    uptime::MARK_EVERY,
    workflows::{NO_SERVICE, Runner, Stored, Workflows, first_id_at, lock_workflow},
    writes::{Write, Writer, correct_start, store_writes},
};
use crate::uptime::Uptime;

/// One node's handles on the database, for the other crates to take what they need from.
pub struct Store {
    pub config: Arc<Config>,
    pub pool: Pool,
    pub clock: Arc<Clock>,
    pub lease: Arc<Lease>,
    pub uptime: Arc<Uptime>,
    pub jobs: Arc<Jobs>,
    pub pauses: Arc<Pauses>,
    pub flows: Arc<Flows>,
    pub workflows: Arc<Workflows>,
    pub writer: Arc<Writer>,
    pub inbox: Arc<Inbox>,
    pub failures: Arc<Failures>,
}

impl Store {
    /// `runner` is [`NODES`], or the Temporal source that this process is a worker for. The database must be migrated.
    pub fn new(pool: PgPool, config: Arc<Config>, runner: &str) -> Self {
        let pool = Pool::new(pool, config.lease.duration() * 3);
        let clock = Arc::new(Clock::default());
        let lease = Arc::new(Lease::new(&pool, &config, &clock, runner));
        let jobs = Arc::new(Jobs::new(&pool, &clock, &lease));
        let pauses = Arc::new(Pauses::new(&pool, &clock, runner));
        let uptime = Arc::new(Uptime {
            pool: pool.clone(),
            config: config.clone(),
            clock: clock.clone(),
            lease: lease.clone(),
            jobs: jobs.clone(),
            pauses: pauses.clone(),
        });
        let flows = Arc::new(Flows::new(&pool));
        let workflows = Arc::new(Workflows {
            pool: pool.clone(),
            config: config.clone(),
            clock: clock.clone(),
            pauses: pauses.clone(),
            flows: flows.clone(),
        });
        let writer = Arc::new(Writer::start(&pool, &config, &clock, &jobs));
        let inbox = Arc::new(Inbox { pool: pool.clone(), workflows: workflows.clone(), lookout: jobs.lookout.clone() });
        let failures = Arc::new(Failures { pool: pool.clone() });
        Self { config, pool, clock, lease, uptime, jobs, pauses, flows, workflows, writer, inbox, failures }
    }

    /// Learns the time and the pauses, and takes a lease. After that this node may write.
    pub async fn join(&self) -> Result<()> {
        self.pauses.read_pauses().await?;
        self.uptime.enrol_runners().await?;
        self.lease.renew().await
    }

    /// Ends every job, then gives up the lease so that another node need not wait for it.
    pub async fn leave(&self) {
        self.jobs.stop().await;
        let give_up = async {
            self.lease.give_up().await?;
            self.uptime.mark_stopped().await
        };
        if let Err(error) = give_up.await {
            tracing::warn!(%error, "the lease was not given up; it will expire");
        }
    }
}
