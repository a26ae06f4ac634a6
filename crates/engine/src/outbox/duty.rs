//! What the node that holds an outbox does for it, for as long as it is sure of its lease.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use tokio::time::sleep;

use super::{Outbox, relay::Relay};
use crate::{
    Engine,
    sources::{Hold, Job},
};

const BEAT_EVERY: Duration = Duration::from_secs(1);

impl Engine {
    pub(crate) fn begin_outboxes(&self) {
        for outbox in &self.outboxes {
            self.jobs.spawn(self.clone().attend(outbox.clone()));
            if outbox.is_own() {
                self.begin_cleaning_own_outbox(outbox);
            }
        }
    }

    async fn attend(self, outbox: Arc<Outbox>) {
        let job = if outbox.sinks.is_empty() { Job::WatchOutbox } else { Job::Relay };
        while let Some(hold) = self.stopping.run_until_cancelled(self.until_held(outbox.name(), job)).await {
            let ending = self.stopping.child_token();
            let relay = |sink: &String| Relay::new(&self, &outbox, sink, &hold, &ending);
            let relays: Vec<Arc<Relay>> = outbox.sinks.iter().filter_map(relay).collect();
            let alongside = async {
                tokio::select! {
                    () = ending.cancelled() => {}
                    () = self.beat_while_sure(&outbox, &hold, &relays) => {}
                    () = self.keep_measuring(&outbox, &relays) => {}
                }
                ending.cancel();
            };
            tokio::join!(alongside, join_all(relays.iter().cloned().map(Relay::run)));
        }
    }

    async fn beat_while_sure(&self, outbox: &Outbox, hold: &Hold, relays: &[Arc<Relay>]) {
        while hold.is_sure() {
            if relays.iter().any(|relay| relay.has_looked()) {
                let fault = relays.iter().find_map(|relay| relay.fault());
                self.beat(outbox.name(), Job::Relay, fault.as_deref()).await;
            }
            sleep(BEAT_EVERY).await;
        }
    }
}
