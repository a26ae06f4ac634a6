//! One call of a step, as the flow describes it.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Deserializer};

use super::{Endpoint, ReplyRule, Template};
use crate::{
    json::Path,
    text::{Text, text_or_map},
    time::Span,
};

/// The payload fields to set, each from a path into a reply or a signal. Nothing else of either reaches the payload.
pub type Save = BTreeMap<String, Path>;

/// One call as a flow describes it: where it goes, what it carries, and what its reply means.
#[derive(Debug)]
pub struct CallSpec {
    pub target: Target,
    pub title: Option<Text>,
    /// The whole payload when absent.
    pub body: Option<Template>,
    pub save: Option<Save>,
    pub headers: BTreeMap<String, Template>,
    pub replies: Vec<ReplyRule>,
    pub pending: Option<Pending>,
}

/// Where a call goes.
#[derive(Debug)]
pub enum Target {
    Http(Endpoint),
    /// Through our outbox, to this sink or else to the one for `events`.
    Message {
        topic: String,
        sink: Option<String>,
    },
}

/// How an answer that comes later is heard, and for how long it may be waited for.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pending {
    pub poll: Option<Box<CallSpec>>,
    every: Option<Span>,
    pub signal: Option<String>,
    pub within: Option<Span>,
}

impl Pending {
    /// The time between two polls.
    pub fn every(&self) -> Span {
        self.every.unwrap_or(Span::seconds(10))
    }

    pub(super) fn has_every(&self) -> bool {
        self.every.is_some()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    call: Option<Endpoint>,
    emit: Option<String>,
    to: Option<String>,
    title: Option<Text>,
    body: Option<Template>,
    save: Option<Save>,
    #[serde(default)]
    headers: BTreeMap<String, Template>,
    #[serde(default)]
    replies: Vec<ReplyRule>,
    pending: Option<Pending>,
}

#[derive(Deserialize)]
#[serde(try_from = "Written")]
struct LongForm(CallSpec);

impl TryFrom<Written> for LongForm {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let Written { call, emit, to, title, body, save, headers, replies, pending } = written;
        let target = match (call, emit, to) {
            (Some(endpoint), None, None) => Target::Http(endpoint),
            (None, Some(topic), sink) => Target::Message { topic, sink },
            (None, None, _) => return Err("the key \"call\" is missing.\nAdd it, or \"emit\" for a message."),
            (Some(_), ..) => return Err("`call` does not go with `emit` or `to`.\nWrite an HTTP call or a message."),
        };
        let body = body.map(Template::into_body);
        Ok(Self(CallSpec { target, title, body, save, headers, replies, pending }))
    }
}

const EXPECTING: &str = "a call such as POST payments/charges, or { call: POST payments/charges, body: … }";

impl CallSpec {
    /// Its method, service and path, unless it is a message.
    pub fn endpoint(&self) -> Option<&Endpoint> {
        if let Target::Http(endpoint) = &self.target { Some(endpoint) } else { None }
    }

    /// The service that it goes to, unless it is a message.
    pub fn service(&self) -> Option<&str> {
        self.endpoint().map(|endpoint| endpoint.service.as_str())
    }

    /// The payload values that the call names.
    pub fn reads(&self) -> Vec<&Path> {
        let templates = self.body.iter().chain(self.headers.values());
        self.endpoint().into_iter().flat_map(Endpoint::reads).chain(templates.flat_map(Template::reads)).collect()
    }

    /// Whether the body is the whole payload, as it is when the flow gives no `body` and the method is not GET.
    pub fn sends_whole_payload(&self) -> bool {
        self.body.is_none() && self.endpoint().is_none_or(|endpoint| endpoint.method != http::Method::GET)
    }

    /// The payload values that the call sends: those that it names, and `$` if its body is the whole payload.
    pub fn sends(&self) -> Vec<Path> {
        self.reads().into_iter().cloned().chain(self.sends_whole_payload().then(Path::default)).collect()
    }

    fn from_text(text: &str) -> Result<Self, String> {
        let (title, body, save, headers, replies, pending) = Default::default();
        Ok(Self { target: Target::Http(text.parse()?), title, body, save, headers, replies, pending })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Http(endpoint) => endpoint.fmt(f),
            Self::Message { topic, sink: Some(sink) } => write!(f, "emit {topic} to {sink}"),
            Self::Message { topic, sink: None } => write!(f, "emit {topic}"),
        }
    }
}

impl<'de> Deserialize<'de> for CallSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text_or_map(deserializer, EXPECTING, Self::from_text, |LongForm(call)| call)
    }
}

/// How a step is undone, if it can be and needs to be.
#[derive(Debug, Default)]
pub enum Undo {
    /// No `undo` key: once the step is done there is no way back.
    #[default]
    Impossible,
    /// `undo: none`: the step leaves nothing to undo.
    Needless,
    Call(Box<CallSpec>),
}

impl<'de> Deserialize<'de> for Undo {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let from_text = |text: &str| match text.trim().eq_ignore_ascii_case("none") {
            true => Ok(Self::Needless),
            false => CallSpec::from_text(text).map(|call| Self::Call(call.into())),
        };
        text_or_map(deserializer, EXPECTING, from_text, |LongForm(call)| Self::Call(call.into()))
    }
}

/// How a hold or a prepared transaction is confirmed: by a call, or by a message.
#[derive(Debug)]
pub enum Confirm {
    Call(Box<CallSpec>),
    /// A message with nothing but this topic. It is enqueued in the commit of the decision to confirm.
    Emit(String),
}

impl<'de> Deserialize<'de> for Confirm {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Emit {
            emit: String,
        }
        let written = serde_json::Value::deserialize(deserializer)?;
        let read = match written.get("emit").filter(|_| written.as_object().is_some_and(|keys| keys.len() == 1)) {
            Some(_) => Emit::deserialize(written).map(|Emit { emit }| Self::Emit(emit)),
            None => CallSpec::deserialize(written).map(|call| Self::Call(call.into())),
        };
        read.map_err(serde::de::Error::custom)
    }
}
