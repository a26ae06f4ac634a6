//! A payload as the one first sent and the edits made since, so that it can be read as it stood at any step.

use serde::{Deserialize, Serialize};

use crate::json::Json;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// The fields that a call's `save` names.
    Saved(Json),
    /// All the fields of a reply.
    Merged(Json),
    /// A person's merge patch.
    Fixed(Json),
}

impl Edit {
    pub fn values(&self) -> &Json {
        let (Self::Saved(values) | Self::Merged(values) | Self::Fixed(values)) = self;
        values
    }

    pub fn applied_to(&self, payload: &Json) -> Json {
        match self {
            Self::Fixed(patch) => payload.patched(patch),
            Self::Saved(values) | Self::Merged(values) => payload.merged(values),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Payload {
    first: Json,
    edits: Vec<Edit>,
    current: Json,
}

impl Payload {
    pub fn new(first: Json, edits: Vec<Edit>) -> Self {
        Self { current: replay(&first, &edits), first, edits }
    }

    pub fn first(&self) -> &Json {
        &self.first
    }

    pub fn current(&self) -> &Json {
        &self.current
    }

    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    pub fn after(&self, edits: usize) -> Json {
        if edits >= self.edits.len() { self.current.clone() } else { replay(&self.first, &self.edits[..edits]) }
    }

    pub(super) fn apply(&mut self, edit: Edit) {
        self.current = edit.applied_to(&self.current);
        self.edits.push(edit);
    }

    /// Whether the field's present value is one that a reply brought along unasked.
    pub(super) fn came_by_merge(&self, name: &str) -> bool {
        let value_in = |json: &Json| json.object()?.get(name).cloned();
        let last_edit = self.edits.iter().rev().find(|edit| value_in(edit.values()).is_some());
        matches!(last_edit, Some(Edit::Merged(_))) && value_in(&self.current) != value_in(&self.first)
    }
}

fn replay(first: &Json, edits: &[Edit]) -> Json {
    edits.iter().fold(first.clone(), |payload, edit| edit.applied_to(&payload))
}
