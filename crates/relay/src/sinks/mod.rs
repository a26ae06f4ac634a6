//! Where messages go.

mod endpoint;
mod envelope;
mod link;
mod mail;
mod pagerduty;
mod slack;
mod webhook;

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use config::{Config, sink};
use futures::{future::BoxFuture, stream::BoxStream};
use model::ids::OWN_SOURCE;
use store::{Announcement, Courier, Error, Result};

pub use self::{envelope::Envelope, link::Link};

/// Why a sink did not take a message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undelivered {
    /// The sink answered, and would not take this message.
    #[error("{0}")]
    Refused(String),
    /// The sink met an error of its own, which this message may or may not have caused.
    #[error("{0}")]
    Failed(String),
    /// The sink is away, or says nothing about this message in particular.
    #[error("{0}")]
    Down(String),
    /// The sink is full or wants fewer messages, and perhaps says for how long.
    #[error("{0}")]
    Busy(String, Option<Duration>),
}

/// A place that takes messages.
pub trait Sink: Send + Sync {
    /// Succeeds only on the sink's acknowledgement, and ends within a bounded time. Calls may overlap; the relay never
    /// has two messages of one key out at once.
    fn deliver<'a>(&'a self, envelope: &'a Envelope) -> BoxFuture<'a, Result<(), Undelivered>>;

    /// Reads a topic as the durable reader `group`, from where that left off. An error ends the subscription.
    fn subscribe<'a>(&'a self, _topic: &'a str, _group: &'a str) -> BoxFuture<'a, Result<Subscription, String>> {
        Box::pin(async { Err("only a broker can be read from".to_owned()) })
    }
}

/// The messages of a broker's topic, in order.
pub type Subscription = BoxStream<'static, Result<Received, String>>;

/// A message that its broker will deliver again unless it is acknowledged.
pub struct Received {
    pub body: Vec<u8>,
    /// Does nothing until it is awaited.
    pub acknowledge: BoxFuture<'static, Result<(), String>>,
}

/// Makes a sink from its settings and the folder that their paths are relative to. It waits for no connection.
pub type Open<Settings> = fn(&Settings, &Path) -> Result<Arc<dyn Sink>, String>;

/// The brokers that this build can reach. Their clients are slow to compile, so each has a crate of its own.
#[derive(Clone, Copy, Default)]
pub struct Brokers {
    pub nats: Option<Open<sink::Nats>>,
    pub amqp: Option<Open<sink::Amqp>>,
    pub kafka: Option<Open<sink::Kafka>>,
}

/// The configured sinks, by name.
#[derive(Clone)]
pub struct Sinks(BTreeMap<String, Arc<dyn Sink>>);

impl Sinks {
    /// Makes each configured sink. It waits for no connection.
    pub fn open(config: &Config, brokers: Brokers) -> Result<Self> {
        config::choose_crypto();
        let named = |(name, settings): (&String, _)| match open(settings, &config.folder, brokers) {
            Ok(sink) => Ok((name.clone(), sink)),
            Err(cause) => Err(Error::Internal(format!("sink {name:?}: {cause}"))),
        };
        config.sinks.iter().map(named).collect::<Result<_>>().map(Self)
    }

    /// The sink of this name.
    pub fn get(&self, name: &str) -> Option<Arc<dyn Sink>> {
        self.0.get(name).cloned()
    }
}

impl Courier for Sinks {
    fn deliver_now(&self, message: Announcement) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async move {
            let Announcement { id, sink, topic, key, payload } = message;
            let (id, source) = (id.unwrap_or_default().to_string(), OWN_SOURCE.to_owned());
            let envelope = Envelope { id, source, topic, key, time: Some(chrono::Utc::now()), payload };
            let sink = self.get(&sink).ok_or("there is no such sink")?;
            sink.deliver(&envelope).await.map_err(|why| why.to_string())
        })
    }
}

fn open(settings: &sink::Sink, folder: &Path, brokers: Brokers) -> Result<Arc<dyn Sink>, String> {
    let left_out = |kind| {
        format!("this build of sagadesk leaves out `{kind}`.\nUse a release, or build with `--features {kind}`.")
    };
    match settings {
        sink::Sink::Webhook(settings) => webhook::open(settings, folder),
        sink::Sink::Slack(settings) => slack::open(settings, folder),
        sink::Sink::PagerDuty(settings) => pagerduty::open(settings, folder),
        sink::Sink::Mail(settings) => mail::open(settings, folder),
        sink::Sink::Nats(settings) => brokers.nats.ok_or_else(|| left_out("nats"))?(settings, folder),
        sink::Sink::Amqp(settings) => brokers.amqp.ok_or_else(|| left_out("amqp"))?(settings, folder),
        sink::Sink::Kafka(settings) => brokers.kafka.ok_or_else(|| left_out("kafka"))?(settings, folder),
    }
}

impl FromIterator<(String, Arc<dyn Sink>)> for Sinks {
    fn from_iter<I: IntoIterator<Item = (String, Arc<dyn Sink>)>>(sinks: I) -> Self {
        Self(sinks.into_iter().collect())
    }
}
