//! Counting how each service's calls end, for all nodes together.

use std::sync::atomic::{AtomicI8, AtomicI64, Ordering::Relaxed};

use model::machine::Response;
use store::{Pool, Result};

use super::Services;

const STORE: &str = "
    with old as (delete from call_counts where service = $1 and at < now() - interval '10 minutes')
    insert into call_counts as c values ($1, date_bin('10 seconds', now(), 'epoch'), $2, $3, $4)
    on conflict (service, at) do update set succeeded = c.succeeded + $2, refused = c.refused + $3, failed = c.failed + $4";

const STORE_ANSWER: &str = "
    insert into service_answers as a values ($1, $2) on conflict (service) do update set is_well = $2 where a.is_well <> $2";

/// The calls to one service that this node has not yet stored.
#[derive(Default)]
pub(crate) struct UnstoredCalls {
    /// Succeeded, refused and failed.
    counts: [AtomicI64; 3],
    /// 1 if the latest succeeded and -1 if it failed. A refusal says neither that the service is well nor that it is not.
    latest: AtomicI8,
}

impl UnstoredCalls {
    /// Counts one call.
    pub fn count(&self, response: &Response) {
        let index = match response {
            Response::Reply(reply) if (200..300).contains(&reply.status) => 0,
            Response::Reply(reply) if (400..500).contains(&reply.status) => 1,
            _ => 2,
        };
        self.counts[index].fetch_add(1, Relaxed);
        if index != 1 || matches!(response, Response::Reply(reply) if matches!(reply.status, 401 | 403 | 408 | 429)) {
            self.latest.store(if index == 0 { 1 } else { -1 }, Relaxed);
        }
    }
}

impl Services {
    /// Adds this node's counts since the last time to the stored ones.
    pub async fn store_call_counts(&self, pool: &Pool) -> Result<()> {
        for (name, service) in &self.by_name {
            let [succeeded, refused, failed] = service.unstored.counts.each_ref().map(|count| count.swap(0, Relaxed));
            if succeeded + refused + failed > 0 {
                sqlx::query(STORE).bind(name).bind(succeeded).bind(refused).bind(failed).execute(pool).await?;
            }
            let latest = service.unstored.latest.swap(0, Relaxed);
            if latest != 0 {
                sqlx::query(STORE_ANSWER).bind(name).bind(latest > 0).execute(pool).await?;
            }
        }
        Ok(())
    }
}
