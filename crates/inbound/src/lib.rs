//! What comes in from outside: providers' webhooks and brokers' topics. Each message signals, cancels or starts a
//! workflow, and is answered only once that is durable, or the message itself is.

mod counts;
mod kept;
mod offer;
mod reader;
mod verify;

use std::{collections::BTreeMap, sync::Arc};

use config::{
    Config,
    inbound::{Inbound, Origin, Purpose},
};
use coordinator::Starter;
use desk::Desk;
use http::HeaderMap;
use model::{
    json::Json,
    limits,
    problem::{Problem, ProblemKind},
    text::clip,
};
use store::{Clock, Jobs, Pool, Result, Store, Workflows};

use self::{counts::Counts, offer::Offered};

/// The most bytes in one message.
pub const MESSAGE_BYTES: usize = limits::PAYLOAD_BYTES;

/// Takes the messages of every configured inbound.
pub struct Receiver {
    pool: Pool,
    config: Arc<Config>,
    clock: Arc<Clock>,
    jobs: Arc<Jobs>,
    workflows: Arc<Workflows>,
    desk: Arc<Desk>,
    starter: Arc<Starter>,
    counts: BTreeMap<String, Counts>,
}

/// One message of one inbound.
struct Message<'a> {
    name: &'a str,
    inbound: &'a Inbound,
    body: Json,
    /// False until its secret has been compared with its workflow's.
    is_verified: bool,
}

impl Receiver {
    pub fn new(store: &Store, desk: &Arc<Desk>, starter: &Arc<Starter>) -> Self {
        Self {
            pool: store.pool.clone(),
            config: store.config.clone(),
            clock: store.clock.clone(),
            jobs: store.jobs.clone(),
            workflows: store.workflows.clone(),
            desk: desk.clone(),
            starter: starter.clone(),
            counts: store.config.inbound.keys().map(|name| (name.clone(), Counts::new(name))).collect(),
        }
    }

    /// Takes a webhook. One that fails verification changes nothing but a count.
    pub async fn receive(&self, name: &str, headers: &HeaderMap, bytes: &[u8]) -> Result<()> {
        let Some(inbound @ Inbound { origin: Origin::Webhook(scheme), .. }) = self.config.inbound.get(name) else {
            return Err(Problem::not_found(format!("inbound webhook {:?}", clip(name, 80))).into());
        };
        let bodies = verify::verify(scheme, headers, bytes, self.clock.now());
        let bodies = bodies.inspect_err(|_| self.counts[name].reject())?;
        for body in bodies {
            let is_verified = verify::pairs_of(inbound).is_empty();
            self.take(Message { name, inbound, body, is_verified }).await?;
        }
        self.counts[name].accept();
        Ok(())
    }

    /// Returns once the message has had its effect, or is kept.
    async fn take(&self, mut message: Message<'_>) -> Result<()> {
        if !message.is_wanted() {
            return Ok(());
        }
        let Some(key) = message.key() else {
            if !message.is_verified {
                return Err(self.reject(&message).into());
            }
            return self.keep(&message, Some(format!("It has no key at {}.", message.inbound.key))).await;
        };
        // Those that overtook the workflow's start go first.
        self.offer_kept(&message.inbound.flow, &key).await?;
        match self.offer(&mut message, &key).await? {
            Offered::Taken => Ok(()),
            Offered::Forged => Err(self.reject(&message).into()),
            Offered::Early => self.keep(&message, None).await,
            Offered::Refused(cause) => self.keep(&message, Some(cause)).await,
        }
    }

    fn reject(&self, message: &Message) -> Problem {
        self.counts[message.name].reject();
        Problem::new(ProblemKind::Unauthenticated, "The secret in the body is not that of its workflow.")
    }
}

impl Message<'_> {
    /// A provider often sends every kind of event to one address.
    fn is_wanted(&self) -> bool {
        let has_signal = match &self.inbound.purpose {
            Purpose::Signal(signals) => signals.name_for(&self.body).is_some(),
            Purpose::Cancel | Purpose::Start => true,
        };
        has_signal && self.inbound.only_if.as_ref().is_none_or(|condition| condition.holds_for(&self.body) != Ok(false))
    }

    fn key(&self) -> Option<String> {
        let key = self.body.at(&self.inbound.key)?.scalar_text()?;
        ((1..=limits::KEY_BYTES).contains(&key.len()) && !key.contains(char::is_control)).then_some(key)
    }
}
