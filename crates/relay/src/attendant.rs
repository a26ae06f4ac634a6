//! What the node that holds an outbox does for it, for as long as it is sure of its lease.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::join_all;
use model::view::OutboxHealth;
use sources::Outbox;
use store::{AN_ANNOUNCEMENT_IS_PENDING, Assignment, Job, Measured, Rest, Result, Store, store_measurement};
use tokio::time::sleep;

use crate::{
    delivery::{Relay, Tally},
    review::review_failures,
    sinks::{Sink, Sinks},
};

const BEAT_EVERY: Duration = Duration::from_secs(1);
const MEASURE_EVERY: Duration = Duration::from_secs(2);
const MEASURE_AT_LEAST_EVERY: Duration = Duration::from_secs(30);
const MEASURE_AT_REST_EVERY: Duration = Duration::from_secs(60);

/// Relays one outbox to its sinks, if it has any, and measures it.
pub struct Attendant {
    store: Arc<Store>,
    outbox: Arc<Outbox>,
    sinks: Vec<(String, Arc<dyn Sink>)>,
    /// Only our own outbox is known to be empty without asking it.
    rest: Rest,
}

impl Attendant {
    pub fn new(store: &Arc<Store>, outbox: &Arc<Outbox>, sinks: &Sinks) -> Self {
        let sinks = outbox.sinks.iter().filter_map(|name| Some((name.clone(), sinks.get(name)?))).collect();
        let rest = match outbox.is_own() {
            true => store.jobs.lookout.rest_until(AN_ANNOUNCEMENT_IS_PENDING),
            false => Rest::default(),
        };
        Self { store: store.clone(), outbox: outbox.clone(), sinks, rest }
    }

    /// Does so whenever this node has the job. Returns once the node is stopping and the deliveries in flight have ended.
    pub async fn run(self) {
        let Self { store, outbox, sinks, rest } = &self;
        let between_beats = rest.clone().at_most(store.config.alerts.relay_silent.duration() / 3);
        let stopping = &store.jobs.stopping;
        let job = if outbox.sinks.is_empty() { Job::WatchOutbox } else { Job::Relay };
        while let Some(assignment) =
            stopping.run_until_cancelled(store.jobs.until_assigned(outbox.name(), job, &between_beats)).await
        {
            let ending = stopping.child_token();
            let mut relays = Vec::new();
            for (name, sink) in sinks {
                relays.push(Arc::new(Relay::new(store, outbox, (name, sink.clone()), &assignment, &ending)));
            }
            let alongside = async {
                tokio::select! {
                    () = ending.cancelled() => {}
                    () = self.beat_while_sure(&assignment, &relays, &between_beats) => {}
                    () = self.keep_measuring(&relays) => {}
                }
                ending.cancel();
            };
            tokio::join!(alongside, join_all(relays.iter().map(|relay| relay.clone().run(rest))));
        }
    }

    async fn keep_measuring(&self, relays: &[Arc<Relay>]) {
        let Store { pool, failures, .. } = &*self.store;
        let source = self.outbox.name();
        loop {
            let began = Instant::now();
            let figures = self.figures(relays).await;
            let mut outcome = store_measurement(pool, source, Measured::Outbox, &figures).await;
            let mut wait = MEASURE_EVERY;
            if figures.is_ok() {
                outcome = outcome.and(pool.with_timeout(review_failures(pool, failures, &self.outbox)).await);
                // Counting a large backlog takes a while, and must not become the source's main work.
                wait = (began.elapsed() * 4).clamp(MEASURE_EVERY, MEASURE_AT_LEAST_EVERY);
            }
            if let Err(error) = outcome {
                tracing::warn!(source, %error, "measuring an outbox failed");
            }
            sleep(wait).await;
            if figures.is_ok_and(|figures| figures.delivered_last_minute == Some(0)) {
                self.rest.clone().at_most(MEASURE_AT_REST_EVERY).take().await;
            }
        }
    }

    async fn figures(&self, relays: &[Arc<Relay>]) -> Result<OutboxHealth> {
        let (mut health, why_not_relay) = self.outbox.measure().await?;
        health.unfit = why_not_relay.or(relays.iter().find_map(|relay| relay.stopped_by())).or(health.unfit);
        health.sink_error = relays.iter().find_map(|relay| relay.sink_error());
        if !relays.is_empty() {
            let tallies: Vec<_> = relays.iter().map(|relay| relay.tally.lock()).collect();
            let pace = Tally::pace(&tallies.iter().map(|tally| &**tally).collect::<Vec<_>>(), self.store.clock.now());
            health.delay_ms = pace.median_delay_ms;
            health.delivered_last_minute = Some(pace.deliveries);
        }
        Ok(health)
    }

    async fn beat_while_sure(&self, assignment: &Assignment, relays: &[Arc<Relay>], rest: &Rest) {
        while assignment.is_sure() {
            if relays.iter().any(|relay| relay.has_looked()) {
                let fault = relays.iter().find_map(|relay| relay.fault());
                self.store.jobs.beat(self.outbox.name(), Job::Relay, fault.as_deref()).await;
            }
            sleep(BEAT_EVERY).await;
            rest.take().await;
        }
    }
}
