//! How each service is doing, and pausing one or all of sagadesk: no call goes out, and no deadline runs.

use std::sync::Arc;

use config::Config;
use model::{
    access::{Caller, Right},
    action::checked_reason,
    machine::{Cause, Pause},
    problem::{Problem, ProblemKind},
    time::Time,
    view::{CallCounts, CoordinatorState, ServiceAction, ServiceHealth, ServicePause, ServiceRequest},
};
use store::{NewRecord, Pauses, Pool, Result, put_off_deadlines};

const HEALTH: &str = "
    with held as (select service, count(*) as waiting, count(cause) as failing from open_workflows where service <> '' group by 1),
    causes as (select cause, count(*) from open_workflows where stuck_at is not null and not is_branch(id) group by 1),
    stuck as (
        select cause::json ->> 'service' as service, sum(count)::int8 as stuck from causes
        where cause::json ->> 'stop' is null group by 1),
    recent as (
        select service, sum(succeeded)::int8 as succeeded, sum(refused)::int8 as refused, sum(failed)::int8 as failed
        from call_counts where at > now() - interval '5 minutes' group by 1)
    select service, coalesce(waiting, 0), coalesce(failing, 0), coalesce(stuck, 0),
           coalesce(succeeded, 0), coalesce(refused, 0), coalesce(failed, 0)
    from unnest($1::text[]) as service
    left join held using (service) left join stuck using (service) left join recent using (service) order by 1";

/// The health and the pauses of the declared services.
pub struct ServiceStates {
    pub(crate) pool: Pool,
    pub(crate) config: Arc<Config>,
    pub(crate) pauses: Arc<Pauses>,
}

impl ServiceStates {
    /// Each service's recent results, and the workflows that it holds up.
    pub async fn list(&self, caller: &Caller) -> Result<Vec<ServiceHealth>> {
        let pauses = self.paused_services(caller).await?;
        let rows = sqlx::query_as(HEALTH).bind(self.config.service_names()).fetch_all(&self.pool).await?;
        let health = |(name, waiting, failing, stuck, succeeded, refused, failed)| ServiceHealth {
            pause: pauses.iter().find(|pause| pause.service == name).cloned(),
            recent: CallCounts { succeeded, refused, failed },
            name,
            waiting,
            failing,
            stuck,
        };
        Ok(rows.into_iter().map(health).collect())
    }

    /// Whether all of sagadesk is paused, and why.
    pub async fn coordinator_state(&self, caller: &Caller) -> Result<CoordinatorState> {
        let pauses = self.paused_services(caller).await?;
        Ok(CoordinatorState { pause: pauses.into_iter().find(|pause| pause.service == Pause::EVERYTHING) })
    }

    /// The open pauses, that of [everything](Pause::EVERYTHING) too. A reason may name any customer, so it is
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

    /// Pauses or resumes a service, or [everything](Pause::EVERYTHING).
    pub async fn act(&self, caller: &Caller, name: &str, request: ServiceRequest) -> Result<()> {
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
            put_off_deadlines(&mut tx, name, paused_at).await?;
            let acquit = sqlx::query(
                "update cases set failing_with = null where closed_at is null and group_id = left(md5($1), 12)",
            );
            acquit.bind(serde_json::to_string(&Cause::of_pause(name))?).execute(&mut *tx).await?;
        }
        let subject = if is_everything { "sagadesk".to_owned() } else { format!("service {name}") };
        NewRecord::new(caller, action, subject).reason(reason).commit_with(tx).await?;
        self.pauses.read_pauses().await
    }
}
