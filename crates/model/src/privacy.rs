//! Hiding a flow's `private` fields, in the payload and in any text that may quote them.

use std::collections::HashSet;

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    json::{Change, Embedded, Json, Object, Path, Pattern, Segment},
    machine::{Payload, Workflow},
    quotations::{Quotations, Reach, fold},
    text::HIDDEN,
};

/// The members of a view that hold only what sagadesk, a flow or an account says: ids, times, states and names. Every
/// other text is masked, so a member that is added later cannot leak.
const SAFE: &[&str] = &[
    "action",
    "actions",
    "actor",
    "approved_by",
    "asked_by",
    "at",
    "author",
    "branch",
    "case",
    "event",
    "fault",
    "fix_by",
    "flow",
    "flow_title",
    "guarded",
    "held_until",
    "held_up_by",
    "id",
    "key",
    "kind",
    "made_by",
    "masked",
    "needs_approval",
    "on_deadline",
    "op",
    "parent",
    "path",
    "paths",
    "rule",
    "service",
    "shared_cause",
    "signals",
    "source",
    "standing",
    "state",
    "status",
    "step",
    "step_title",
    "stop",
    "title",
    "unavailable",
    "values_to_supply",
    "verdict",
    "wait_until",
    "when",
    "why_no_fix",
    "workflow",
];

/// What hides one workflow's private values.
pub struct Mask<'a> {
    pub(crate) patterns: &'a [Pattern],
    /// The fields' own names, folded. A service may respell a value past recognition, but it tends to keep the name.
    names: Vec<String>,
    /// Every value that the fields have had.
    values: Vec<String>,
    in_text: Quotations,
    in_other_fields: Quotations,
}

impl<'a> Mask<'a> {
    pub fn new(patterns: &'a [Pattern], payload: &Payload) -> Self {
        Self::of_values(patterns, values_at(patterns, payload))
    }

    /// The same mask, which hides these values too.
    pub fn and(mut self, values: Vec<String>) -> Self {
        if values.is_empty() {
            return self;
        }
        self.values.extend(values);
        Self::of_values(self.patterns, self.values)
    }

    fn of_values(patterns: &'a [Pattern], values: Vec<String>) -> Self {
        Self {
            names: patterns.iter().filter_map(Pattern::last_name).map(fold).collect(),
            in_text: Quotations::of(&values, Reach::Words),
            in_other_fields: Quotations::of(&values, Reach::Distinctive),
            patterns,
            values,
        }
    }

    /// Whether the value at `path` is private, is part of one that is, or holds one.
    pub fn touches(&self, path: &Path) -> bool {
        self.patterns.iter().any(|pattern| pattern.overlaps(path))
    }

    /// Text that a service, a source or a person wrote, with the private values in it hidden.
    pub fn text(&self, text: &str) -> String {
        let hide = |text: &str| self.in_text.replace(text, HIDDEN);
        match Embedded::find(text).filter(|_| !self.patterns.is_empty()) {
            Some(Embedded { before, json, after }) => {
                [&hide(before), self.reply(&json).as_str(), &hide(after)].concat()
            }
            None => hide(text),
        }
    }

    /// Any view, with all of its text masked that is not declared [safe](SAFE).
    pub fn whole<T: Serialize + DeserializeOwned>(&self, view: &T) -> serde_json::Result<T> {
        serde_json::from_str(self.part_of_view(&Json::of(view)).as_str())
    }

    fn part_of_view(&self, part: &Json) -> Json {
        if let Some(members) = part.object() {
            let change = members.get("after").and_then(|_| serde_json::from_str::<Change>(part.as_str()).ok());
            if let Some(Change { path, before, after }) = change.filter(|change| self.touches(&change.path)) {
                let hide = |value: Option<String>| value.map(|_| HIDDEN.to_owned());
                return Json::of(&Change { path, before: hide(before), after: hide(after) });
            }
            let is_safe = |name: &str| SAFE.contains(&name) || name.ends_with("_at");
            members.map(|name, value| if is_safe(name) { value.clone() } else { self.part_of_view(value) }).into()
        } else if let Some(items) = part.items() {
            Json::of(&items.iter().map(|item| self.part_of_view(item)).collect::<Vec<_>>())
        } else if part.as_str().starts_with('"') {
            with_text(part, |text| self.text(text))
        } else {
            part.clone()
        }
    }

