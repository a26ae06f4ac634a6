//! JSON kept as the text it arrived in.
//!
//! A payload may hold numbers that no machine type holds exactly and characters that `jsonb` rejects. So it is parsed
//! one level at a time, and whatever an operation does not touch keeps its bytes.

mod compare;
mod embedded;
mod fields;
mod members;
mod object;
mod patch;
mod path;
mod pattern;

use std::{fmt, sync::Arc};

pub use embedded::Embedded;
pub use fields::{Field, FieldKind};
pub use object::Object;
pub use patch::Change;
pub use path::{Path, Segment};
pub use pattern::Pattern;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{limits, problem::Problem};

// Any JSON value, kept as the text that it arrived in.
#[derive(Clone, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(transparent)]
#[schema(value_type = Object)]
pub struct Json(Arc<RawValue>);

impl Json {
    /// Checks that the text is one JSON value, and keeps it as it is written.
    pub fn parse(text: &str) -> Result<Self, serde_json::Error> {
        serde_json::from_str(text)
    }

    /// A value as JSON. Its serialisation must not fail, so its keys must be text; if it does fail, the result is null.
    pub fn of(value: &impl Serialize) -> Self {
        Self(serde_json::value::to_raw_value(value).unwrap_or_default().into())
    }

    /// The value `null`.
    pub fn null() -> Self {
        Self(Box::<RawValue>::default().into())
    }

    /// The JSON text, as it is written.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// The value `{}`.
    pub fn empty_object() -> Self {
        Object::default().into()
    }

    /// Whether it is `null`.
    pub fn is_null(&self) -> bool {
        self.as_str() == "null"
    }

    /// Whether it is an object.
    pub fn is_object(&self) -> bool {
        self.as_str().starts_with('{')
    }

    /// Its members, if it is an object.
    pub fn object(&self) -> Option<Object> {
        members::members(&self.0).map(Object::of)
    }

    /// Its items, if it is a list.
    pub fn items(&self) -> Option<Vec<Json>> {
        self.as_str().starts_with('[').then(|| serde_json::from_str(self.as_str()).ok())?
    }

    /// Its items with these numbers, if it is a list that has them. No other item is copied.
    pub fn items_at(&self, numbers: &[usize]) -> Option<Vec<Json>> {
        let all: Vec<&RawValue> = serde_json::from_str(self.as_str()).ok()?;
        numbers.iter().map(|&number| Some(Self((*all.get(number)?).to_owned().into()))).collect()
    }

    /// A string's characters, or a number or boolean as it is written.
    pub fn scalar_text(&self) -> Option<String> {
        match self.as_str().as_bytes().first()? {
            b'{' | b'[' | b'n' => None,
            b'"' => serde_json::from_str(self.as_str()).ok(),
            _ => Some(self.as_str().to_owned()),
        }
    }

    /// The text of every string and number in it, in order.
    pub fn texts(&self) -> Vec<String> {
        let members = self.object().map(|object| object.iter().map(|(_, value)| value.clone()).collect());
        match members.or_else(|| self.items()) {
            Some(inner) => inner.iter().flat_map(Self::texts).collect(),
            None => self.scalar_text().filter(|_| !matches!(self.as_str(), "true" | "false")).into_iter().collect(),
        }
    }

    /// The value at this path, if there is one.
    pub fn at(&self, path: &Path) -> Option<Json> {
        self.under(path.segments())
    }

    /// The value that these segments lead to.
    pub fn under(&self, segments: &[Segment]) -> Option<Json> {
        if segments.is_empty() {
            return Some(self.clone());
        }
        let found = segments.iter().try_fold(&*self.0, |value, segment| match segment {
            Segment::Name(name) => {
                Some(members::members(value)?.into_iter().rfind(|(written, _)| members::name_of(written) == *name)?.1)
            }
            Segment::Index(index) => serde_json::from_str::<Vec<&RawValue>>(value.get()).ok()?.get(*index).copied(),
        });
        found.map(Self::from)
    }

    /// Whether it is nested more deeply than [`limits::JSON_DEPTH`] allows.
    pub fn is_too_deep(&self) -> bool {
        let mut depth = 0;
        self.bytes_outside_strings().any(|(_, byte)| {
            match byte {
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            depth > limits::JSON_DEPTH
        })
    }

    /// Refuses what cannot be a payload or a patch of one. `what` begins the message.
    pub fn check_as_payload(&self, what: &str) -> Result<(), Problem> {
        if self.as_str().len() > limits::PAYLOAD_BYTES {
            return Err(Problem::too_large(what, "1 MiB"));
        }
        if self.is_too_deep() {
            return Err(Problem::too_large(what, &format!("{} levels of nesting", limits::JSON_DEPTH)));
        }
        if !self.is_object() {
            return Err(Problem::invalid(format!("{what} is not a JSON object. Send one such as {{\"total\": 100}}.")));
        }
        Ok(())
    }

    /// The same value with one member or item on each line.
    pub fn pretty(&self) -> String {
        let text = self.as_str();
        let (mut pretty, mut depth, mut copied) = (String::new(), 0, 0);
        for (at, byte) in self.bytes_outside_strings() {
            pretty.push_str(&text[copied..at]);
            copied = at + 1;
            let line = |depth: usize| format!("\n{}", "  ".repeat(depth));
            match byte {
                b'{' | b'[' => {
                    depth += 1;
                    pretty += &format!("{}{}", char::from(byte), line(depth));
                }
                b'}' | b']' => {
                    depth -= 1;
                    pretty.truncate(pretty.trim_end().len());
                    let gap = if pretty.ends_with(['{', '[']) { String::new() } else { line(depth) };
                    pretty += &format!("{gap}{}", char::from(byte));
                }
                b',' => pretty += &format!(",{}", line(depth)),
                b':' => pretty += ": ",
                _ if byte.is_ascii_whitespace() => {}
                _ => pretty.push(char::from(byte)),
            }
        }
        pretty + &text[copied..]
    }

    fn bytes_outside_strings(&self) -> impl Iterator<Item = (usize, u8)> {
        let (mut quoted, mut escaped) = (false, false);
        self.as_str().bytes().enumerate().filter(move |&(_, byte)| {
            let outside = !quoted && byte != b'"';
            quoted ^= byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            outside
        })
    }
}

/// Whatever a call's values can be read from.
pub trait Values {
    fn at(&self, path: &Path) -> Option<Json>;
}

impl Values for Json {
    fn at(&self, path: &Path) -> Option<Json> {
        self.under(path.segments())
    }
}

impl From<&RawValue> for Json {
    fn from(value: &RawValue) -> Self {
        Self(value.to_owned().into())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
