//! A payload as the one first sent and the edits made since, so that it can be read as it stood at any step.
//!
//! Reading one value costs what that value holds. The whole text is put together only for those who ask for it.

use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::{
    json::{Json, Object, Path, Segment, Values},
    text::clip,
};

/// One change to a payload. This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// The fields that a `save` names.
    Saved(Json),
    /// All the fields of a reply or a signal, as [`Rules::V1`](super::Rules::V1) stored them.
    Merged(Json),
    /// A person's merge patch.
    Fixed(Json),
    /// A person's merge patch, whose nulls at these paths are values rather than removals.
    FixedWithNulls { patch: Json, nulls: Vec<Path> },
}

impl Edit {
    /// The edit's JSON: the fields that were saved or merged, or the patch.
    pub fn values(&self) -> &Json {
        let (Self::Saved(values)
        | Self::Merged(values)
        | Self::Fixed(values)
        | Self::FixedWithNulls { patch: values, .. }) = self;
        values
    }

    /// Whether it is a person's fix, rather than values from a reply or a signal.
    pub fn is_fix(&self) -> bool {
        matches!(self, Self::Fixed(_) | Self::FixedWithNulls { .. })
    }

    pub(super) fn applied_to(&self, payload: &Json) -> Json {
        let mut fields = payload.object().unwrap_or_default();
        self.apply(&self.values().object().unwrap_or_default(), &mut fields);
        fields.into()
    }

    /// Applies `own`, which is all or some of this edit's fields.
    fn apply(&self, own: &Object, fields: &mut Object) {
        if self.is_fix() {
            fields.patch(own);
        } else {
            fields.extend(own.clone());
        }
        let Self::FixedWithNulls { nulls, .. } = self else { return };
        for path in nulls {
            if let Some(name) = path.root().filter(|name| own.get(name).is_some()) {
                let value = fields.get(name).cloned().unwrap_or_else(Json::null);
                fields.insert(name, value.with(&path.segments()[1..], Json::null()));
            }
        }
    }
}

/// A workflow's payload: the JSON that was first sent, and the edits made since.
#[derive(Clone, Debug)]
pub struct Payload {
    first: Json,
    edits: Vec<Edit>,
    /// The top-level fields of `first`, and of each edit.
    first_fields: Arc<OnceLock<Object>>,
    edit_fields: Vec<Arc<Object>>,
    current: OnceLock<Json>,
}

impl Payload {
    pub fn new(first: Json, edits: Vec<Edit>) -> Self {
        let mut payload = Self {
            first,
            edits: Vec::new(),
            first_fields: Arc::default(),
            edit_fields: Vec::new(),
            current: OnceLock::new(),
        };
        edits.into_iter().for_each(|edit| payload.apply(edit));
        payload
    }

    /// The payload as it was first sent.
    pub fn first(&self) -> &Json {
        &self.first
    }

    /// The whole payload after every edit. It is put together on first use, and kept until the next edit.
    pub fn current(&self) -> &Json {
        self.current.get_or_init(|| self.now().whole())
    }

    /// The edits made so far, oldest first.
    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    /// A snapshot of the payload after every edit, for reading single values without putting the whole together.
    pub fn now(&self) -> Snapshot<'_> {
        Snapshot { payload: self, edits: self.edits.len(), without: &[], fixes: &[] }
    }

    /// The length of all that it is made of, which is at least that of its text.
    pub fn stored_bytes(&self) -> usize {
        self.first.as_str().len() + self.edits.iter().map(|edit| edit.values().as_str().len()).sum::<usize>()
    }

    /// The payload as it was sent, and the values of each edit. Together they hold every value that it has had.
    pub fn history(&self) -> impl Iterator<Item = &Json> {
        [&self.first].into_iter().chain(self.edits.iter().map(Edit::values))
    }

    /// The top-level fields that one edit touches.
    pub(crate) fn names_in(&self, edit: usize) -> impl Iterator<Item = &str> {
        self.edit_fields[edit].iter().map(|(name, _)| name)
    }

    pub(super) fn apply(&mut self, edit: Edit) {
        self.edit_fields.push(edit.values().object().unwrap_or_default().into());
        self.edits.push(edit);
        self.current = OnceLock::new();
    }

    /// The fields whose present value a reply or a signal brought along unasked, under the first rules.
    pub(super) fn merged_names(&self) -> IndexSet<&str> {
        let mut names = IndexSet::new();
        for (index, edit) in self.edits.iter().enumerate() {
            if matches!(edit, Edit::Merged(_)) {
                names.extend(self.names_in(index));
            } else if !names.is_empty() {
                names.retain(|name| self.edit_fields[index].get(name).is_none());
            }
        }
        names.retain(|name| self.now().field(name).as_ref() != self.first_fields().get(name));
        names
    }

    fn first_fields(&self) -> &Object {
        self.first_fields.get_or_init(|| self.first.object().unwrap_or_default())
    }
}

