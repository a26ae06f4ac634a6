//! Workflows whose next call is to a service that no running node declares, as after a rename.

use model::machine::Input;
use store::Result;
use uuid::Uuid;

use super::Waker;
use crate::drive::Transition;

/// Steps from one service's name to the next in the index, so it costs nothing for the workflows that are served.
const NOT_YET_NOTED: &str = r#"
    with recursive awaited(service) as (
        select ''
        union all
        select (select min(service) from open_workflows where wake_at is not null and service > awaited.service)
        from awaited where service is not null)
    select o.id from awaited, lateral (
        select id from open_workflows
        where service = awaited.service and wake_at is not null and coalesce(cause, '') not like '%"why":"no_service"%'
        limit 500) as o
    where service <> '' and not exists (
        select from nodes where runner = '' and expires_at > now() and awaited.service = any(services))"#;

impl Waker {
    /// A condition that [`Self::note_missing_services`] has work.
    pub fn has_missing_services() -> String {
        format!("exists ({NOT_YET_NOTED})")
    }

    /// Gives each its cause, which the page, the queue and an alert then show.
    pub async fn note_missing_services(&self) -> Result<()> {
        let ids: Vec<Uuid> = sqlx::query_scalar(NOT_YET_NOTED).fetch_all(&self.pool).await?;
        if ids.is_empty() || self.lease.holder().is_none() {
            return Ok(());
        }
        let mut writes = Vec::new();
        for stored in self.workflows.load_open(&ids).await?.into_iter().filter(|stored| stored.owner.is_none()) {
            let service = stored.workflow.due().map(|due| due.service);
            if service.is_some_and(|service| !self.services.is_declared(service)) {
                let decision = self.workflows.decide(&stored.workflow, Input::NoService)?;
                writes.push(self.coordinator.drive(Transition { stored, decision, audit: None, has_queued: true }));
            }
        }
        futures::future::try_join_all(writes).await.map(drop)
    }

    /// Logs them, for whoever has just started this node.
    pub async fn warn_of_undeclared_services(&self) -> Result<()> {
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
