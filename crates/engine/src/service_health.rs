//! How each service is doing: how its recent calls ended, on all nodes, and which workflows it holds up.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use model::{
    access::Caller,
    machine::Response,
    view::{CallCounts, ServiceHealth},
};

use crate::{Engine, Result};

const STORE: &str = "
    with old as (delete from call_counts where service = $1 and at < now() - interval '10 minutes')
    insert into call_counts as c values ($1, date_bin('10 seconds', now(), 'epoch'), $2, $3, $4)
    on conflict (service, at) do update set succeeded = c.succeeded + $2, refused = c.refused + $3, failed = c.failed + $4";

const HEALTH: &str = "
    with held as (select service, count(*) as waiting, count(cause) as failing from open_workflows where service <> '' group by 1),
    causes as (select cause, count(*) from open_workflows where stuck_at is not null group by 1),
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

/// The calls to one service that this node has not yet stored: succeeded, refused and failed.
#[derive(Default)]
pub(crate) struct UnstoredCalls([AtomicI64; 3]);

impl UnstoredCalls {
    pub fn count(&self, response: &Response) {
        let place = match response {
            Response::Reply(reply) if (200..300).contains(&reply.status) => 0,
            Response::Reply(reply) if (400..500).contains(&reply.status) => 1,
            _ => 2,
        };
        self.0[place].fetch_add(1, Relaxed);
    }
}

impl Engine {
    pub async fn services(&self, caller: &Caller) -> Result<Vec<ServiceHealth>> {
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

    pub(crate) async fn store_call_counts(&self) -> Result<()> {
        for (name, service) in &self.services.0 {
            let [succeeded, refused, failed] = service.unstored.0.each_ref().map(|count| count.swap(0, Relaxed));
            if succeeded + refused + failed > 0 {
                sqlx::query(STORE).bind(name).bind(succeeded).bind(refused).bind(failed).execute(&self.pool).await?;
            }
        }
        Ok(())
    }
}
