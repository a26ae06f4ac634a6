//! The Kafka sink. A message's key is its record's key, so one key stays in one partition.

mod read;

use std::{path::Path, sync::Arc, time::Duration};

use config::sink;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use rdkafka::{
    ClientConfig, ClientContext,
    error::{KafkaError, RDKafkaErrorCode as Code},
    message::{Header, OwnedHeaders},
    producer::{FutureProducer, FutureRecord, Producer},
    types::RDKafkaConfRes,
};
use relay::sinks::{Envelope, Sink, Subscription, Undelivered};

/// The client looks for messages that are out of time once a second.
const GRACE: Duration = Duration::from_secs(2);
/// The largest payload that `sagadesk.enqueue` takes, with room for its key and headers.
const RECORD_BYTES: usize = (1 << 20) + (64 << 10);
const TOPIC_RULE: &str = "a Kafka topic has at most 249 letters a-z and A-Z, digits, dots, hyphens and underscores";

/// What delivery rests on, under each name that the client knows it by.
const OWN_PROPERTIES: [&str; 9] = [
    "acks",
    "request.required.acks",
    "enable.idempotence",
    "transactional.id",
    "delivery.report.only.error",
    "bootstrap.servers",
    "metadata.broker.list",
    "message.timeout.ms",
    "delivery.timeout.ms",
];

struct Kafka {
    config: ClientConfig,
    topic: Option<String>,
    timeout: Duration,
    producer: Mutex<FutureProducer<LastFault>>,
    last_fault: LastFault,
}

/// A message that runs out of time does not say why. The client tells of refused connections and passwords here.
#[derive(Clone, Default)]
struct LastFault(Arc<Mutex<Option<String>>>);

impl ClientContext for LastFault {
    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(Code::AllBrokersDown) {
            *self.0.lock() = Some(reason.to_owned());
        }
    }
}

pub fn open(settings: &sink::Kafka, _folder: &Path) -> Result<Arc<dyn Sink>, String> {
    if settings.topic.as_deref().is_some_and(|topic| !is_topic(topic)) {
        return Err(format!("`topic` cannot be used.\nWrite another: {TOPIC_RULE}."));
    }
    let (config, last_fault) = (client_config(settings)?, LastFault::default());
    // The client connects on threads of its own, and again after a loss.
    let producer = Mutex::new(config.create_with_context(last_fault.clone()).map_err(describe)?);
    Ok(Arc::new(Kafka { config, topic: settings.topic.clone(), timeout: settings.timeout, producer, last_fault }))
}

fn client_config(settings: &sink::Kafka) -> Result<ClientConfig, String> {
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", &settings.brokers)
        .set("acks", "all")
        .set("enable.idempotence", "true")
        .set("message.timeout.ms", settings.timeout.as_millis().to_string())
        .set("client.id", "sagadesk")
        // A misspelt topic would otherwise be made, and take messages that nobody reads.
        .set("allow.auto.create.topics", "false")
        // The client's own limit is under 1 MiB. Up to this size, the broker decides.
        .set("message.max.bytes", RECORD_BYTES.to_string())
        // As Java's producers do, so that theirs and ours put a key in the same partition.
        .set("partitioner", "murmur2_random")
        // Otherwise a message for a missing topic runs out of time before the client admits that it is missing.
        .set("topic.metadata.propagation.max.ms", (settings.timeout / 4).as_millis().to_string());
    for (name, value) in &settings.properties {
        if OWN_PROPERTIES.contains(&name.trim_start_matches("topic.")) {
            return Err(format!("the property {name:?} is one that sagadesk sets.\nRemove it."));
        }
        config.set(name, value);
    }
    Ok(config)
}

/// The client's own words for a bad property quote its value, which may be a password.
fn describe(error: KafkaError) -> String {
    let remedy = "See librdkafka's list of configuration properties.";
    match error {
        KafkaError::ClientConfig(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN, _, name, _) => {
            format!("there is no property {name:?}.\n{remedy}")
        }
        KafkaError::ClientConfig(_, _, name, _) => format!("the property {name:?} cannot have this value.\n{remedy}"),
        other => format!("{other}.\n{remedy}"),
    }
}

impl Sink for Kafka {
    fn deliver<'a>(&'a self, envelope: &'a Envelope) -> BoxFuture<'a, Result<(), Undelivered>> {
        Box::pin(async move {
            let topic = self.topic.as_ref().unwrap_or(&envelope.topic);
            if !is_topic(topic) {
                return Err(Undelivered::Refused(format!("{TOPIC_RULE}; give the sink a `topic` to send others")));
            }
            let record = FutureRecord::to(topic)
                .key(&envelope.key)
                .payload(envelope.payload.as_str())
                .headers(headers(envelope));
            let producer = self.producer()?;
            match tokio::time::timeout(self.timeout + GRACE, producer.send(record, Duration::ZERO)).await {
                Ok(Ok(_)) => {
                    self.last_fault.0.lock().take();
                    Ok(())
                }
                Ok(Err((error, _))) => Err(self.judge(error.rdkafka_error_code().unwrap_or(Code::Fail), topic)),
                Err(_) => Err(self.judge(Code::MessageTimedOut, topic)),
            }
        })
    }

    fn subscribe<'a>(&'a self, topic: &'a str, group: &'a str) -> BoxFuture<'a, Result<Subscription, String>> {
        Box::pin(read::subscribe(self.config.clone(), topic, group, self.timeout))
    }
}

impl Kafka {
    /// An idempotent producer that loses track of its sequence numbers fails every message from then on.
    fn producer(&self) -> Result<FutureProducer<LastFault>, Undelivered> {
        let mut producer = self.producer.lock();
        if producer.client().fatal_error().is_some() {
            let fresh = self.config.create_with_context(self.last_fault.clone());
            let spent = std::mem::replace(&mut *producer, fresh.map_err(|error| Undelivered::Down(describe(error)))?);
            // Dropping it waits for its threads.
            tokio::task::spawn_blocking(|| drop(spent));
        }
        Ok(producer.clone())
    }

    fn judge(&self, code: Code, topic: &str) -> Undelivered {
        match code {
            Code::UnknownTopic | Code::UnknownTopicOrPartition | Code::UnknownPartition => {
                let cause = format!("the topic {topic:?} does not exist; create it");
                if self.topic.is_some() { Undelivered::Down(cause) } else { Undelivered::Refused(cause) }
            }
            Code::MessageSizeTooLarge | Code::MessageBatchTooLarge | Code::InvalidRecord | Code::InvalidTopic => {
                Undelivered::Refused(code.to_string())
            }
            Code::QueueFull | Code::ThrottlingQuotaExceeded => Undelivered::Busy(code.to_string(), None),
            Code::MessageTimedOut => {
                let cause = self.last_fault.0.lock().as_ref().map(|fault| format!(": {fault}")).unwrap_or_default();
                Undelivered::Down(format!("no acknowledgement within {:?}{cause}", self.timeout))
            }
            _ => Undelivered::Down(code.to_string()),
        }
    }
}

fn headers(envelope: &Envelope) -> OwnedHeaders {
    let headers = OwnedHeaders::new().insert(Header { key: "content-type", value: Some(Envelope::CONTENT_TYPE) });
    let add = |headers: OwnedHeaders, (name, value): (_, std::borrow::Cow<str>)| {
        headers.insert(Header { key: &format!("ce_{name}"), value: Some(&*value) })
    };
    envelope.attributes().fold(headers, add)
}

fn is_topic(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    !matches!(name, "" | "." | "..") && name.len() <= 249 && name.bytes().all(is_allowed)
}
