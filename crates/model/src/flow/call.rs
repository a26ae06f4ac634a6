//! One HTTP call of a step, as the flow describes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use super::{Endpoint, Template};
use crate::{document::text_or_map, json::Path, text::Text};

#[derive(Debug)]
pub struct CallSpec {
    pub endpoint: Endpoint,
    pub title: Option<Text>,
    /// The whole payload when absent.
    pub body: Option<Template>,
    /// Payload fields to fill from the reply. When absent, a forward call merges all of the reply's fields.
    pub save: Option<BTreeMap<String, Path>>,
    pub headers: BTreeMap<String, Template>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LongForm {
    call: Endpoint,
    title: Option<Text>,
    body: Option<Template>,
    save: Option<BTreeMap<String, Path>>,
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

    pub fn saved_names(&self) -> impl Iterator<Item = &str> {
        self.save.iter().flat_map(BTreeMap::keys).map(String::as_str)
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
