//! Picks up the workflows whose time has come, as many for each service as it has room for. First tries and
//! retries wait in separate lines.
//!
//! Nothing is claimed first. Two nodes may read the same row; the write that records the intent to call is fenced, so
//! only one of them calls.

use std::{
    collections::HashMap,
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use futures::future::join_all;
use model::{
    machine::{self, Input},
    time::Time,
};
use uuid::Uuid;

use super::Step;
use crate::{Engine, Result, workflows::Stored};

const POLL: Duration = Duration::from_millis(200);
const PER_LINE: usize = 128;
const FEW: i64 = 16;
/// When a service has more retries due than one pass takes, they rest this many times as long as the pass took. A pass
/// is slow on a busy node, so a flood of failing workflows gives way to the healthy ones.
const REST: u32 = 8;

impl Engine {
    pub(super) async fn wake_workflows(self) {
        let mut resting = HashMap::new();
        loop {
            match self.in_time(self.wake_due(&mut resting)).await {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) => {
                    tracing::warn!(%error, "waking workflows failed");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
            let _ = tokio::time::timeout(POLL, self.coordinator.alarm.notified()).await;
        }
    }

    /// Wakes the waker for a time that its next poll would be late for.
    pub(super) fn wake_at(&self, at: Time) {
        let wait = (at - self.now()).to_std().unwrap_or_default();
        if wait < POLL {
            let engine = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(wait).await;
                engine.coordinator.alarm.notify_one();
            });
        }
    }

    /// Returns whether there may be more to wake at once.
    async fn wake_due(&self, resting: &mut HashMap<String, Instant>) -> Result<bool> {
        if self.are_pauses_stale() {
            self.read_pauses().await?;
        }
        if self.coordinator.lease.holder().is_none() || self.is_all_paused() {
            return Ok(false);
        }
        let began = Instant::now();
        resting.retain(|_, until| *until > began);
        let declared = self.services.0.iter().map(|(name, service)| (name.as_str(), service.room()));
        let lines = declared.chain([("", PER_LINE)]).flat_map(|(name, room)| {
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
                 where lapses_at <= $4 and (wanted_until is null or wanted_until < now()) order by lapses_at limit $5)",
        );
        let due = due.bind(names).bind(are_retries).bind(rooms).bind(self.now()).bind(PER_LINE as i64);
        let due: Vec<(String, bool, Uuid)> = due.fetch_all(&self.pool).await?;

        let (mut has_more, mut flooded) = (false, Vec::new());
        for (name, is_retry, room) in lines {
            let found =
                due.iter().filter(|(service, retries, _)| (service.as_str(), *retries) == (name, is_retry)).count()
                    as i64;
            if is_retry && found == room && found > FEW {
                flooded.push(name);
            }
            has_more |= found >= room && found > FEW;
            if let Some(service) = self.services.0.get(name).filter(|_| !is_retry && found < room) {
                service.has_backlog.store(false, Relaxed);
            }
        }
        if due.is_empty() {
            return Ok(false);
        }
        let loaded = self.load_open(&due.into_iter().map(|(.., id)| id).collect::<Vec<_>>()).await?;
        let woken =
            join_all(loaded.into_iter().filter(|stored| stored.owner.is_none()).map(|stored| self.wake(stored))).await;
        let until = Instant::now() + (began.elapsed() * REST).min(Duration::from_secs(1));
        resting.extend(flooded.into_iter().map(|name| (name.to_owned(), until)));
        Ok(has_more && woken.contains(&true))
    }

    async fn wake(&self, stored: Stored) -> bool {
        let id = stored.workflow.id;
        let result = async {
            if stored.workflow.flow.engine.is_some() {
                return self.make_sure_of_start(&stored).await.map(|()| None);
            }
            // With no owner, a call that is still marked as in flight was left behind. Otherwise this changes nothing.
            let decision = self.in_world(|world| machine::decide(&stored.workflow, Input::Orphaned, world))?;
            // A signal that has come counts before its deadline does.
            let decision = match self.signal_for(&decision.workflow).await? {
                Some(signal) => self.in_world(|world| decision.then(Input::Signal(signal), world))?,
                None if decision.workflow.is_due_without_a_call(self.now()) => {
                    self.in_world(|world| decision.then(Input::Due, world))?
                }
                None => decision,
            };
            self.drive(Step { stored, decision, audit: None, has_queued: true }).await
        };
        result.await.inspect_err(|error| tracing::warn!(%id, %error, "a workflow was not woken")).is_ok()
    }

    pub(super) async fn warn_of_undeclared_services(&self) -> Result<()> {
        let query =
            "select service, count(*) from open_workflows where service <> '' and service <> all($1) group by 1";
        let waiting: Vec<(String, i64)> =
            sqlx::query_as(query).bind(self.config.service_names()).fetch_all(&self.pool).await?;
        for (service, workflows) in waiting {
            tracing::warn!(
                service,
                workflows,
                "workflows are waiting for a service that is not declared under `services`"
            );
        }
        Ok(())
    }
}
