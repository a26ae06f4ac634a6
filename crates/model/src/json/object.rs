//! One level of a JSON object.

use indexmap::IndexMap;

use super::{Json, members};

/// One level of a JSON object: its members, in their order.
/// Each keeps its name as it was written, since not every JSON string is a Rust string.
#[derive(Clone, Debug, Default)]
pub struct Object(IndexMap<String, (Json, Json)>);

impl Object {
    pub(super) fn of(members: Vec<members::Member>) -> Self {
        Self(
            members
                .into_iter()
                .map(|(name, value)| (members::name_of(name).into_owned(), (name.into(), value.into())))
                .collect(),
        )
    }

    /// The value of the member with this name.
    pub fn get(&self, name: &str) -> Option<&Json> {
        self.0.get(name).map(|(_, value)| value)
    }

    /// Sets a member's value. An existing member keeps its place, and a new one goes last.
    pub fn insert(&mut self, name: &str, value: Json) {
        match self.0.get_mut(name) {
            Some((_, old)) => *old = value,
            None => drop(self.0.insert(name.to_owned(), (Json::of(&name), value))),
        }
    }

    /// The same names as they were written, each with a new value.
    pub(crate) fn map(mut self, change: impl Fn(&str, &Json) -> Json) -> Self {
        self.0.iter_mut().for_each(|(name, (_, value))| *value = change(name, value));
        self
    }

    /// Removes a member, and keeps the others in their order.
    pub fn remove(&mut self, name: &str) {
        self.0.shift_remove(name);
    }

    /// Keeps only the members whose names `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.0.retain(|name, _| keep(name));
    }

    /// Adds the other object's members, which replace those of the same name.
    pub fn extend(&mut self, other: Object) {
        self.0.extend(other.0);
    }

    /// Each member's name and value, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Json)> {
        self.0.iter().map(|(name, (_, value))| (name.as_str(), value))
    }

    /// The length of its JSON text, in bytes.
    pub fn bytes(&self) -> usize {
        let members = self.0.values().map(|(name, value)| name.as_str().len() + value.as_str().len() + 2);
        (members.sum::<usize>() + 1).max(2)
    }

    /// Whether it has no members.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        Self(members::write(object.0.values().map(|(name, value)| (&*name.0, &*value.0))).into())
    }
}

impl<'a> FromIterator<(&'a str, Json)> for Object {
    fn from_iter<I: IntoIterator<Item = (&'a str, Json)>>(members: I) -> Self {
        Self(members.into_iter().map(|(name, value)| (name.to_owned(), (Json::of(&name), value))).collect())
    }
}
