//! One HTTP call of a step, as the flow describes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use super::{Endpoint, Template};
use crate::{document::text_or_map, json::Path, text::Text};

/// The payload fields to set, each from a path into a reply or a signal. Nothing else of either reaches the payload.
pub type Save = BTreeMap<String, Path>;

/// One HTTP call as a flow describes it: its endpoint, body and headers, and what to save from its reply.
#[derive(Debug)]
pub struct CallSpec {
    pub endpoint: Endpoint,
    pub title: Option<Text>,
    /// The whole payload when absent.
    pub body: Option<Template>,
    pub save: Option<Save>,
    pub headers: BTreeMap<String, Template>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LongForm {
    call: Endpoint,
    title: Option<Text>,
    body: Option<Template>,
    save: Option<Save>,
    #[serde(default)]
    headers: BTreeMap<String, Template>,
}

const EXPECTING: &str = "a call such as POST payments/charges, or { call: POST payments/charges, body: … }";

impl CallSpec {
    /// The payload values that the call names.
    pub fn reads(&self) -> Vec<&Path> {
        let templates = self.body.iter().chain(self.headers.values());
        self.endpoint.reads().chain(templates.flat_map(Template::reads)).collect()
    }

    /// Whether the body is the whole payload, as it is when the flow gives no `body` and the method is not GET.
    pub fn sends_whole_payload(&self) -> bool {
        self.body.is_none() && self.endpoint.method != http::Method::GET
    }

    /// The payload values that the call sends: those that it names, and `$` if its body is the whole payload.
    pub fn sends(&self) -> Vec<Path> {
        self.reads().into_iter().cloned().chain(self.sends_whole_payload().then(Path::default)).collect()
    }

    fn from_text(text: &str) -> Result<Self, String> {
        Ok(Self { endpoint: text.parse()?, title: None, body: None, save: None, headers: BTreeMap::new() })
    }

    fn from_map(LongForm { call, title, body, save, headers }: LongForm) -> Self {
        Self { endpoint: call, title, body, save, headers }
    }
}

impl<'de> Deserialize<'de> for CallSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text_or_map(deserializer, EXPECTING, Self::from_text, Self::from_map)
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
        text_or_map(deserializer, EXPECTING, from_text, |long| Self::Call(CallSpec::from_map(long).into()))
    }
}

/// How a hold or a prepared transaction is confirmed: by a call, or by a message.
#[derive(Debug)]
pub enum Confirm {
    Call(Box<CallSpec>),
    /// A message with this topic, through the outbox.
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
        let read = match written.get("emit") {
            Some(_) => Emit::deserialize(written).map(|Emit { emit }| Self::Emit(emit)),
            None => CallSpec::deserialize(written).map(|call| Self::Call(call.into())),
        };
        read.map_err(serde::de::Error::custom)
    }
}
