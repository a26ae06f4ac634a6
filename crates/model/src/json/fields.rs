//! A document as a list of fields, for reading and for editing in a form.

use serde::{Deserialize, Serialize};

use super::{Json, Path, Segment};
use crate::text::clip;

const FIELD_CHARS: usize = 300;
/// A list longer than this is one field, so that it cannot crowd out the fields after it.
const ITEMS_OPENED: usize = 20;

// The type of a field's value, which decides how a form edits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FieldKind {
    Text,
    Number,
    Boolean,
    /// Null, or an empty list or object.
    Empty,
    /// Too long, or holding characters that a one-line input would drop.
    ReadOnly,
}

// One leaf of a JSON document, as a form shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Field {
    pub path: Path,
    pub kind: FieldKind,
    pub text: String,
}

impl Field {
    /// What a person typed for a field of this kind, as JSON. `None` if it is not of the kind.
    pub fn read(kind: FieldKind, typed: &str) -> Option<Json> {
        let typed = typed.trim();
        let as_json = Json::parse(typed).ok().map(|value| (Self::of(Path::default(), &value).kind, value));
        match kind {
            FieldKind::Text => Some(Json::of(&typed)),
            FieldKind::Number | FieldKind::Boolean => as_json.filter(|(read, _)| *read == kind).map(|(_, value)| value),
            // Digits typed where there was no value are most often a reference, such as a tracking number.
            FieldKind::Empty => {
                let value = as_json.filter(|(read, _)| *read != FieldKind::Number);
                Some(value.map_or_else(|| Json::of(&typed), |(_, value)| value))
            }
            FieldKind::ReadOnly => None,
        }
    }

    /// The field for the value at `path`: its kind, and its text cut to a length that a form can show.
    pub fn of(path: Path, value: &Json) -> Self {
        let raw = value.as_str();
        let text = value.scalar_text().filter(|text| !text.contains(char::is_control));
        let kind = match (raw.as_bytes().first(), &text) {
            (_, Some(text)) if text.chars().count() > FIELD_CHARS => FieldKind::ReadOnly,
            (Some(b'"'), Some(_)) => FieldKind::Text,
            (Some(b't' | b'f'), _) => FieldKind::Boolean,
            (_, Some(_)) => FieldKind::Number,
            _ if matches!(raw, "null" | "{}" | "[]") => FieldKind::Empty,
            _ => FieldKind::ReadOnly,
        };
        Self { path, kind, text: clip(text.as_deref().unwrap_or(raw), FIELD_CHARS) }
    }
}

impl Json {
    /// The first `most` leaves, in the document's order.
    pub fn fields(&self, most: usize) -> Vec<Field> {
        let mut fields = Vec::new();
        self.collect_fields(Path::default(), most, &mut fields);
        fields
    }

    fn collect_fields(&self, path: Path, most: usize, fields: &mut Vec<Field>) {
        if fields.len() >= most {
            return;
        }
        let is_root = path.segments().is_empty();
        if let Some(object) = self.object().filter(|object| is_root || !object.is_empty()) {
            for (name, value) in object.iter().take(most) {
                value.collect_fields(path.then(Segment::Name(name.to_owned())), most, fields);
            }
        } else if let Some(items) = self.items().filter(|items| (1..=ITEMS_OPENED).contains(&items.len())) {
            for (index, item) in items.iter().enumerate() {
                item.collect_fields(path.then(Segment::Index(index)), most, fields);
            }
        } else {
            fields.push(Field::of(path, self));
        }
    }
}
