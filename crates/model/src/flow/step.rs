//! One step, of any kind. A hold's `try` and a transaction's `prepare` are its run; `cancel` and `rollback` its undo.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::{
    CallSpec, Confirm, Fork, NeedsApproval, OnDeadline, OnRefusal, Op, Pending, ReplyRule, Retry, Save, Shape, Undo,
    When,
};
use crate::{text::Text, time::Span};

/// One step of a flow: its calls or its wait, and the settings for retrying and undoing it.
#[derive(Debug, Deserialize)]
#[serde(try_from = "super::written::Written")]
pub struct Step {
    pub name: String,
    pub(super) title: Option<Text>,
    /// The page that tells an operator what to do when it fails.
    pub runbook: Option<super::Runbook>,
    /// The team that first gets a case when it fails.
    pub team: Option<String>,
    pub kind: Kind,
    pub when: Option<When>,
    /// If it is refused or runs out of time, the workflow goes on without it.
    pub optional: bool,
    /// In a fork, `optional` is said of each branch.
    pub is_each_optional: bool,
    pub fork: Option<Fork>,
    pub(super) check: Option<CallSpec>,
    /// None in a wait and in a fork.
    pub run: Option<CallSpec>,
    pub confirm: Option<Confirm>,
    pub undo: Undo,
    pub hold_for: Option<Span>,
    pub wait: Option<Wait>,
    pub on_refusal: OnRefusal,
    pub fix_within: Span,
    pub on_deadline: OnDeadline,
    pub timeout: Span,
    pub retry: Retry,
    pub undo_within: Span,
    /// The statuses that are a business answer rather than a fault.
    pub refused: Vec<u16>,
    pub says: Says,
    pub approval: NeedsApproval,
}

// The kind of a step, which decides the calls that it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = StepKind)]
pub enum Kind {
    #[default]
    Saga,
    Hold,
    TwoPhase,
    Wait,
    ForEach,
    Parallel,
    Flow,
}

/// The signal that a step waits for, how long it waits, and what it saves from the signal.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    #[serde(rename = "for")]
    pub signal: String,
    pub within: Span,
    pub save: Option<Save>,
    #[serde(default)]
    pub replies: Vec<ReplyRule>,
    /// A poll that is made while it waits.
    pub pending: Option<Pending>,
}

/// What a step means to the customer, in each of its states.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Says {
    pub pending: Option<Text>,
    /// Its service has taken it, and has not yet said how it ended.
    pub waiting: Option<Text>,
    pub held: Option<Text>,
    pub done: Option<Text>,
    /// Some of its branches are done. `{done}` and `{count}` say how many, and of how many.
    pub partly: Option<Text>,
    pub undone: Option<Text>,
    /// It is being undone, and whether that has taken effect is not known.
    pub undoing: Option<Text>,
    /// It was undone without anyone knowing whether it had had its effect.
    pub cleared: Option<Text>,
    pub unsure: Option<Text>,
    /// Why it was refused, for staff alone.
    pub refused: Option<Text>,
    pub refused_for_customer: Option<Text>,
}

impl Kind {
    /// The key under which a flow file writes this call for this kind of step, such as `try` or `rollback`.
    pub fn key(self, op: Op) -> &'static str {
        match (self, op) {
            (_, Op::Check) => "check",
            (Self::Hold, Op::Run) => "try",
            (Self::TwoPhase, Op::Run) => "prepare",
            (Self::Wait, Op::Run) => "wait",
            (Self::Saga, Op::Run) => "run",
            (Self::ForEach, Op::Run) => "for_each",
            (Self::Parallel, Op::Run) => "parallel",
            (Self::Flow, Op::Run) => "flow",
            (Self::TwoPhase, Op::Confirm) => "commit",
            (_, Op::Confirm) => "confirm",
            (Self::Hold, Op::Undo) => "cancel",
            (Self::TwoPhase, Op::Undo) => "rollback",
            (_, Op::Undo) => "undo",
        }
    }
}

impl Step {
    /// The step's title, or its name if it has none.
    pub fn title(&self) -> Text {
        self.title.clone().unwrap_or_else(|| self.name.as_str().into())
    }

    /// The step's call for this operation. `None` for a wait, and for a confirm that is only a topic.
    pub fn call(&self, op: Op) -> Option<&CallSpec> {
        match (op, &self.confirm, &self.undo) {
            (Op::Check, ..) => self.check.as_ref(),
            (Op::Run, ..) => self.run.as_ref(),
            (Op::Confirm, Some(Confirm::Call(call)), _) | (Op::Undo, _, Undo::Call(call)) => Some(call),
            _ => None,
        }
    }