    /// Other fields lose only what is unmistakably a copy: a flat 101 must not blank part of a total of 101000.
    pub(crate) fn payload(&self, value: &Json, path: &Path, revealed: &[Path]) -> Json {
        if self.patterns.iter().any(|pattern| pattern.matches(path)) {
            return if revealed.contains(path) { value.clone() } else { Json::of(&HIDDEN) };
        }
        let child = |segment: Segment, value: &Json| self.payload(value, &path.then(segment), revealed);
        if let Some(members) = value.object() {
            members.map(|name, value| child(Segment::Name(name.to_owned()), value)).into()
        } else if let Some(items) = value.items() {
            Json::of(&(0..).zip(&items).map(|(index, item)| child(Segment::Index(index), item)).collect::<Vec<_>>())
        } else {
            with_text(value, |text| self.in_other_fields.replace(text, HIDDEN))
        }
    }

    /// JSON that a service sent or was sent.
    fn reply(&self, json: &Json) -> Json {
        if let Some(members) = json.object() {
            let member = |(name, value): (&str, &Json)| {
                let value = if self.names.contains(&fold(name)) { Json::of(&HIDDEN) } else { self.reply(value) };
                (self.in_other_fields.replace(name, HIDDEN), value)
            };
            let members: Vec<(String, Json)> = members.iter().map(member).collect();
            members.iter().map(|(name, value)| (name.as_str(), value.clone())).collect::<Object>().into()
        } else if let Some(items) = json.items() {
            Json::of(&items.iter().map(|item| self.reply(item)).collect::<Vec<_>>())
        } else {
            with_text(json, |text| self.text(text))
        }
    }
}

/// What is private in a workflow: its fields, and for a branch the values that are private in its ancestors.
#[derive(Clone, Default)]
pub struct Private {
    pub patterns: Vec<Pattern>,
    pub inherited: Vec<String>,
}

impl Private {
    /// Every value that its fields have had in this payload.
    pub fn values_in(&self, payload: &Payload) -> Vec<String> {
        values_at(&self.patterns, payload)
    }

    /// What is private in a branch of the workflow that this is about. A value stays private under whatever name it is
    /// handed down, and so does one that is handed up to a private field.
    pub fn handed_down(mut self, parent: &Workflow, branch: &Workflow) -> Self {
        self.inherited.extend(self.values_in(&parent.payload));
        let secrets: HashSet<&str> = self.inherited.iter().map(String::as_str).collect();
        let mut paths = Vec::new();
        find_copies(branch.payload.first(), &Path::default(), &secrets, &mut paths);
        let is_private = |name: &str| self.patterns.iter().any(|pattern| pattern.overlaps(&Path::member(name)));
        let leaves = branch.state.branch.iter().flat_map(|branch| &branch.leaves);
        paths.extend(leaves.filter(|(name, _)| is_private(name)).map(|(_, path)| path.clone()));
        paths.retain(|path| !self.patterns.iter().any(|pattern| pattern.covers(path)));
        self.patterns.extend(paths.iter().map(Pattern::from));
        self
    }
}

fn values_at(patterns: &[Pattern], payload: &Payload) -> Vec<String> {
    let found = payload.history().flat_map(|document| patterns.iter().flat_map(|pattern| pattern.find(document)));
    found.flat_map(|(_, value)| value.texts()).collect()
}

fn find_copies(value: &Json, path: &Path, secrets: &HashSet<&str>, found: &mut Vec<Path>) {
    if let Some(members) = value.object() {
        members
            .iter()
            .for_each(|(name, it)| find_copies(it, &path.then(Segment::Name(name.to_owned())), secrets, found));
    } else if let Some(items) = value.items() {
        (0..).zip(&items).for_each(|(index, it)| find_copies(it, &path.then(Segment::Index(index)), secrets, found));
    } else if value.scalar_text().is_some_and(|text| secrets.contains(&*text)) {
        found.push(path.clone());
    }
}

/// A string or a number with its text changed. One that does not change keeps its bytes.
fn with_text(value: &Json, change: impl Fn(&str) -> String) -> Json {
    let text = value.scalar_text().unwrap_or_else(|| value.as_str().to_owned());
    let changed = change(&text);
    if changed == text { value.clone() } else { Json::of(&changed) }
}
