//! What comes in from outside: a provider's webhook, or a broker's topic. No error here quotes a secret.

use std::collections::BTreeMap;

use http::HeaderName;
use model::{
    flow::{Condition, NAME_REMEDY, is_name},
    json::{Json, Path},
    text::text_or_map,
    time::Span,
};
use serde::{Deserialize, Deserializer};

use crate::sink::signing_key;

/// The settings of one inbound.
#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub struct Inbound {
    pub origin: Origin,
    pub flow: String,
    /// Where a message has its workflow's key.
    pub key: Path,
    /// Messages for which this does not hold are acknowledged and dropped.
    pub only_if: Option<Condition>,
    /// The part of a message that the workflow is given.
    pub body: Path,
    pub purpose: Purpose,
    /// How long a message that finds no workflow is kept.
    pub keep_for: Span,
}

impl Inbound {
    /// The reason of a cancellation that comes in.
    pub const REASON: &str = "A message asked for it.";

    /// Who the named inbound's messages are from, on a timeline.
    pub fn actor(name: &str) -> String {
        format!("{name} (inbound)")
    }
}

/// Where an inbound's messages come from.
pub enum Origin {
    Webhook(Verify),
    Broker(Subscription),
}

/// A topic of one of the sinks that are brokers.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subscription {
    pub sink: String,
    pub topic: String,
    /// What the broker knows this reader by. `sagadesk-` and the inbound's name by default.
    pub group: Option<String>,
}

/// How a webhook is known to be its provider's.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verify {
    Stripe(Secret),
    StandardWebhooks(#[serde(deserialize_with = "standard_key")] Vec<u8>),
    Hmac(Hmac),
    Adyen(#[serde(deserialize_with = "hex_key")] Vec<u8>),
    /// Each of these values of the body equals that value of the workflow's payload.
    Same(Pairs),
}

/// Text that is not empty.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Secret(pub String);

/// An HMAC-SHA256 of the body, in a header.
pub struct Hmac {
    pub secret: Secret,
    pub header: HeaderName,
}

/// Paths into a body, each with a path into a payload.
#[derive(Deserialize)]
#[serde(try_from = "BTreeMap<String, Path>")]
pub struct Pairs(pub Vec<(Path, Path)>);

/// What a message does to its workflow.
pub enum Purpose {
    Signal(Signals),
    Cancel,
    Start,
}

/// Each signal that a message may be, with what must hold for it to be that one.
pub struct Signals(pub Vec<(String, Option<Condition>)>);

impl Signals {
    /// The first that fits a message.
    pub fn name_for(&self, message: &Json) -> Option<&str> {
        let fits = |condition: &Condition| condition.holds_for(message) == Ok(true);
        self.0.iter().find(|(_, condition)| condition.as_ref().is_none_or(fits)).map(|(name, _)| name.as_str())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default, deserialize_with = "scheme")]
    verify: Option<Verify>,
    from: Option<Subscription>,
    flow: String,
    key: Path,
    r#if: Option<Condition>,
    #[serde(default)]
    body: Path,
    signal: Option<Signals>,
    #[serde(default)]
    cancel: bool,
    #[serde(default)]
    start: bool,
    keep_for: Option<Span>,
}

impl TryFrom<Written> for Inbound {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let Written { verify, from, flow, key, r#if: only_if, body, signal, cancel, start, keep_for } = written;
        let origin = match (verify, from) {
            (Some(verify), None) => Origin::Webhook(verify),
            (None, Some(subscription)) => Origin::Broker(subscription),
            _ => {
                return Err("an inbound is a webhook or a broker's topic.\n\
                    Write `verify`, since anybody can post to a webhook, or else `from`."
                    .into());
            }
        };
        let purpose = match (signal, cancel, start) {
            (Some(signals), false, false) => Purpose::Signal(signals),
            (None, true, false) => Purpose::Cancel,
            (None, false, true) => Purpose::Start,
            _ => {
                return Err(
                    "an inbound does one thing.\nWrite one of signal: NAME, cancel: true and start: true.".into()
                );
            }
        };
        if matches!((&origin, &purpose), (Origin::Webhook(Verify::Same(_)), Purpose::Start)) {
            return Err(
                "`same` compares with a workflow's payload, and a start has none.\nVerify by a signature.".into()
            );
        }
        let signals = if let Purpose::Signal(signals) = &purpose { &signals.0[..] } else { &[] };
        let group = if let Origin::Broker(subscription) = &origin { subscription.group.as_ref() } else { None };
        if let Some(name) = signals.iter().map(|(name, _)| name).chain([&flow]).chain(group).find(|it| !is_name(it)) {
            return Err(format!("{name:?} cannot be a name.\n{NAME_REMEDY}"));
        }
        if signals.iter().flat_map(|(_, condition)| condition).chain(&only_if).any(Condition::needs_reply) {
            return Err(
                "a condition here tests a status or a header.\nName a value of the body, such as $.status.".into()
            );
        }
        let keep_for = keep_for.unwrap_or(Span::seconds(7 * 86_400));
        Ok(Self { origin, flow, key, only_if, body, purpose, keep_for })
    }
}

impl<'de> Deserialize<'de> for Signals {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let expecting = "a signal's name, or names with conditions such as { paid: { $.type: PAID } }";
        let each =
            |all: BTreeMap<String, Condition>| Self(all.into_iter().map(|(name, it)| (name, Some(it))).collect());
        text_or_map(deserializer, expecting, |name| Ok(Self(vec![(name.to_owned(), None)])), each)
    }
}

impl<'de> Deserialize<'de> for Hmac {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct LongForm {
            secret: Secret,
            header: Option<String>,
        }
        let from_text = |secret: &str| Ok(LongForm { secret: secret.to_owned().try_into()?, header: None });
        let expecting = "a secret, or { secret: …, header: X-Signature }";
        let LongForm { secret, header } = text_or_map(deserializer, expecting, from_text, |long| long)?;
        let header = HeaderName::try_from(header.as_deref().unwrap_or("x-signature"));
        let wrong = |_| serde::de::Error::custom("`header` is not a header's name.\nWrite one such as X-Signature.");
        Ok(Self { secret, header: header.map_err(wrong)? })
    }
}

impl TryFrom<String> for Secret {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim();
        if text.is_empty() {
            Err("the secret is empty.\nWrite the one that the provider gave.")
        } else {
            Ok(Self(text.into()))
        }
    }
}

impl TryFrom<BTreeMap<String, Path>> for Pairs {
    type Error = String;

    fn try_from(pairs: BTreeMap<String, Path>) -> Result<Self, String> {
        if pairs.is_empty() {
            return Err("`same` compares nothing.\nWrite such as { $.secret: $.deposit_secret }.".into());
        }
        let pair = |(in_body, in_payload): (String, Path)| Ok((in_body.parse()?, in_payload));
        pairs.into_iter().map(pair).collect::<Result<_, String>>().map(Self)
    }
}

/// Text here is most likely the secret, which the usual error would quote.
fn scheme<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Verify>, D::Error> {
    let wrong = |_: &str| Err("`verify` names no scheme.\nWrite such as verify: { stripe: \"${SECRET}\" }.".to_owned());
    text_or_map(deserializer, "a scheme and its secret, such as { stripe: SECRET }", wrong, Some)
}

fn standard_key<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    signing_key(&Secret::deserialize(deserializer)?.0).map_err(serde::de::Error::custom)
}

fn hex_key<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    let wrong = |_| serde::de::Error::custom("the key is not hexadecimal.\nCopy the whole HMAC key again.");
    hex::decode(Secret::deserialize(deserializer)?.0).map_err(wrong)
}