    /// What this operation keeps of its reply, its signal or its branches.
    pub fn save(&self, op: Op) -> Option<&Save> {
        match (&self.wait, &self.fork) {
            (Some(wait), _) => wait.save.as_ref(),
            (_, Some(fork)) => (op == Op::Run).then_some(&fork.save),
            _ => self.call(op)?.save.as_ref(),
        }
    }

    /// This operation's own rules for its replies, polls and signals.
    pub fn replies(&self, op: Op) -> &[ReplyRule] {
        match self.wait_of(op) {
            Some(wait) => &wait.replies,
            None => self.call(op).map_or(&[], |call| &call.replies),
        }
    }

    /// How this operation hears an answer that comes later.
    pub fn pending(&self, op: Op) -> Option<&Pending> {
        match self.wait_of(op) {
            Some(wait) => wait.pending.as_ref(),
            None => self.call(op)?.pending.as_ref(),
        }
    }

    /// The call that asks how this operation stands.
    pub fn poll(&self, op: Op) -> Option<&CallSpec> {
        self.pending(op)?.poll.as_deref()
    }

    /// The name of the signal that answers this operation.
    pub fn signal(&self, op: Op) -> Option<&str> {
        match self.wait_of(op) {
            Some(wait) => Some(&wait.signal),
            None => self.pending(op)?.signal.as_deref(),
        }
    }

    /// The name of each signal that it takes.
    pub fn signals(&self) -> impl Iterator<Item = &str> {
        Op::VARIANTS.iter().filter_map(|&op| self.signal(op))
    }

    /// The flow that it runs, if it is a `flow` step.
    pub fn included_name(&self) -> Option<&str> {
        if let Shape::Flow { name, .. } = &self.fork.as_ref()?.shape { Some(name) } else { None }
    }

    /// How long this operation waits for its answer.
    pub fn within(&self, op: Op) -> Option<Span> {
        match self.wait_of(op) {
            Some(wait) => Some(wait.within),
            None => self.pending(op)?.within,
        }
    }

    /// Whether it is a wait that any signal of its name ends, so that only the first counts.
    pub fn is_plain_wait(&self) -> bool {
        self.wait.as_ref().is_some_and(|wait| wait.replies.is_empty())
    }

    fn wait_of(&self, op: Op) -> Option<&Wait> {
        self.wait.as_ref().filter(|_| op == Op::Run)
    }

    /// The names of the payload fields that this operation saves.
    pub fn saved_names(&self, op: Op) -> impl Iterator<Item = &str> {
        self.save(op).into_iter().flat_map(Save::keys).map(String::as_str)
    }

    /// Every call of the step but its polls, in the order check, run, confirm, undo.
    pub fn calls(&self) -> impl Iterator<Item = &CallSpec> {
        Op::VARIANTS.iter().filter_map(|op| self.call(*op))
    }

    /// The topic of a confirm that goes through the outbox.
    pub fn emits(&self) -> Option<&str> {
        if let Some(Confirm::Emit(topic)) = &self.confirm { Some(topic) } else { None }
    }

    /// What this operation does, as a flow spells it.
    pub fn describe(&self, op: Op) -> Option<String> {
        if let Some(fork) = self.fork.as_ref().filter(|_| op == Op::Run) {
            return Some(match &fork.shape {
                Shape::ForEach { list, at_once, .. } => format!("{list}, {at_once} at once"),
                Shape::Flow { name, .. } => name.clone(),
                _ => fork.arms.iter().map(|arm| arm.name.as_str()).collect::<Vec<_>>().join(", "),
            });
        }
        match (op, &self.wait, self.emits()) {
            (Op::Run, Some(Wait { signal, within, .. }), _) => Some(format!("for {signal}, within {within}")),
            (Op::Confirm, _, Some(topic)) => Some(format!("emit {topic}")),
            _ => self.call(op).map(|call| call.target.to_string()),
        }
    }

    /// Whether the step has no undo, so that there is no way back once it is done. With `undo: none` there still is.
    /// A fork has no undo if a step inside it has none.
    pub fn is_irreversible(&self) -> bool {
        self.has(&|step| matches!(step.undo, Undo::Impossible))
    }

    pub(super) fn outline(&self) -> impl PartialEq {
        let calls = [Op::Check, Op::Confirm, Op::Undo].map(|op| self.call(op).is_some());
        let arms: Vec<(&str, usize)> = self.arms().iter().map(|arm| (&*arm.name, arm.flow.steps.len())).collect();
        (&self.name, self.kind, calls, self.is_irreversible(), arms)
    }
}
