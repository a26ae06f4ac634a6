//! A request body or header in which `$.path` stands for a payload value.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::json::{Json, Object, Path, Segment, Values};

/// A request body or header value, in which `$.path` stands for a payload value.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Value")]
pub enum Template {
    Literal(Json),
    Value(Path),
    Text(Interpolation),
    List(Vec<Template>),
    /// Sorted, so that every node and release builds the same bytes.
    Object(BTreeMap<String, Template>),
}

/// Written `{ text: "Order {order_id}" }`. In it, `{{` stands for a brace.
#[derive(Debug)]
pub struct Interpolation {
    /// Literal text, each followed by a value to put in.
    parts: Vec<(String, Path)>,
    tail: String,
    written: String,
}

impl Interpolation {
    /// `None` if the text names no value.
    fn parse(written: &str) -> Option<Self> {
        let (mut parts, mut literal, mut rest) = (Vec::new(), String::new(), written);
        while let Some((before, after)) = rest.split_once('{') {
            literal += before;
            match after.split_once('}').and_then(|(path, after)| Some((path.parse().ok()?, after))) {
                Some((path, after)) => {
                    parts.push((std::mem::take(&mut literal), path));
                    rest = after;
                }
                None => {
                    literal.push('{');
                    rest = after.strip_prefix('{').unwrap_or(after);
                }
            }
        }
        (!parts.is_empty()).then(|| Self { parts, tail: literal + rest, written: written.to_owned() })
    }

    fn fill(&self, payload: &impl Values, missing: &mut Vec<Path>) -> Json {
        let mut text = String::new();
        for (literal, path) in &self.parts {
            text += literal;
            match payload.at(path).and_then(|value| value.scalar_text()) {
                Some(value) => text += &value,
                None => missing.push(path.clone()),
            }
        }
        Json::of(&(text + &self.tail))
    }
}

impl Template {
    /// A whole body that has only `text` is the object that a chat service takes, and goes out as it is written.
    pub(super) fn into_body(self) -> Self {
        match self {
            Self::Text(text) => Self::Object([("text".to_owned(), Self::Literal(Json::of(&text.written)))].into()),
            other => other,
        }
    }

    /// Each place under `at` that it fills from the payload, with the value that goes there.
    pub(super) fn copies(&self, at: Path) -> Vec<(Path, &Path)> {
        match self {
            Self::List(items) => {
                (0..).zip(items).flat_map(|(index, it)| it.copies(at.then(Segment::Index(index)))).collect()
            }
            Self::Object(members) => {
                members.iter().flat_map(|(name, it)| it.copies(at.then(Segment::Name(name.clone())))).collect()
            }
            _ => self.reads().into_iter().map(|path| (at.clone(), path)).collect(),
        }
    }

    /// Whether it is an object, or a value that may be one.
    pub(super) fn may_be_object(&self) -> bool {
        matches!(self, Self::Object(_) | Self::Value(_))
    }

    /// The payload values that the template names.
    pub fn reads(&self) -> Vec<&Path> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Value(path) => vec![path],
            Self::Text(text) => text.parts.iter().map(|(_, path)| path).collect(),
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
            Self::Text(text) => text.fill(payload, missing),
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
        let text = value.as_object().filter(|members| members.len() == 1).and_then(|members| members.get("text"));
        if let Some(text) = text.and_then(Value::as_str).and_then(Interpolation::parse) {
            return Ok(Self::Text(text));
        }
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
