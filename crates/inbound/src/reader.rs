//! Reading a broker's topic, on one node at a time so that its messages keep their order.

use std::{sync::Arc, time::Duration};

use config::inbound::Subscription;
use futures::StreamExt;
use relay::sinks::{Received, Sink};
use store::{Assignment, Job, Result};

use crate::{Message, Receiver, verify};

const SUBSCRIBE_WITHIN: Duration = Duration::from_secs(30);
/// Between two heartbeats, and before trying again.
const PAUSE: Duration = Duration::from_secs(1);

impl Receiver {
    /// Reads the named inbound's topic whenever this node has that job. Never returns.
    pub async fn read(self: Arc<Self>, name: String, from: Subscription, broker: Arc<dyn Sink>) {
        loop {
            let assignment = self.jobs.until_assigned(&name, Job::ReadInbound, &store::Rest::default()).await;
            if let Err(fault) = self.read_while(&assignment, &name, &from, &*broker).await {
                self.jobs.beat(&name, Job::ReadInbound, Some(&fault)).await;
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn read_while(
        &self,
        ours: &Assignment,
        name: &str,
        from: &Subscription,
        broker: &dyn Sink,
    ) -> Result<(), String> {
        let group = from.group.clone().unwrap_or_else(|| format!("sagadesk-{name}"));
        let subscribing = tokio::time::timeout(SUBSCRIBE_WITHIN, broker.subscribe(&from.topic, &group));
        let mut messages = subscribing.await.map_err(|_| "the broker did not answer")??;
        let reading = async {
            while let Some(received) = messages.next().await {
                let Received { body, acknowledge } = received?;
                self.take_from_broker(name, &body)
                    .await
                    .map_err(|error| format!("a message was not stored: {error}"))?;
                self.counts[name].accept();
                acknowledge.await?;
            }
            Err("the broker ended the subscription".to_owned())
        };
        let beating = async {
            while ours.is_sure() {
                self.jobs.beat(name, Job::ReadInbound, None).await;
                tokio::time::sleep(PAUSE).await;
            }
        };
        tokio::select! {
            ended = reading => ended,
            () = beating => Ok(()),
        }
    }

    async fn take_from_broker(&self, name: &str, bytes: &[u8]) -> Result<()> {
        match verify::parse(bytes) {
            Ok(body) => self.take(Message { name, inbound: &self.config.inbound[name], body, is_verified: true }).await,
            Err(problem) => self.keep_unreadable(name, bytes, problem.detail).await,
        }
    }
}
