//! The name of one value inside a JSON document.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// One part of a path: the name of an object's member, or the index of a list's item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    Name(String),
    Index(usize),
}

/// Written `$.items[0].sku` or `items[0].sku`; an awkward name is quoted: `["first name"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String)]
pub struct Path(Vec<Segment>);

impl Path {
    /// The path of one top-level member.
    pub fn member(name: &str) -> Self {
        Self::default().then(Segment::Name(name.to_owned()))
    }

    /// Its segments, outermost first. The path of the whole document has none.
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// This path with one more segment at its end.
    pub fn then(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    /// Whether one of the two values is, or holds, the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a == b)
    }

    /// The top-level member that the path leads into.
    pub fn root(&self) -> Option<&str> {
        match self.0.first()? {
            Segment::Name(name) => Some(name),
            Segment::Index(_) => None,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let whole = match text.strip_prefix('$') {
            Some(rest) => rest.to_owned(),
            None if text.starts_with('[') => text.to_owned(),
            None => format!(".{text}"),
        };
        let (mut rest, mut segments) = (whole.as_str(), Vec::new());
        while !rest.is_empty() {
            let (segment, after) = if let Some(dotted) = rest.strip_prefix('.') {
                let (name, after) = dotted.split_at(dotted.find(|c| !is_plain(c)).unwrap_or(dotted.len()));
                (Segment::Name(Some(name).filter(|name| !name.is_empty())?.to_owned()), after)
            } else if rest.starts_with("[\"") {
                let mut quoted = serde_json::Deserializer::from_str(&rest[1..]).into_iter::<String>();
                (Segment::Name(quoted.next()?.ok()?), rest[1 + quoted.byte_offset()..].strip_prefix(']')?)
            } else {
                let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
                (Segment::Index(index.parse().ok()?), after)
            };
            segments.push(segment);
            rest = after;
        }
        (segments.len() <= crate::limits::JSON_DEPTH).then_some(Self(segments))
    }
}

fn is_plain(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '@')
}

impl FromStr for Path {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text.trim()).ok_or_else(|| {
            format!(
                "{text:?} is not a path to one value.\nWrite one such as $.total, $.items[0].sku or $[\"first name\"]."
            )
        })
    }
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Path> for String {
    fn from(path: Path) -> Self {
        path.to_string()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("$");
        }
        self.0.iter().enumerate().try_for_each(|(position, segment)| match segment {
            Segment::Index(index) => write!(f, "[{index}]"),
            Segment::Name(name) if name.is_empty() || !name.chars().all(is_plain) => {
                write!(f, "[{}]", serde_json::Value::from(name.as_str()))
            }
            Segment::Name(name) if position == 0 => f.write_str(name),
            Segment::Name(name) => write!(f, ".{name}"),
        })
    }
}
