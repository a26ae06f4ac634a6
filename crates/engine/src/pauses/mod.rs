//! Pausing one service during its outage, or all of sagadesk: no call goes out, and no deadline runs.

mod restore;
mod timing;

use model::{
    access::{Caller, Right},
    action::checked_reason,
    machine::Pause,
    problem::{Problem, ProblemKind},
    time::Time,
    view::{Cause, CoordinatorState, ServiceAction, ServicePause, ServiceRequest},
};
pub use restore::pause_before_launch;
pub(crate) use timing::KnownPauses;

use crate::{Engine, Result, audit::NewRecord};

impl Engine {
    pub async fn coordinator_state(&self, caller: &Caller) -> Result<CoordinatorState> {
        let pauses = self.paused_services(caller).await?;
        Ok(CoordinatorState { pause: pauses.into_iter().find(|pause| pause.service == Pause::EVERYTHING) })
    }

    /// With the pause of [everything](Pause::EVERYTHING), if there is one. A reason may name any customer, so it is
    /// hidden from those who may not read private values.
    pub async fn paused_services(&self, caller: &Caller) -> Result<Vec<ServicePause>> {
        caller.require(Right::Read)?;
        let query = sqlx::query_as(
            "select service, paused_at, actor, reason from service_pauses
             where resumed_at is null and (service = any($1) or service = '*') order by 1",
        );
        let rows = query.bind(self.config.service_names()).fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(service, since, actor, reason)| ServicePause {
                service,
                since,
                actor,
                reason: caller.sight_of(reason),
            })
            .collect())
    }

    /// `name` may be [`Pause::EVERYTHING`].
    pub async fn act_on_service(&self, caller: &Caller, name: &str, request: ServiceRequest) -> Result<()> {
        caller.require(Right::Act)?;
        let reason = checked_reason(&request.reason)?;
        let is_everything = name == Pause::EVERYTHING;
        if !is_everything && !self.config.services.contains_key(name) {
            return Err(Problem::not_found(format!("service {name:?}")).into());
        }
        let (action, state, change) = match request.action {
            ServiceAction::Pause => (
                if is_everything { "pause_all" } else { "pause_service" },
                "paused already",
                sqlx::query_scalar(
                    "insert into service_pauses (service, actor, reason) values ($1, $2, $3) on conflict do nothing returning paused_at",
                )
                .bind(name)
                .bind(&caller.name)
                .bind(&reason),
            ),
            ServiceAction::Resume => (
                if is_everything { "resume_all" } else { "resume_service" },
                "not paused",
                sqlx::query_scalar(
                    "update service_pauses set resumed_at = now() where service = $1 and resumed_at is null returning paused_at",
                )
                .bind(name),
            ),
        };
        let mut tx = self.pool.begin().await?;
        let paused_at: Option<Time> = change.fetch_optional(&mut *tx).await?;
        let what = if is_everything { "sagadesk" } else { "The service" };
        let paused_at = paused_at.ok_or_else(|| Problem::new(ProblemKind::NotOpen, format!("{what} is {state}.")))?;
        if request.action == ServiceAction::Resume {
            // Only what the queue shows. The deadline itself moves when its workflow is next read.
            let put_off = sqlx::query(
                "update open_workflows set fix_by = fix_by + (now() - $2) where id in (
                     select id from open_workflows where $1 in (service, '*') and service is not null and fix_by is not null
                     for update skip locked)",
            );
            put_off.bind(name).bind(paused_at).execute(&mut *tx).await?;
            let acquit = sqlx::query(
                "update cases set failing_with = null where closed_at is null and group_id = left(md5($1), 12)",
            );
            acquit.bind(serde_json::to_string(&Cause::of_pause(name))?).execute(&mut *tx).await?;
        }
        let subject = if is_everything { "sagadesk".to_owned() } else { format!("service {name}") };
        NewRecord::new(caller, action, subject).reason(Some(reason)).insert(&mut tx).await?;
        tx.commit().await?;
        self.read_pauses().await
    }
}
