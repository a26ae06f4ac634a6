//! A place that messages go to. No error here quotes a value, since addresses and secrets are both credentials.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use base64::{
    Engine as _, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use model::time::Span;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::service::{Headers, Proxy};

/// The settings of one sink.
#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub enum Sink {
    Webhook(Webhook),
    /// Has neither a secret nor headers.
    Slack(Webhook),
    Nats(Nats),
    Amqp(Amqp),
    Kafka(Kafka),
}

/// An HTTP address that messages are posted to.
pub struct Webhook {
    pub url: Url,
    /// The bytes of the signing key.
    pub secret: Option<Vec<u8>>,
    pub headers: Headers,
    pub proxy: Option<Proxy>,
    pub ca_file: Option<PathBuf>,
    pub timeout: Duration,
}

/// A NATS cluster with JetStream.
pub struct Nats {
    /// The servers of one cluster.
    pub urls: Vec<Url>,
    pub credentials_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub timeout: Duration,
}

/// An exchange on RabbitMQ.
pub struct Amqp {
    pub url: Url,
    pub exchange: String,
    pub ca_file: Option<PathBuf>,
    pub timeout: Duration,
}

/// A Kafka cluster.
pub struct Kafka {
    /// `host:port`, or several with commas between.
    pub brokers: String,
    /// The Kafka topic of every message, in place of each one's own topic.
    pub topic: Option<String>,
    pub properties: BTreeMap<String, String>,
    pub timeout: Duration,
}

/// Every kind's keys together. Unlike an untagged enum, this keeps the line and the nearest key in errors.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    webhook: Option<String>,
    slack: Option<String>,
    nats: Option<String>,
    amqp: Option<String>,
    kafka: Option<String>,
    timeout: Option<Span>,
    secret: Option<String>,
    headers: Option<Headers>,
    proxy: Option<Proxy>,
    ca_file: Option<PathBuf>,
    credentials_file: Option<PathBuf>,
    exchange: Option<String>,
    topic: Option<String>,
    properties: Option<BTreeMap<String, Value>>,
}

impl TryFrom<Written> for Sink {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let (kind, address) = written.kind()?;
        let Written { secret, headers, proxy, ca_file, credentials_file, exchange, topic, properties, timeout, .. } =
            written;
        let timeout = timeout.unwrap_or(Span::seconds(10)).duration();
        if !(Duration::from_millis(100)..=Duration::from_secs(300)).contains(&timeout) {
            return Err("`timeout` is out of range.\nWrite a time from 100ms to 5m.".into());
        }
        let url = |address: &str, schemes: [&str; 2], example: &str| {
            let url = Url::parse(address.trim()).ok().filter(|url| schemes.contains(&url.scheme()) && url.has_host());
            url.ok_or_else(|| format!("`{kind}` holds no address of its kind.\nWrite one such as {example}."))
        };
        Ok(match kind {
            "nats" => Self::Nats(Nats {
                urls: address
                    .split(',')
                    .map(|one| url(one, ["nats", "tls"], "nats://127.0.0.1:4222"))
                    .collect::<Result<_, _>>()?,
                credentials_file,
                ca_file,
                timeout,
            }),
            "amqp" => Self::Amqp(Amqp {
                url: url(&address, ["amqp", "amqps"], "amqp://user:password@127.0.0.1:5672/%2f")?,
                exchange: exchange.unwrap_or_else(|| "amq.topic".into()),
                ca_file,
                timeout,
            }),
            "kafka" => Self::Kafka(Kafka {
                brokers: brokers(&address)?,
                topic,
                properties: properties.into_iter().flatten().map(property).collect::<Result<_, _>>()?,
                timeout,
            }),
            _ => {
                let url = url(&address, ["http", "https"], "https://hooks.example.com/events")?;
                let secret = secret.as_deref().map(signing_key).transpose()?;
                let webhook = Webhook { url, secret, headers: headers.unwrap_or_default(), proxy, ca_file, timeout };
                if kind == "slack" { Self::Slack(webhook) } else { Self::Webhook(webhook) }
            }
        })
    }
}

impl Written {
    /// The one kind that is named and its address, if every other key suits that kind.
    fn kind(&self) -> Result<(&'static str, String), String> {
        let addresses = [&self.webhook, &self.slack, &self.nats, &self.amqp, &self.kafka];
        let kinds = ["webhook", "slack", "nats", "amqp", "kafka"].into_iter().zip(addresses);
        let mut named = kinds.filter_map(|(kind, address)| Some((kind, address.clone()?)));
        let (Some((kind, address)), None) = (named.next(), named.next()) else {
            return Err("a sink has one address.\nWrite exactly one of webhook, slack, nats, amqp and kafka.".into());
        };
        let keys: [(_, _, &[&str]); 8] = [
            ("proxy", self.proxy.is_some(), &["webhook", "slack"]),
            ("secret", self.secret.is_some(), &["webhook"]),
            ("headers", self.headers.is_some(), &["webhook"]),
            ("ca_file", self.ca_file.is_some(), &["webhook", "slack", "nats", "amqp"]),
            ("credentials_file", self.credentials_file.is_some(), &["nats"]),
            ("exchange", self.exchange.is_some(), &["amqp"]),
            ("topic", self.topic.is_some(), &["kafka"]),
            ("properties", self.properties.is_some(), &["kafka"]),
        ];
        match keys.iter().find(|(_, is_written, kinds)| *is_written && !kinds.contains(&kind)) {
            Some((key, _, kinds)) => {
                Err(format!("`{key}` does not go with `{kind}`.\nRemove it; it is for {}.", kinds.join(", ")))
            }
            None => Ok((kind, address)),
        }
    }
}

pub(crate) fn signing_key(secret: &str) -> Result<Vec<u8>, &'static str> {
    let lenient = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let key = match secret.strip_prefix("whsec_") {
        Some(encoded) => GeneralPurpose::new(&alphabet::STANDARD, lenient)
            .decode(encoded.trim())
            .map_err(|_| "`secret` begins with whsec_, but the rest is not base64.\nCopy the whole secret again.")?,
        None => secret.into(),
    };
    if key.is_empty() { Err("`secret` is empty.\nWrite one, or remove the key to send unsigned.") } else { Ok(key) }
}

fn brokers(list: &str) -> Result<String, &'static str> {
    let is_broker = |broker: &&str| {
        let (host, port) = broker.rsplit_once(':').unwrap_or_default();
        !host.is_empty() && !host.contains(['/', '@', ' ']) && port.parse::<u16>().is_ok()
    };
    let brokers = list.split(',').map(|broker| Some(broker.trim().trim_start_matches("kafka://")).filter(is_broker));
    let wrong = "`kafka` holds no list of brokers.\nWrite one such as kafka-1:9092,kafka-2:9092.";
    brokers.collect::<Option<Vec<_>>>().map(|brokers| brokers.join(",")).ok_or(wrong)
}

fn property((name, value): (String, Value)) -> Result<(String, String), String> {
    match value {
        Value::String(text) => Ok((name, text)),
        Value::Bool(_) | Value::Number(_) => Ok((name, value.to_string())),
        _ => Err(format!("the property {name:?} has no single value.\nWrite text, a number, true or false.")),
    }
}
