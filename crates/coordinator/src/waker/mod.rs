//! Picks up the workflows whose time has come, as many for each service as it has room for. First tries and
//! retries wait in separate lines.
//!
//! Nothing is claimed first. Two nodes may read the same row; the write that records the intent to call is fenced, so
//! only one of them calls.

mod unserved;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use config::Config;
use futures::{FutureExt, future::join_all};
use model::{ids::WorkflowId, machine::Input};
use store::{Clock, Inbox, Lease, NO_SERVICE, Pauses, Pool, Rest, Result, Runner, Store, Stored, Workflows};
use uuid::Uuid;

use crate::{
    Coordinator, Hosted, Services,
    drive::{POLL_EVERY, Transition},
};

const PER_LINE: usize = 128;
/// The line of the workflows that have mail. No service has such a name.
const WITH_MAIL: &str = "(mail)";
const FEW: i64 = 16;
/// When a service has more retries due than one pass takes, they rest this many times as long as the pass took. A pass
/// is slow on a busy node, so a flood of failing workflows gives way to the healthy ones.
const BACKOFF_FACTOR: u32 = 8;

/// Finds the workflows that need this node, and hands them to the coordinator.
pub struct Waker {
    pool: Pool,
    config: Arc<Config>,
    clock: Arc<Clock>,
    lease: Arc<Lease>,
    pauses: Arc<Pauses>,
    workflows: Arc<Workflows>,
    inbox: Arc<Inbox>,
    services: Arc<Services>,
    coordinator: Arc<Coordinator>,
    hosted: Arc<Hosted>,
}

impl Waker {
    pub fn new(store: &Store, services: &Arc<Services>, coordinator: &Arc<Coordinator>, hosted: &Arc<Hosted>) -> Self {
        Self {
            pool: store.pool.clone(),
            config: store.config.clone(),
            clock: store.clock.clone(),
            lease: store.lease.clone(),
            pauses: store.pauses.clone(),
            workflows: store.workflows.clone(),
            inbox: store.inbox.clone(),
            services: services.clone(),
            coordinator: coordinator.clone(),
            hosted: hosted.clone(),
        }
    }

    /// A condition that a call is in flight somewhere, which [`Self::release_orphans`] may have to take over.
    pub const HAS_CALLS_OUT: &str =
        "(select owner from open_workflows where owner is not null order by 1 limit 1) is not null";

