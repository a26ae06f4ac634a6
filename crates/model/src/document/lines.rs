//! Finds the line on which a value is written. Only errors need it, so the text is parsed again for each.

use std::fmt;

use serde::{Deserialize, Deserializer, de};
use serde_saphyr::Spanned;

use crate::json::{Path, Segment};

/// The line on which the value at `path`, or the nearest thing that holds it, is written. It is 1 if there is none.
pub fn line_of(text: &str, path: &Path) -> u64 {
    let Ok(root) = serde_saphyr::from_str_with_options::<Outline>(text, super::options()) else { return 1 };
    let (mut line, mut outline) = (1, &root);
    for segment in path.segments() {
        let Some(child) = outline.0.iter().find(|child| child.name == *segment) else { break };
        (line, outline) = (child.line, &child.inside);
    }
    line
}

#[derive(Default)]
struct Outline(Vec<Child>);

struct Child {
    name: Segment,
    line: u64,
    inside: Outline,
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Outline::default())
    }
}

macro_rules! leaves {
    ($($visit:ident: $type:ty),*) => {
        $(fn $visit<E>(self, _: $type) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> de::Visitor<'de> for Outline {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    leaves!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Outline>>()? {
            self.0.push(Child { name: Segment::Index(self.0.len()), line: item.referenced.line(), inside: item.value });
        }
        Ok(self)
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((name, inside)) = members.next_entry::<Spanned<String>, Outline>()? {
            self.0.push(Child { name: Segment::Name(name.value), line: name.referenced.line(), inside });
        }
        Ok(self)
    }
}
