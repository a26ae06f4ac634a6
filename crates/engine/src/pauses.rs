//! Pausing a whole service during its outage: no call goes to it, and no time to fix a call to it runs.

use std::sync::atomic::Ordering::Relaxed;

use model::{
    access::{Caller, Right},
    action::checked_reason,
    machine::{Pause, Workflow},
    problem::{Problem, ProblemKind},
    time::Time,
    view::{ServiceAction, ServiceHealth, ServicePause, ServiceRequest},
};

use crate::{Engine, Result, audit::NewRecord};

impl Engine {
    pub async fn services(&self, caller: &Caller) -> Result<Vec<ServiceHealth>> {
        let pauses = self.paused_services(caller).await?;
        let query = sqlx::query_as(
            "select name, count(id), count(cause) from unnest($1::text[]) as name
             left join open_workflows on service = name and wake_at is not null group by name order by name",
        );
        let health = |(name, waiting, failing): (String, i64, i64)| ServiceHealth {
            pause: pauses.iter().find(|pause| pause.service == name).cloned(),
            name,
            waiting,
            failing,
        };
        Ok(query.bind(self.config.service_names()).fetch_all(&self.pool).await?.into_iter().map(health).collect())
    }

    pub async fn paused_services(&self, caller: &Caller) -> Result<Vec<ServicePause>> {
        caller.require(Right::Read)?;
        let query = sqlx::query_as(
            "select service, paused_at, actor, reason from service_pauses where resumed_at is null and service = any($1) order by 1",
        );
        let rows = query.bind(self.config.service_names()).fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(service, since, actor, reason)| ServicePause { service, since, actor, reason })
            .collect())
    }

    pub async fn act_on_service(&self, caller: &Caller, name: &str, request: ServiceRequest) -> Result<()> {
        caller.require(Right::Act)?;
        let reason = checked_reason(&request.reason)?;
        if !self.config.services.contains_key(name) {
            return Err(Problem::not_found(format!("service {name:?}")).into());
        }
        let (action, state, change) = match request.action {
            ServiceAction::Pause => (
                "pause_service",
                "paused already",
                sqlx::query_scalar(
                    "insert into service_pauses (service, actor, reason) values ($1, $2, $3) on conflict do nothing returning paused_at",
                )
                .bind(name)
                .bind(&caller.name)
                .bind(&reason),
            ),
            ServiceAction::Resume => (
                "resume_service",
                "not paused",
                sqlx::query_scalar(
                    "update service_pauses set resumed_at = now() where service = $1 and resumed_at is null returning paused_at",
                )
                .bind(name),
            ),
        };
        let mut tx = self.pool.begin().await?;
        let paused_at: Option<Time> = change.fetch_optional(&mut *tx).await?;
        let paused_at =
            paused_at.ok_or_else(|| Problem::new(ProblemKind::NotOpen, format!("The service is {state}.")))?;
        if request.action == ServiceAction::Resume {
            // Only what the queue shows. The deadline itself moves when its workflow is next read.
            let put_off = sqlx::query(
                "update open_workflows set fix_by = fix_by + (now() - $2) where id in (
                     select id from open_workflows where service = $1 and wake_at is not null and fix_by is not null
                     for update skip locked)",
            );
            put_off.bind(name).bind(paused_at).execute(&mut *tx).await?;
        }
        NewRecord::new(caller, action, format!("service {name}")).reason(Some(reason)).insert(&mut tx).await?;
        tx.commit().await?;
        self.read_pauses().await
    }

    /// Takes turns with itself, so that an older reading cannot replace a newer one.
    pub(crate) async fn read_pauses(&self) -> Result<()> {
        let _turn = self.coordinator.reading_pauses.lock().await;
        let query = sqlx::query_as(
            "select service, paused_at, resumed_at from service_pauses
             where resumed_at is null or resumed_at > now() - interval '90 days' order by paused_at",
        );
        let rows = query.fetch_all(&self.pool).await?;
        let pauses: Vec<Pause> =
            rows.into_iter().map(|(service, from, until)| Pause { service, from, until }).collect();
        let mut known = self.pauses.write();
        for (name, service) in &self.services.0 {
            service
                .is_paused
                .store(pauses.iter().any(|pause| pause.service == *name && pause.until.is_none()), Relaxed);
        }
        *known = pauses;
        Ok(())
    }

    pub(crate) fn allow_for_pauses(&self, workflow: &mut Workflow) {
        workflow.allow_for(&self.pauses.read(), self.now());
    }
}
