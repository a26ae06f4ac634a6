//! A flow: named steps in order.

mod amount;
mod call;
mod call_rules;
mod condition;
mod endpoint;
mod fork;
mod fork_rules;
mod gates;
mod link;
mod linking;
mod op;
mod paths;
mod private;
mod replies;
mod rules;
mod step;
mod template;
mod warnings;
mod written;

use std::{collections::BTreeMap, sync::Arc};

pub use amount::Amount;
pub use call::{CallSpec, Confirm, Pending, Save, Target, Undo};
pub use condition::{Clause, Condition, Operand, Test, Truth};
pub use endpoint::Endpoint;
pub use fork::{Arm, Fork, Leaf, Route, Shape};
pub use gates::{NeedsApproval, When};
pub use link::{Link, Runbook};
pub use linking::Library;
pub use op::Op;
pub use paths::FailurePath;
pub use private::hand_up;
pub use replies::{NO_SERVICE_RULES, Outcome, ReplyRule, Ruling, ServiceRules};
pub use rules::place;
use serde::{Deserialize, Serialize};
pub use step::{Kind, Says, Step, Wait};
use strum::VariantArray;
pub use template::Template;

use crate::{
    document::{Document, Finding},
    json::Pattern,
    text::Text,
    time::Span,
};

/// One version of a flow: named steps in order, and the settings for its workflows.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flow {
    pub name: String,
    pub(crate) title: Option<Text>,
    /// Payload fields that staff can look up.
    #[serde(default)]
    pub search: Vec<Pattern>,
    /// Payload fields that support sees only by revealing them.
    #[serde(default)]
    pub private: Vec<Pattern>,
    /// The money that is at stake in a workflow.
    pub amount: Option<Amount>,
    /// The team's own pages about a workflow, by their labels.
    #[serde(default)]
    pub links: BTreeMap<String, Link>,
    /// Payload fields whose values tie a workflow to others.
    #[serde(default)]
    pub related: Vec<Pattern>,
    /// Support may cancel a workflow, and need not ask an operator to.
    #[serde(default)]
    pub support_may_cancel: bool,
    /// A workflow still open after this long is late, and gets a case.
    #[serde(default = "seconds::<300>")]
    pub escalate_after: Span,
    /// Replaces the levels of the configuration.
    pub escalation: Option<crate::escalation::Levels>,
    /// The Temporal source that runs it, instead of our coordinator.
    pub engine: Option<String>,
    pub steps: Vec<Step>,
    /// What a stored version was read from. An arm has that of its whole flow.
    #[serde(skip)]
    pub content: Arc<str>,
    /// The version of each flow that is linked into it.
    #[serde(skip)]
    pub includes: BTreeMap<String, i32>,
    /// It is the steps of a branch, and has the name and the engine of the flow that it is in.
    #[serde(skip)]
    pub is_arm: bool,
}

/// What follows when a step's run is refused: the workflow is undone, or the step is retried while it awaits a fix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnRefusal {
    #[default]
    Undo,
    Fix,
}

// What follows when a step runs out of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnDeadline {
    #[default]
    Stuck,
    Undo,
}

/// The backoff between a call's tries: the first wait, and the longest.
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

impl Retry {
    /// The wait after this many failures in a row: `first`, doubled for each further one, up to `max`.
    pub fn wait_after(&self, failures: u32) -> std::time::Duration {
        self.first.duration().saturating_mul(1 << failures.saturating_sub(1).min(30)).min(self.max.duration())
    }
}

impl Default for Retry {
    fn default() -> Self {
        WrittenRetry::default().into()
    }
}

fn seconds<const N: u64>() -> Span {
    Span::seconds(N)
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
    /// Reads a flow file and applies every rule to it. With `services`, calls to any other service are errors.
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
        let warnings = locate(warnings::warnings(&flow));
        document.value.sort_all_objects();
        let content = document.value.to_string();
        Ok(Checked { flow: flow.finished(&content), content, warnings })
    }

    fn of_arm(title: Option<Text>, steps: Vec<Step>) -> Self {
        let (name, search, private, content, includes) = Default::default();
        let (escalate_after, escalation, engine) = (seconds::<300>(), None, None);
        Self {
            name,
            title,
            search,
            private,
            amount: None,
            links: BTreeMap::new(),
            related: Vec::new(),
            support_may_cancel: false,
            escalate_after,
            escalation,
            engine,
            steps,
            content,
            includes,
            is_arm: true,
        }
    }

    /// The flow's title, or its name if it has none.
    pub fn title(&self) -> Text {
        self.title.clone().unwrap_or_else(|| self.name.as_str().into())
    }

    /// The index of the first of the waits at the end, which come after the confirms. With none, the number of steps.
    /// A branch has none, since it is confirmed only when the whole workflow is.
    pub fn trailing_waits(&self) -> usize {
        self.steps.iter().rposition(|step| step.wait.is_none() || self.is_arm).map_or(0, |last| last + 1)
    }

    /// Every call of every step, with the polls and the calls of its branches.
    pub fn calls(&self) -> impl Iterator<Item = &CallSpec> {
        let operations = self.all_steps().into_iter().flat_map(|step| Op::VARIANTS.iter().map(move |&op| (step, op)));
        operations.flat_map(|(step, op)| step.call(op).into_iter().chain(step.poll(op)))
    }

    /// Each step's index with each kind of call, whether or not the step has that.
    pub fn operations(&self) -> impl Iterator<Item = (usize, Op)> + use<> {
        (0..self.steps.len()).flat_map(|step| Op::VARIANTS.iter().map(move |&op| (step, op)))
    }

    /// The name of each signal that it takes.
    pub fn signals(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().flat_map(Step::signals)
    }

    /// The step and the operation that the signal of this name answers.
    pub fn place_of_signal(&self, name: &str) -> Option<(usize, Op)> {
        self.operations().find(|&(step, op)| self.steps[step].signal(op) == Some(name))
    }

    /// Whether a workflow's calls so far mean the same in the other flow, so that it can be moved there.
    pub fn has_same_steps(&self, other: &Self) -> bool {
        let (own, others) = (self.all_steps(), other.all_steps());
        self.engine == other.engine && own.into_iter().map(Step::outline).eq(others.into_iter().map(Step::outline))
    }

    /// The runbook of the step with this name, or else of the nearest step that it is in a branch of.
    pub fn runbook_of(&self, step: &str) -> Option<&str> {
        self.inherited(step, |it| it.runbook.as_ref().map(|runbook| runbook.0.as_str()))
    }

    /// The same for its team.
    pub fn team_of(&self, step: &str) -> Option<&str> {
        self.inherited(step, |it| it.team.as_deref())
    }

    fn inherited(&self, step: &str, own: fn(&Step) -> Option<&str>) -> Option<&str> {
        let holder = self.steps.iter().find(|outer| outer.has(&|inner| inner.name == step))?;
        holder.arms().iter().find_map(|arm| arm.flow.inherited(step, own)).or(own(holder))
    }

    /// The title of the step with this name, if the flow has one of that name.
    pub fn title_of(&self, step: &str) -> Option<Text> {
        self.steps.iter().chain(self.all_steps()).find(|known| known.name == step).map(Step::title)
    }
}

/// Whether a flow, step, service, sink or source may be called this.
pub fn is_name(name: &str) -> bool {
    (1..=crate::limits::NAME_CHARS).contains(&name.len())
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

/// The advice to give for a name that [`is_name`] rejects.
pub const NAME_REMEDY: &str =
    "Use up to 64 letters a-z, digits, \"_\", \"-\" and \".\", beginning with a letter or digit.";