    /// A condition that a workflow has mail, or is due or about to be.
    pub fn has_work(&self) -> String {
        // These are names, which hold no quote.
        let names = self.config.service_names().join(",");
        format!(
            "exists (select from branch_mail) or now() + interval '2 seconds' > least(
                 (select min(lapses_at) from open_workflows),
                 (select min((select min(wake_at) from open_workflows where service = name and (cause is not null) = is_retry))
                  from unnest(string_to_array('{NO_SERVICE},{names}', ',')) as name, unnest(array[false, true]) as is_retry))"
        )
    }

    /// Wakes workflows as they fall due. Never returns.
    pub async fn run(self: Arc<Self>, rest: Rest) {
        let mut resting = HashMap::new();
        loop {
            match self.pool.with_timeout(self.wake_due(&mut resting)).await {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) => {
                    tracing::warn!(%error, "waking workflows failed");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
            tokio::select! {
                () = self.coordinator.alarm.notified() => {}
                () = tokio::time::sleep(POLL_EVERY).then(|()| rest.take()) => {}
            }
        }
    }

    /// Returns whether there may be more to wake at once.
    async fn wake_due(&self, resting: &mut HashMap<String, Instant>) -> Result<bool> {
        if self.pauses.are_pauses_stale() {
            self.pauses.read_pauses().await?;
        }
        if self.lease.holder().is_none() || self.pauses.is_all_paused() {
            return Ok(false);
        }
        let began = Instant::now();
        resting.retain(|_, until| *until > began);
        let lines = self.services.rooms().into_iter().chain([(NO_SERVICE, PER_LINE)]).flat_map(|(name, room)| {
            let for_retries = if resting.contains_key(name) { 0 } else { room.div_ceil(2) };
            [(name, false, room.min(PER_LINE) as i64), (name, true, for_retries.min(PER_LINE) as i64)]
        });
        let lines: Vec<(&str, bool, i64)> = lines.collect();
        let (names, are_retries, rooms): (Vec<&str>, Vec<bool>, Vec<i64>) = lines.iter().copied().collect();
        let due = sqlx::query_as(
            "select s.name, s.is_retry, due.id from unnest($1::text[], $2::bool[], $3::int8[]) as s(name, is_retry, room), lateral (
                 select id from open_workflows
                 where service = s.name and (cause is not null) = s.is_retry and wake_at <= $4
                   and (wanted_until is null or wanted_until < now())
                 order by wake_at limit s.room) as due
             union all (
                 select '', false, id from open_workflows
                 where lapses_at <= $4 and (wanted_until is null or wanted_until < now()) order by lapses_at limit $5)
             union all (
                 select distinct $6::text, false, workflow_id from (
                     select workflow_id from branch_mail m
                     where (forwarded_at > now() - interval '5 seconds') is not true
                       and not exists (select from open_workflows where id = m.workflow_id and (owner is not null or wanted_until >= now()))
                     order by id limit $5) as letters)",
        );
        let due = due.bind(names).bind(are_retries).bind(rooms).bind(self.clock.now()).bind(PER_LINE as i64);
        let due: Vec<(String, bool, Uuid)> = due.bind(WITH_MAIL).fetch_all(&self.pool).await?;

        let (mut has_more, mut flooded) = (false, Vec::new());
        for (name, is_retry, room) in lines {
            let found =
                due.iter().filter(|(service, retries, _)| (service.as_str(), *retries) == (name, is_retry)).count()
                    as i64;
            if is_retry && found == room && found > FEW {
                flooded.push(name);
            }
            has_more |= found >= room && found > FEW;
            if !is_retry && found < room {
                self.services.clear_backlog(name);
            }
        }
        if due.is_empty() {
            return Ok(false);
        }
        let loaded = self.workflows.load_open(&due.iter().map(|(.., id)| *id).collect::<Vec<_>>()).await?;
        let with_mail: HashSet<Uuid> = due.iter().filter(|(line, ..)| line == WITH_MAIL).map(|(.., id)| *id).collect();
        let is_gone = |id: &&Uuid| !loaded.iter().any(|stored| stored.workflow.id.0 == **id);
        let gone: Vec<Uuid> = with_mail.iter().filter(is_gone).copied().collect();
        if !gone.is_empty() {
            self.inbox.drop_dead_mail(&gone).await?;
        }
        let wake = |stored: Stored| self.wake(with_mail.contains(&stored.workflow.id.0), stored);
        let woken = join_all(loaded.into_iter().filter(|stored| stored.owner.is_none()).map(wake)).await;
        let until = Instant::now() + (began.elapsed() * BACKOFF_FACTOR).min(Duration::from_secs(1));
        resting.extend(flooded.into_iter().map(|name| (name.to_owned(), until)));
        Ok(has_more && woken.contains(&true))
    }

    async fn wake(&self, has_mail: bool, stored: Stored) -> bool {
        let id = stored.workflow.id;
        let result = async {
            if stored.runner == Runner::Hosted && has_mail {
                return self.hosted.forward_mail(&stored).await.map(|()| None);
            } else if stored.runner == Runner::Hosted {
                return self.hosted.make_sure_of_start(&stored).await.map(|()| None);
            }
            // With no owner, a call that is still marked as in flight was left behind. Otherwise this changes nothing.
            let decision = self.workflows.decide(&stored.workflow, Input::Orphaned)?;
            // A signal that has come counts before its deadline does.
            let mut decision = self.inbox.give_mail(self.inbox.give_signals(decision).await?).await?;
            if decision.workflow.is_due_without_a_call(self.clock.now()) {
                decision = self.workflows.decide_next(decision, Input::Due)?;
            }
            self.coordinator.drive(Transition { stored, decision, audit: None, has_queued: true }).await
        };
        result.await.inspect_err(|error| tracing::warn!(%id, %error, "a workflow was not woken")).is_ok()
    }

    /// Frees the workflows that are owned but that nobody is working on: those of a node with no lease, and ours whose
    /// task has gone, as it does when a commit's acknowledgement is lost. They wake under no service's name.
    pub async fn release_orphans(&self) -> Result<()> {
        let mut owned: Vec<(Uuid, i64, bool)> = sqlx::query_as(
            "select o.id, o.fence, n.id is null from open_workflows o
             left join nodes n on n.id = o.owner and n.expires_at > now()
             where o.owner is not null and (n.id is null or n.id = $1)",
        )
        .bind(self.lease.last_id())
        .fetch_all(&self.pool)
        .await?;
        owned.retain(|&(id, _, has_no_lease)| has_no_lease || !self.coordinator.attends(WorkflowId(id)));
        if owned.is_empty() {
            return Ok(());
        }
        let (ids, fences): (Vec<Uuid>, Vec<i64>) = owned.into_iter().map(|(id, fence, _)| (id, fence)).unzip();
        let workflows = self.workflows.release(ids, fences).await?;
        if workflows > 0 {
            tracing::info!(workflows, "taking over calls that were left in flight");
            self.coordinator.alarm.notify_one();
        }
        Ok(())
    }
}
