//! A place that messages go to. No error here quotes a value, since addresses and secrets are both credentials.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use base64::{
    Engine as _, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use model::{escalation::Names, time::Span};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::service::{Headers, Proxy};

const PAGERDUTY: &str = "https://events.pagerduty.com/v2/enqueue";

/// The settings of one sink.
#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub enum Sink {
    Webhook(Webhook),
    /// Has neither a secret nor headers.
    Slack(Webhook),
    PagerDuty(PagerDuty),
    Mail(Mail),
    Nats(Nats),
    Amqp(Amqp),
    Kafka(Kafka),
}

impl Sink {
    /// What kind of sink it is, for people.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Webhook(_) => "Webhook",
            Self::Slack(_) => "Slack",
            Self::PagerDuty(_) => "PagerDuty",
            Self::Mail(_) => "SMTP",
            Self::Nats(_) => "NATS",
            Self::Amqp(_) => "RabbitMQ",
            Self::Kafka(_) => "Kafka",
        }
    }
}

/// A service's integration with PagerDuty's Events API v2.
pub struct PagerDuty {
    pub routing_key: String,
    pub endpoint: Webhook,
}

/// A mail server, and whom it is given messages for.
pub struct Mail {
    pub url: Url,
    pub from: String,
    pub to: Vec<String>,
    pub ca_file: Option<PathBuf>,
    pub timeout: Duration,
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
    pagerduty: Option<String>,
    smtp: Option<String>,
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
    url: Option<String>,
    from: Option<String>,
    to: Option<Names>,
}

impl TryFrom<Written> for Sink {
    type Error = String;

    fn try_from(mut written: Written) -> Result<Self, String> {
        let (kind, address) = written.kind()?;
        let (events_url, from, to) = (written.url.take(), written.from.take(), written.to.take());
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
            "pagerduty" => {
                let url = url(events_url.as_deref().unwrap_or(PAGERDUTY), ["http", "https"], PAGERDUTY);
                let url = url.map_err(|_| format!("`url` holds no HTTP address.\nLeave it out for {PAGERDUTY}."))?;
                let endpoint = Webhook { url, secret: None, headers: Headers::default(), proxy, ca_file, timeout };
                Self::PagerDuty(PagerDuty { routing_key: routing_key(&address)?, endpoint })
            }
            "smtp" => {
                let example = "smtps://user:password@mail.example.com";
                let url = url(&address, ["smtp", "smtps"], example)?;
                if url.query().is_some() || url.fragment().is_some() || url.path().len() > 1 {
                    let remedy = "Remove it. In a password, write / ? and # as %2F %3F and %23.";
                    return Err(format!("`smtp` has something after its host and port.\n{remedy}"));
                }
                let (from, Names(to)) = from.zip(to.filter(|to| !to.0.is_empty())).ok_or(
                    "e-mail needs a sender and recipients.\nWrite `from: desk@example.com` and `to: [ops@example.com]`.",
                )?;
                Self::Mail(Mail { url, from, to, ca_file, timeout })
            }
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
        let addresses = [&self.webhook, &self.slack, &self.pagerduty, &self.smtp, &self.nats, &self.amqp, &self.kafka];
        let kinds = ["webhook", "slack", "pagerduty", "smtp", "nats", "amqp", "kafka"].into_iter().zip(addresses);
        let mut named = kinds.filter_map(|(kind, address)| Some((kind, address.clone()?)));
        let (Some((kind, address)), None) = (named.next(), named.next()) else {
            let kinds = "webhook, slack, pagerduty, smtp, nats, amqp and kafka";
            return Err(format!("a sink has one address.\nWrite exactly one of {kinds}."));
        };
        let keys: [(_, _, &[&str]); 11] = [
            ("url", self.url.is_some(), &["pagerduty"]),
            ("from", self.from.is_some(), &["smtp"]),
            ("to", self.to.is_some(), &["smtp"]),
            ("proxy", self.proxy.is_some(), &["webhook", "slack", "pagerduty"]),
            ("secret", self.secret.is_some(), &["webhook"]),
            ("headers", self.headers.is_some(), &["webhook"]),
            ("ca_file", self.ca_file.is_some(), &["webhook", "slack", "pagerduty", "smtp", "nats", "amqp"]),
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

fn routing_key(key: &str) -> Result<String, &'static str> {
    let is_key = |key: &&str| !key.is_empty() && !key.contains([' ', '/']);
    let wrong = "`pagerduty` holds no routing key.\nCopy the integration key of an Events API v2 integration.";
    Some(key.trim()).filter(is_key).map(str::to_owned).ok_or(wrong)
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
