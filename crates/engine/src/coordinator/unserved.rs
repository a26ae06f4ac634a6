//! Workflows whose next call is to a service that no running node declares, as after a rename.

use model::machine::{self, Input};
use uuid::Uuid;

use super::Step;
use crate::{Engine, Result};

const BATCH: i64 = 500;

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
        limit $1) as o
    where service <> '' and not exists (
        select from nodes where runner = '' and expires_at > now() and awaited.service = any(services))"#;

impl Engine {
    /// Gives each its cause, which the page, the queue and an alert then show.
    pub(super) async fn note_missing_services(&self) -> Result<()> {
        let ids: Vec<Uuid> = sqlx::query_scalar(NOT_YET_NOTED).bind(BATCH).fetch_all(&self.pool).await?;
        if ids.is_empty() || self.coordinator.lease.holder().is_none() {
            return Ok(());
        }
        let mut writes = Vec::new();
        for stored in self.load_open(&ids).await?.into_iter().filter(|stored| stored.owner.is_none()) {
            let service = stored.workflow.due().map(|due| due.service);
            if service.is_some_and(|service| !self.services.0.contains_key(service)) {
                let decision = self.in_world(|world| machine::decide(&stored.workflow, Input::NoService, world))?;
                writes.push(self.drive(Step { stored, decision, audit: None, has_queued: true }));
            }
        }
        futures::future::try_join_all(writes).await.map(drop)
    }

    /// Whether a live node, or for a worker a live worker of its source, declares the service.
    pub(crate) async fn is_served(&self, service: &str) -> Result<bool> {
        let query = sqlx::query_scalar(
            "select exists (select from nodes where runner = $1 and expires_at > now() and $2 = any(services))",
        );
        Ok(query.bind(&self.coordinator.runner).bind(service).fetch_one(&self.pool).await?)
    }

    /// How many workflows are waiting for each missing service.
    pub(crate) async fn missing_services(&self) -> Result<Vec<(String, i64)>> {
        let query = sqlx::query_as(
            r#"select cause::json ->> 'service', count(*) from open_workflows where cause like '%"why":"no_service"%' group by 1"#,
        );
        Ok(query.fetch_all(&self.pool).await?)
    }
}