/// A payload after its first `edits`, less the fields in `without`, and then with the edits numbered in `fixes`.
#[derive(Clone, Copy)]
pub struct Snapshot<'a> {
    pub(super) payload: &'a Payload,
    pub(super) edits: usize,
    pub(super) without: &'a [String],
    pub(super) fixes: &'a [usize],
}

impl<'a> Snapshot<'a> {
    /// The value of one top-level field.
    pub fn field(&self, name: &str) -> Option<Json> {
        let edited = |value: Option<Json>, (edit, fields): (&Edit, &Object)| {
            let Some(new) = fields.get(name) else { return value };
            if !edit.is_fix() {
                return Some(new.clone());
            }
            let mut alone = Object::from_iter(value.map(|value| (name, value)));
            edit.apply(&Object::from_iter([(name, new.clone())]), &mut alone);
            alone.get(name).cloned()
        };
        let value = self.earlier_edits().fold(self.payload.first_fields().get(name).cloned(), edited);
        let value = value.filter(|_| !self.without.iter().any(|left_out| left_out == name));
        self.later_fixes().fold(value, edited)
    }

    /// Its top-level fields in order, each worked out only when it is asked for.
    pub fn fields(self) -> impl Iterator<Item = (&'a str, Json)> {
        let edits = self.earlier_edits().chain(self.later_fixes()).map(|(_, fields)| fields);
        let names = [self.payload.first_fields()].into_iter().chain(edits).flat_map(Object::iter);
        let mut seen = IndexSet::new();
        names.filter(move |(name, _)| seen.insert(*name)).filter_map(move |(name, _)| Some((name, self.field(name)?)))
    }

    /// The whole snapshot as JSON. With no edit that is the very text that was sent.
    pub fn whole(&self) -> Json {
        if self.is_as_sent() { self.payload.first.clone() } else { self.object().into() }
    }

    /// Its text, cut to about this many characters.
    pub fn beginning(&self, chars: usize) -> String {
        if self.is_as_sent() {
            return clip(self.payload.first.as_str(), chars);
        }
        let (mut members, mut length) = (Vec::new(), 0);
        for (name, value) in self.fields() {
            let member = format!("{}:{}", Json::of(&name).as_str(), clip(value.as_str(), chars));
            length += member.chars().count();
            members.push(member);
            if length > chars {
                break;
            }
        }
        clip(&format!("{{{}}}", members.join(",")), chars)
    }

    pub(super) fn object(&self) -> Object {
        let mut object = self.payload.first_fields().clone();
        self.earlier_edits().for_each(|(edit, fields)| edit.apply(fields, &mut object));
        self.without.iter().for_each(|name| object.remove(name));
        self.later_fixes().for_each(|(edit, fields)| edit.apply(fields, &mut object));
        object
    }

    fn is_as_sent(&self) -> bool {
        self.earlier_edits().chain(self.later_fixes()).next().is_none() && self.without.is_empty()
    }

    fn earlier_edits(self) -> impl Iterator<Item = (&'a Edit, &'a Object)> {
        self.payload.edits.iter().zip(self.payload.edit_fields.iter().map(|fields| &**fields)).take(self.edits)
    }

    fn later_fixes(self) -> impl Iterator<Item = (&'a Edit, &'a Object)> {
        self.fixes
            .iter()
            .filter_map(move |&index| Some((self.payload.edits.get(index)?, &*self.payload.edit_fields[index])))
    }
}

impl Values for Snapshot<'_> {
    fn at(&self, path: &Path) -> Option<Json> {
        match path.segments().split_first() {
            Some((Segment::Name(name), rest)) => self.field(name)?.under(rest),
            _ => self.whole().at(path),
        }
    }
}
