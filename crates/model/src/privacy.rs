//! Hiding a flow's `private` fields, in the payload and in any text that may quote them.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    json::{Change, Json, Object, Path, Segment},
    machine::{Failure, Workflow},
    view::WorkflowView,
};

pub const HIDDEN: &str = "••••";
/// A shorter value is hidden where a field of its name holds it, but is too common to hide wherever it stands.
const QUOTED_CHARS: usize = 3;

pub struct Mask<'a> {
    paths: &'a [Path],
    /// Every value that the fields have had, in each spelling that a request or reply may give it. Longest first.
    spellings: Vec<String>,
}

impl<'a> Mask<'a> {
    pub fn of(workflow: &'a Workflow) -> Self {
        let (paths, payload) = (&workflow.flow.private, &workflow.payload);
        let mut values = Vec::new();
        for value in paths.iter().flat_map(|path| payload.history_of(path)) {
            collect_scalars(&value, &mut values);
        }
        let long_enough = values.iter().filter(|value| value.chars().count() >= QUOTED_CHARS);
        let mut spellings: Vec<String> = long_enough.flat_map(|value| spellings(value)).collect();
        spellings.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        spellings.dedup();
        Self { paths, spellings }
    }

    /// Whether the value at `path` is private, is part of one that is, or holds one.
    pub fn touches(&self, path: &Path) -> bool {
        self.paths.iter().any(|private| private.overlaps(path))
    }

    pub fn text(&self, text: &str) -> String {
        if self.paths.is_empty() {
            return text.to_owned();
        }
        match Json::parse(text).ok().filter(|json| !json.is_too_deep() && text.starts_with(['{', '['])) {
            Some(json) => self.json(&json, true).as_str().to_owned(),
            None => self.quotations(text),
        }
    }

    /// The payload with the private fields hidden, and any copy of their values in other fields.
    pub fn payload(&self, payload: &Json, revealed: &[Path]) -> Json {
        self.paths.iter().fold(self.json(payload, false), |masked, path| match payload.at(path) {
            Some(value) => {
                masked.with(path.segments(), if revealed.contains(path) { value } else { Json::of(&HIDDEN) })
            }
            None => masked,
        })
    }

    /// A service may send a value back respelt, so in its JSON a member with a private field's name is hidden too.
    fn json(&self, json: &Json, by_name: bool) -> Json {
        let is_private = |name: &str| {
            by_name
                && self
                    .paths
                    .iter()
                    .any(|path| matches!(path.segments().last(), Some(Segment::Name(last)) if last == name))
        };
        if let Some(object) = json.object() {
            let member =
                |(name, value)| (name, if is_private(name) { Json::of(&HIDDEN) } else { self.json(value, by_name) });
            object.iter().map(member).collect::<Object>().into()
        } else if let Some(items) = json.items() {
            Json::of(&items.iter().map(|item| self.json(item, by_name)).collect::<Vec<_>>())
        } else {
            let text = json.scalar_text().unwrap_or_else(|| json.as_str().to_owned());
            Some(self.quotations(&text))
                .filter(|masked| *masked != text)
                .map_or_else(|| json.clone(), |masked| Json::of(&masked))
        }
    }

    fn quotations(&self, text: &str) -> String {
        let masked = self.spellings.iter().fold(text.to_owned(), |text, spelling| text.replace(spelling, HIDDEN));
        // A text that was cut short may end in the beginning of a value.
        let Some(kept) = masked.strip_suffix('…') else { return masked };
        let begins_a_value = |at: &usize| self.spellings.iter().any(|spelling| spelling.starts_with(&kept[*at..]));
        match kept.char_indices().map(|(at, _)| at).find(begins_a_value) {
            Some(at) => format!("{}{HIDDEN}…", &kept[..at]),
            None => masked,
        }
    }

    fn failure(&self, failure: &mut Failure) {
        (failure.summary, failure.text) = (self.text(&failure.summary), self.text(&failure.text));
    }

    fn change(&self, change: &mut Change) {
        let is_private = self.touches(&change.path);
        let values = change.before.iter_mut().chain(&mut change.after);
        values.for_each(|value| *value = if is_private { HIDDEN.to_owned() } else { self.text(value) });
    }

    /// Hides the private values everywhere in a view, but for the `revealed` fields of its payload.
    pub fn view(&self, view: &mut WorkflowView, revealed: &[Path]) {
        if self.paths.is_empty() {
            return;
        }
        let hide = |text: &mut String| *text = self.text(text);
        view.payload = self.payload(&view.payload, revealed);
        // The status before the reply would keep it from being read as JSON.
        for error in view.steps.iter_mut().filter_map(|step| step.last_error.as_mut()) {
            *error =
                error.split_once(' ').map_or(error.clone(), |(status, text)| format!("{status} {}", self.text(text)));
        }
        for detail in view.timeline.iter_mut().map(|entry| &mut entry.detail) {
            detail.reply.iter_mut().chain(&mut detail.reason).for_each(hide);
            detail.failure.iter_mut().for_each(|failure| self.failure(failure));
            detail.changes.iter_mut().for_each(|change| self.change(change));
        }
        let Some(situation) = &mut view.situation else { return };
        situation.masked = self.paths.iter().filter(|path| !revealed.contains(path)).cloned().collect();
        situation.notes.iter_mut().map(|note| &mut note.text).for_each(hide);
        if let Some(approval) = &mut situation.approval {
            // The values that it would set are not yet the workflow's, so they would not be recognised in its reason.
            approval.reason = HIDDEN.to_owned();
            approval.changes.iter_mut().for_each(|change| self.change(change));
        }
        situation.used.iter_mut().flat_map(|used| &mut used.changes).for_each(|change| self.change(change));
        for call in &mut situation.calls {
            call.body.iter_mut().chain([&mut call.request]).for_each(hide);
            call.failure.iter_mut().for_each(|failure| self.failure(failure));
        }
    }
}

fn collect_scalars(json: &Json, values: &mut Vec<String>) {
    let members = json.object().map(|object| object.iter().map(|(_, value)| value.clone()).collect());
    match members.or_else(|| json.items()) {
        Some(inner) => inner.iter().for_each(|value| collect_scalars(value, values)),
        None => values.extend(json.scalar_text().filter(|_| !matches!(json.as_str(), "true" | "false"))),
    }
}

fn spellings(value: &str) -> [String; 5] {
    let escaped = Json::of(&value).as_str().to_owned();
    let escaped = escaped[1..escaped.len() - 1].to_owned();
    let ascii = |unit: u16| {
        char::from_u32(unit.into()).filter(char::is_ascii).map_or_else(|| format!("\\u{unit:04x}"), String::from)
    };
    [
        value.to_owned(),
        escaped.encode_utf16().map(ascii).collect(),
        escaped,
        utf8_percent_encode(value, crate::flow::RESERVED).to_string(),
        utf8_percent_encode(value, NON_ALPHANUMERIC).to_string(),
    ]
}
