//! A message as a CloudEvents 1.0 event in binary mode: attributes in headers, and the payload as the body.

use std::borrow::Cow;

use chrono::SecondsFormat;
use model::{json::Json, time::Time};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::Url;

/// What the HTTP and NATS bindings have encoded, besides all that is not ASCII.
const UNSAFE_IN_HEADER: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'%');
/// Standard Webhooks joins the parts that it signs with dots.
const UNSAFE_IN_ID: &AsciiSet = &UNSAFE_IN_HEADER.add(b'.');

/// A message on its way out, in the terms of CloudEvents.
#[derive(Clone, Debug)]
pub struct Envelope {
    /// The same at every delivery and replay, and unique within the source. Consumers drop repeats by it.
    pub id: String,
    /// The name of the source.
    pub source: String,
    pub topic: String,
    pub key: String,
    pub time: Option<Time>,
    pub payload: Json,
}

impl Envelope {
    /// The type of every payload.
    pub const CONTENT_TYPE: &str = "application/json";

    /// The attributes by their bare names. CloudEvents allows no empty one, so an empty key is left out.
    pub fn attributes(&self) -> impl Iterator<Item = (&'static str, Cow<'_, str>)> {
        self.headers().map(|(name, value)| (name.trim_start_matches("ce-"), value))
    }

    /// The attributes for a protocol whose headers are lines of ASCII.
    pub fn encoded_headers(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.headers().map(|(name, value)| (name, Cow::from(utf8_percent_encode(&value, UNSAFE_IN_HEADER)).into()))
    }

    fn headers(&self) -> impl Iterator<Item = (&'static str, Cow<'_, str>)> {
        let time = self.time.map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true));
        let headers = [
            ("ce-specversion", Cow::from("1.0")),
            ("ce-id", Cow::from(&self.id)),
            ("ce-source", Cow::from(&self.source)),
            ("ce-type", Cow::from(&self.topic)),
            ("ce-subject", Cow::from(&self.key)),
            ("ce-partitionkey", Cow::from(&self.key)),
            ("ce-time", Cow::from(time.unwrap_or_default())),
        ];
        headers.into_iter().filter(|(_, value)| !value.is_empty())
    }

    /// What a person is shown: the payload's `text`, or else the topic and the key.
    pub(super) fn sentence(&self) -> String {
        self.member("text").unwrap_or_else(|| format!("{}: {}", self.topic, self.key))
    }

    /// The payload's `url`, if it is that of a web page.
    pub(super) fn link(&self) -> Option<Url> {
        Url::parse(&self.member("url")?).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    }

    fn member(&self, name: &str) -> Option<String> {
        self.payload.object()?.get(name)?.scalar_text().filter(|text| !text.trim().is_empty())
    }

    /// An id for a protocol that drops repeats by one header: two sources may both have a message 1.
    pub fn id_with_source(&self) -> String {
        Cow::from(utf8_percent_encode(&[&self.source, ":", &self.id].concat(), UNSAFE_IN_ID)).into()
    }
}
