//! A request body or header in which `$.path` stands for a payload value.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::json::{Json, Object, Path, Values};

/// A request body or header value, in which `$.path` stands for a payload value.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Value")]
pub enum Template {
    Literal(Json),
    Value(Path),
    List(Vec<Template>),
    /// Sorted, so that every node and release builds the same bytes.
    Object(BTreeMap<String, Template>),
}

impl Template {
    /// The payload values that the template names.
    pub fn reads(&self) -> Vec<&Path> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Value(path) => vec![path],
            Self::List(items) => items.iter().flat_map(Self::reads).collect(),
            Self::Object(members) => members.values().flat_map(Self::reads).collect(),
        }
    }

    /// The template with the payload's values in it. The paths that lead nowhere are added to `missing`.
    pub fn fill(&self, payload: &impl Values, missing: &mut Vec<Path>) -> Json {
        match self {
            Self::Literal(value) => value.clone(),
            Self::Value(path) => payload.at(path).unwrap_or_else(|| {
                missing.push(path.clone());
                Json::null()
            }),
            Self::List(items) => Json::of(&items.iter().map(|item| item.fill(payload, missing)).collect::<Vec<_>>()),
            Self::Object(members) => members
                .iter()
                .map(|(name, value)| (name.as_str(), value.fill(payload, missing)))
                .collect::<Object>()
                .into(),
        }
    }
}

impl TryFrom<Value> for Template {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        Ok(match value {
            Value::String(text) if text.starts_with("$$") => Self::Literal(Json::of(&&text[1..])),
            Value::String(text) if text == "$" || text.starts_with("$.") || text.starts_with("$[") => {
                Self::Value(text.parse()?)
            }
            Value::Array(items) => Self::List(items.into_iter().map(Self::try_from).collect::<Result<_, _>>()?),
            Value::Object(members) => Self::Object(
                members
                    .into_iter()
                    .map(|(name, value)| Ok((name, value.try_into()?)))
                    .collect::<Result<_, String>>()?,
            ),
            literal => Self::Literal(Json::of(&literal)),
        })
    }
}
