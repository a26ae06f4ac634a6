//! One level of a JSON object.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, de};

use super::Json;

/// Members in their order. Each keeps its name as it was written, since not every JSON string is a Rust string.
#[derive(Clone, Debug, Default)]
pub struct Object(IndexMap<String, (Json, Json)>);

impl Object {
    pub fn get(&self, name: &str) -> Option<&Json> {
        self.0.get(name).map(|(_, value)| value)
    }

    pub fn insert(&mut self, name: &str, value: Json) {
        match self.0.get_mut(name) {
            Some((_, old)) => *old = value,
            None => drop(self.0.insert(name.to_owned(), (Json::of(&name), value))),
        }
    }

    /// The same names as they were written, each with a new value.
    pub(super) fn map(mut self, change: impl Fn(&str, &Json) -> Json) -> Self {
        self.0.iter_mut().for_each(|(name, (_, value))| *value = change(name, value));
        self
    }

    pub fn remove(&mut self, name: &str) {
        self.0.shift_remove(name);
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.0.retain(|name, _| keep(name));
    }

    pub fn extend(&mut self, other: Object) {
        self.0.extend(other.0);
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Json)> {
        self.0.iter().map(|(name, (_, value))| (name.as_str(), value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        let members: Vec<String> = object.0.values().map(|(name, value)| format!("{name:?}:{value:?}")).collect();
        Json::parse(&format!("{{{}}}", members.join(","))).expect("names and values that are JSON make an object")
    }
}

impl<'a> FromIterator<(&'a str, Json)> for Object {
    fn from_iter<I: IntoIterator<Item = (&'a str, Json)>>(members: I) -> Self {
        Self(members.into_iter().map(|(name, value)| (name.to_owned(), (Json::of(&name), value))).collect())
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;

        impl<'de> de::Visitor<'de> for Members {
            type Value = Object;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Object, A::Error> {
                let mut members = IndexMap::new();
                while let Some((name, value)) = map.next_entry::<Json, Json>()? {
                    members.insert(name.scalar_text().unwrap_or_else(|| name.as_str().to_owned()), (name, value));
                }
                Ok(Object(members))
            }
        }

        deserializer.deserialize_map(Members)
    }
}
