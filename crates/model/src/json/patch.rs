//! Merge patches (RFC 7396): applying one, making one, and saying what one changed.

use serde::{Deserialize, Serialize};

use super::{Json, Object, Path, Segment};
use crate::text::clip;

const CHANGES_KEPT: usize = 50;
const CHANGE_CHARS: usize = 300;

/// One value before and after a fix, as JSON text; absent where the value was.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Change {
    pub path: Path,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Object {
    /// Applies the members of a merge patch.
    pub fn patch(&mut self, members: &Object) {
        let merged =
            members.clone().map(|name, value| self.get(name).cloned().unwrap_or_else(Json::null).patched(value));
        self.extend(merged);
        self.retain(|name| !members.get(name).is_some_and(Json::is_null));
    }
}

impl Json {
    /// The value with a merge patch applied.
    pub fn patched(&self, patch: &Json) -> Json {
        let Some(members) = patch.object() else { return patch.clone() };
        let mut object = self.object().unwrap_or_default();
        object.patch(&members);
        object.into()
    }

    /// The patch that turns this into `wanted`, except that a member set to null is removed.
    pub fn patch_to(&self, wanted: &Json) -> Json {
        let Some((before, after)) = self.object().zip(wanted.object()) else { return wanted.clone() };
        let removed = before.iter().filter(|(name, _)| after.get(name).is_none()).map(|(name, _)| (name, Json::null()));
        let changed = after.iter().filter_map(|(name, value)| match before.get(name) {
            Some(old) if old == value => None,
            Some(old) => Some((name, old.patch_to(value))),
            None => Some((name, value.clone())),
        });
        removed.chain(changed).collect::<Object>().into()
    }

    /// The document with one value replaced, or added along with the objects and lists that lead to it.
    pub fn with(&self, path: &[Segment], value: Json) -> Json {
        match path.split_first() {
            None => value,
            Some((Segment::Name(name), rest)) => {
                let mut object = self.object().unwrap_or_default();
                object.insert(name, object.get(name).cloned().unwrap_or_else(Json::null).with(rest, value));
                object.into()
            }
            Some((Segment::Index(index), rest)) => {
                let mut items = self.items().unwrap_or_default();
                match items.get_mut(*index) {
                    Some(item) => *item = item.with(rest, value),
                    None => items.push(Json::null().with(rest, value)),
                }
                Json::of(&items)
            }
        }
    }

    /// The first 50 values that differ between this and `after`, each cut to a length that a page can show.
    pub fn changes_to(&self, after: &Json) -> Vec<Change> {
        let mut changes = Vec::new();
        collect_changes(Path::default(), Some(self), Some(after), &mut changes);
        changes
    }
}

fn collect_changes(path: Path, before: Option<&Json>, after: Option<&Json>, changes: &mut Vec<Change>) {
    if changes.len() >= CHANGES_KEPT || before == after {
        return;
    }
    if let Some((old, new)) = before.and_then(Json::object).zip(after.and_then(Json::object)) {
        for (name, _) in old.iter().chain(new.iter().filter(|(name, _)| old.get(name).is_none())) {
            collect_changes(path.then(Segment::Name(name.to_owned())), old.get(name), new.get(name), changes);
        }
    } else if let Some((old, new)) = before.and_then(Json::items).zip(after.and_then(Json::items)) {
        for index in 0..old.len().max(new.len()) {
            collect_changes(path.then(Segment::Index(index)), old.get(index), new.get(index), changes);
        }
    } else {
        let shown = |value: &Json| clip(value.as_str(), CHANGE_CHARS);
        changes.push(Change { path, before: before.map(shown), after: after.map(shown) });
    }
}
