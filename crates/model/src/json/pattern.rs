//! A path that may stand for every item of a list.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Json, Path, Segment};

/// A [`Path`] in which `[*]` is any item, as in `lines[*].sku`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    One(Segment),
    AnyItem,
}

impl Part {
    fn fits(&self, segment: &Segment) -> bool {
        match self {
            Self::One(own) => own == segment,
            Self::AnyItem => matches!(segment, Segment::Index(_)),
        }
    }
}

impl Pattern {
    /// Every value of the document that it names, with that value's path.
    pub fn find(&self, document: &Json) -> Vec<(Path, Json)> {
        let descend = |found: Vec<(Path, Json)>, part: &Part| -> Vec<(Path, Json)> {
            let children = |(path, value): (Path, Json)| -> Vec<(Path, Json)> {
                match part {
                    Part::One(segment) => {
                        let child = value.under(std::slice::from_ref(segment));
                        child.map(|child| (path.then(segment.clone()), child)).into_iter().collect()
                    }
                    Part::AnyItem => {
                        let items = value.items().unwrap_or_default().into_iter().enumerate();
                        items.map(|(index, item)| (path.then(Segment::Index(index)), item)).collect()
                    }
                }
            };
            found.into_iter().flat_map(children).collect()
        };
        self.0.iter().fold(vec![(Path::default(), document.clone())], descend)
    }

    /// Whether it names exactly this value.
    pub fn matches(&self, path: &Path) -> bool {
        self.0.len() == path.segments().len() && self.overlaps(path)
    }

    /// What it names once the value at `from` has been copied to `to`, if it names anything of that value.
    pub fn moved(&self, from: &Path, to: &Self) -> Option<Self> {
        let rest = self.0.iter().skip(from.segments().len());
        self.overlaps(from).then(|| Self(to.0.iter().chain(rest).cloned().collect()))
    }

    /// The pattern of any item of the list at `path`.
    pub fn items_of(path: &Path) -> Self {
        let mut pattern = Self::from(path);
        pattern.0.push(Part::AnyItem);
        pattern
    }

    /// Whether the value at `path` is one that it names, or is part of one.
    pub fn covers(&self, path: &Path) -> bool {
        self.0.len() <= path.segments().len() && self.overlaps(path)
    }

    /// Whether the value at `path` is one that it names, holds one, or is part of one.
    pub fn overlaps(&self, path: &Path) -> bool {
        self.0.iter().zip(path.segments()).all(|(part, segment)| part.fits(segment))
    }

    /// Whether a value that the other pattern names could be one that this names, hold one, or be part of one.
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|parts| match parts {
            (part, Part::One(segment)) | (Part::One(segment), part) => part.fits(segment),
            (Part::AnyItem, Part::AnyItem) => true,
        })
    }

    /// The last member that it names: `phone` in `customers[*].phone`.
    pub fn last_name(&self) -> Option<&str> {
        self.0.iter().rev().find_map(|part| match part {
            Part::One(Segment::Name(name)) => Some(name.as_str()),
            _ => None,
        })
    }
}

impl From<&Path> for Pattern {
    fn from(path: &Path) -> Self {
        Self(path.segments().iter().cloned().map(Part::One).collect())
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts_of = |path: Path| -> Vec<Part> { path.segments().iter().cloned().map(Part::One).collect() };
        if let Ok(path) = text.parse() {
            return Ok(Self(parts_of(path)));
        }
        let wrong = |_| format!("{text:?} is not a path.\nWrite one such as customer.phone or lines[*].sku.");
        let mut pieces = text.trim().split("[*]");
        let mut parts = parts_of(pieces.next().unwrap_or_default().parse().map_err(wrong)?);
        for piece in pieces {
            parts.push(Part::AnyItem);
            parts.extend(parts_of(format!("${piece}").parse().map_err(wrong)?));
        }
        Ok(Self(parts))
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.to_string()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("$")?;
        self.0.iter().try_for_each(|part| match part {
            Part::AnyItem => f.write_str("[*]"),
            Part::One(Segment::Index(index)) => write!(f, "[{index}]"),
            Part::One(Segment::Name(name)) => write!(f, "[{}]", Json::of(name).as_str()),
        })
    }
}
