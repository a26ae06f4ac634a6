//! Outboxes and their messages, as people see them and act on them.

mod act;
mod act_on_parked;
mod list;

use std::sync::Arc;

use model::{
    access::{Caller, Right},
    time::Time,
    view::OutboxHealth,
};
use sources::Outboxes;
use store::{Clock, Failures, Job, Jobs, Measured, Pool, Result, measurement};

/// The outboxes of all sources, and our own.
pub struct Messages {
    pub(crate) pool: Pool,
    pub(crate) clock: Arc<Clock>,
    pub(crate) jobs: Arc<Jobs>,
    pub(crate) failures: Arc<Failures>,
    pub(crate) outboxes: Arc<Outboxes>,
}

impl Messages {
    /// Each outbox as it was last measured. It waits for no source.
    pub async fn outboxes(&self, caller: &Caller) -> Result<Vec<OutboxHealth>> {
        caller.require(Right::Read)?;
        let mut all = Vec::new();
        for outbox in &self.outboxes.0 {
            let (source, settings) = (outbox.name(), &outbox.settings);
            let is_relayed = !outbox.sinks.is_empty();
            let measured = measurement::<OutboxHealth>(&self.pool, source, Measured::Outbox).await?;
            let failures = sqlx::query_as(
                "select count(*) filter (where state = 'parked'), count(*) filter (where state = 'failing'),
                        (select last_error from failed_messages where source = $1 and state = 'failing' order by next_try_at desc limit 1),
                        max(parked_at)
                 from failed_messages where source = $1",
            );
            let (parked, failing, refusal, last_parked_at): (i64, i64, Option<String>, Option<Time>) =
                failures.bind(source).fetch_one(&self.pool).await?;
            all.push(OutboxHealth {
                source: source.to_owned(),
                measured_at: measured.at,
                down: measured.down,
                relay_to: is_relayed.then(|| outbox.sinks.join(", ")),
                capture: settings.capture,
                poll_ms: settings.poll_every().duration().as_millis() as u64,
                parked: parked + measured.figures.parked,
                last_parked_at,
                failing: failing + measured.figures.failing,
                refusal: refusal.map(|error| caller.sight_of(error)),
                relay: if is_relayed { Some(self.jobs.heartbeat(source, Job::Relay).await?) } else { None },
                clean_up: match settings.keep_for {
                    Some(_) => Some(self.jobs.heartbeat(source, Job::CleanUp).await?),
                    None => None,
                },
                sink_error: measured.figures.sink_error.clone().map(|error| caller.sight_of(error)),
                ..measured.figures
            });
        }
        Ok(all)
    }
}
