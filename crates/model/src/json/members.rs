//! One level of a JSON object, borrowed: for the reads that every step makes.

use std::{borrow::Cow, fmt};

use serde::{Deserializer, de};
use serde_json::value::RawValue;

/// A member's name and value, as they are written.
pub(super) type Member<'a> = (&'a RawValue, &'a RawValue);

/// In their order. Nothing if it is no object.
pub(super) fn members(json: &RawValue) -> Option<Vec<Member<'_>>> {
    struct Visitor;

    impl<'de> de::Visitor<'de> for Visitor {
        type Value = Vec<Member<'de>>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut members = Vec::with_capacity(16);
            while let Some(member) = map.next_entry()? {
                members.push(member);
            }
            Ok(members)
        }
    }

    json.get().starts_with('{').then(|| serde_json::Deserializer::from_str(json.get()).deserialize_map(Visitor).ok())?
}

/// A name that is no Rust string, such as half a surrogate pair, stands for itself as it is written.
pub(super) fn name_of(written: &RawValue) -> Cow<'_, str> {
    let text = written.get();
    match text.contains('\\') {
        false => text[1..text.len() - 1].into(),
        true => serde_json::from_str::<String>(text).map_or(text.into(), Cow::Owned),
    }
}

pub(super) fn write<'a>(members: impl Iterator<Item = Member<'a>> + Clone) -> Box<RawValue> {
    let length: usize = members.clone().map(|(name, value)| name.get().len() + value.get().len() + 2).sum();
    let mut text = String::with_capacity(length + 1) + "{";
    for (place, (name, value)) in members.enumerate() {
        text.extend([if place > 0 { "," } else { "" }, name.get(), ":", value.get()]);
    }
    RawValue::from_string(text + "}").expect("names and values that are JSON make an object")
}
