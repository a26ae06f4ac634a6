//! A flow: named steps in order.

mod call;
mod endpoint;
mod rules;
mod template;

pub use call::{CallSpec, Undo};
pub use endpoint::Endpoint;
pub(crate) use endpoint::RESERVED;
use serde::{Deserialize, Serialize};
pub use template::Template;

use crate::{
    document::{Document, Finding},
    json::Path,
    machine::Op,
    text::Text,
    time::Span,
};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flow {
    pub name: String,
    title: Option<Text>,
    /// Payload fields that staff can look up.
    #[serde(default)]
    pub search: Vec<Path>,
    /// Payload fields that support sees only by revealing them.
    #[serde(default)]
    pub private: Vec<Path>,
    /// A workflow still open after this long is late, and gets a case.
    #[serde(default = "seconds::<300>")]
    pub escalate_after: Span,
    /// Replaces the levels of the configuration.
    pub escalation: Option<crate::escalation::Levels>,
    pub steps: Vec<Step>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub name: String,
    title: Option<Text>,
    pub run: CallSpec,
    #[serde(default)]
    pub undo: Undo,
    #[serde(default)]
    pub on_refusal: OnRefusal,
    #[serde(default = "seconds::<3600>")]
    pub fix_within: Span,
    #[serde(default)]
    pub on_deadline: OnDeadline,
    #[serde(default = "seconds::<10>")]
    pub timeout: Span,
    #[serde(default)]
    pub retry: Retry,
    #[serde(default = "seconds::<300>")]
    pub undo_within: Span,
    /// The statuses that are a business answer rather than a fault.
    #[serde(default = "usual_refusals")]
    pub refused: Vec<u16>,
    #[serde(default)]
    pub says: Says,
    /// Actions on it need a second person.
    #[serde(default)]
    pub approval: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnRefusal {
    #[default]
    Undo,
    Fix,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnDeadline {
    #[default]
    Stuck,
    Undo,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(from = "WrittenRetry")]
pub struct Retry {
    pub first: Span,
    pub max: Span,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRetry {
    first: Option<Span>,
    max: Option<Span>,
}

impl From<WrittenRetry> for Retry {
    /// A default gives way to the value that was written.
    fn from(WrittenRetry { first, max }: WrittenRetry) -> Self {
        let first = first.unwrap_or(max.map_or(Span::seconds(1), |max| max.min(Span::seconds(1))));
        Self { first, max: max.unwrap_or(first.max(Span::seconds(60))) }
    }
}

impl Default for Retry {
    fn default() -> Self {
        WrittenRetry::default().into()
    }
}

/// What a step means to the customer, in each of its states.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Says {
    pub pending: Option<Text>,
    pub done: Option<Text>,
    pub undone: Option<Text>,
    pub unsure: Option<Text>,
    pub refused: Option<Text>,
}

fn seconds<const N: u64>() -> Span {
    Span::seconds(N)
}

fn usual_refusals() -> Vec<u16> {
    vec![400, 402, 409, 410, 412, 422]
}

/// A flow that passed every rule.
#[derive(Debug)]
pub struct Checked {
    pub flow: Flow,
    /// The flow as JSON with sorted keys. Files that differ only in comments, layout or format have one content.
    pub content: String,
    pub warnings: Vec<Finding>,
}

impl Flow {
    /// Reads a flow file. With `services`, calls to any other service are errors.
    pub fn check(file: &[u8], services: Option<&[&str]>) -> Result<Checked, Vec<Finding>> {
        let mut document = Document::parse(file).map_err(|finding| vec![finding])?;
        let flow: Flow = document.read().map_err(|finding| vec![finding])?;
        let locate = |remarks: Vec<rules::Remark>| -> Vec<Finding> {
            remarks.into_iter().take(20).map(|(path, message)| document.finding(&path, message)).collect()
        };
        let errors = locate(rules::errors(&flow, services));
        if !errors.is_empty() {
            return Err(errors);
        }
        let warnings = locate(rules::warnings(&flow));
        document.value.sort_all_objects();
        Ok(Checked { flow, content: document.value.to_string(), warnings })
    }

    /// Reads a stored version. The rules are not applied again, so a stricter release can finish older workflows.
    pub fn from_content(content: &str) -> Result<Self, serde_json::Error> {
        serde_json::from_str(content)
    }

    pub fn title(&self) -> Text {
        self.title.clone().unwrap_or_else(|| self.name.as_str().into())
    }

    pub fn title_of(&self, step: &str) -> Option<Text> {
        self.steps.iter().find(|known| known.name == step).map(Step::title)
    }
}

impl Step {
    pub fn title(&self) -> Text {
        self.title.clone().unwrap_or_else(|| self.name.as_str().into())
    }

    pub fn call(&self, op: Op) -> Option<&CallSpec> {
        match (op, &self.undo) {
            (Op::Run, _) => Some(&self.run),
            (Op::Undo, Undo::Call(call)) => Some(call),
            (Op::Undo, _) => None,
        }
    }

    pub fn is_irreversible(&self) -> bool {
        matches!(self.undo, Undo::Impossible)
    }
}

/// Whether a flow, step, service, sink or source may be called this.
pub fn is_name(name: &str) -> bool {
    (1..=crate::limits::NAME_CHARS).contains(&name.len())
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

pub const NAME_REMEDY: &str =
    "Use up to 64 letters a-z, digits, \"_\", \"-\" and \".\", beginning with a letter or digit.";
