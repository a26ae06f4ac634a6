//! One step, of any kind. A hold's `try` and a transaction's `prepare` are its run; `cancel` and `rollback` its undo.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::{
    CallSpec, Confirm, NeedsApproval, OnDeadline, OnRefusal, Pending, ReplyRule, Retry, Save, Undo, When, seconds,
};
use crate::{machine::Op, text::Text, time::Span};

/// One step of a flow: its calls or its wait, and the settings for retrying and undoing it.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Step {
    pub name: String,
    title: Option<Text>,
    pub kind: Kind,
    pub when: Option<When>,
    /// If it is refused or runs out of time, the workflow goes on without it.
    pub optional: bool,
    check: Option<CallSpec>,
    /// None in a wait.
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: String,
    title: Option<Text>,
    when: Option<When>,
    #[serde(default)]
    optional: bool,
    check: Option<CallSpec>,
    run: Option<CallSpec>,
    #[serde(default)]
    undo: Undo,
    r#try: Option<CallSpec>,
    confirm: Option<Confirm>,
    #[serde(default)]
    cancel: Undo,
    prepare: Option<CallSpec>,
    commit: Option<CallSpec>,
    rollback: Option<CallSpec>,
    hold_for: Option<Span>,
    wait: Option<Wait>,
    #[serde(default)]
    on_refusal: OnRefusal,
    #[serde(default = "seconds::<3600>")]
    fix_within: Span,
    #[serde(default)]
    on_deadline: OnDeadline,
    #[serde(default = "seconds::<10>")]
    timeout: Span,
    #[serde(default)]
    retry: Retry,
    #[serde(default = "seconds::<300>")]
    undo_within: Span,
    #[serde(default = "usual_refusals")]
    refused: Vec<u16>,
    #[serde(default)]
    says: Says,
    #[serde(default)]
    approval: NeedsApproval,
}

fn usual_refusals() -> Vec<u16> {
    vec![400, 402, 409, 410, 412, 422]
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
            (Self::TwoPhase, Op::Confirm) => "commit",
            (_, Op::Confirm) => "confirm",
            (Self::Hold, Op::Undo) => "cancel",
            (Self::TwoPhase, Op::Undo) => "rollback",
            (_, Op::Undo) => "undo",
        }
    }

    /// The keys that a step of this kind must have, and those that it may have.
    fn keys(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Saga => (&["run"], &["undo", "check"]),
            Self::Hold => (&["try", "confirm", "cancel"], &["hold_for", "check"]),
            Self::TwoPhase => (&["prepare", "commit", "rollback"], &["hold_for", "check"]),
            Self::Wait => (&["wait"], &[]),
        }
    }
}

impl Written {
    fn kind(&self) -> Result<Kind, String> {
        let is_written = |undo: &Undo| !matches!(undo, Undo::Impossible);
        let keys = [
            ("run", self.run.is_some()),
            ("undo", is_written(&self.undo)),
            ("try", self.r#try.is_some()),
            ("confirm", self.confirm.is_some()),
            ("cancel", is_written(&self.cancel)),
            ("prepare", self.prepare.is_some()),
            ("commit", self.commit.is_some()),
            ("rollback", self.rollback.is_some()),
            ("wait", self.wait.is_some()),
            ("hold_for", self.hold_for.is_some()),
            ("check", self.check.is_some()),
        ];
        let given: Vec<&str> = keys.into_iter().filter(|(_, is_given)| *is_given).map(|(key, _)| key).collect();
        let is_meant = |kind: &Kind| kind.keys().0.iter().any(|key| given.contains(key));
        let kind = Kind::VARIANTS.iter().copied().find(is_meant).unwrap_or_default();
        let (needed, optional) = kind.keys();
        if let Some(stray) = given.iter().find(|key| !needed.contains(key) && !optional.contains(key)) {
            let remedy =
                "A step has run and undo; or try, confirm and cancel; or prepare, commit and rollback; or wait.";
            return Err(format!("the key {stray:?} does not go with {:?}.\n{remedy}", needed[0]));
        }
        match needed.iter().find(|key| !given.contains(key)) {
            Some(missing) => Err(format!("the key {missing:?} is missing.\nAdd it.")),
            None => Ok(kind),
        }
    }
}

impl TryFrom<Written> for Step {
    type Error = String;

    fn try_from(it: Written) -> Result<Self, String> {
        let kind = it.kind()?;
        Ok(Self {
            run: it.run.or(it.r#try).or(it.prepare),
            confirm: it.confirm.or(it.commit.map(|call| Confirm::Call(call.into()))),
            undo: match kind {
                Kind::Saga => it.undo,
                Kind::Hold => it.cancel,
                Kind::TwoPhase | Kind::Wait => it.rollback.map_or(Undo::Needless, |call| Undo::Call(call.into())),
            },
            kind,
            name: it.name,
            title: it.title,
            when: it.when,
            optional: it.optional,
            check: it.check,
            hold_for: it.hold_for,
            wait: it.wait,
            on_refusal: it.on_refusal,
            fix_within: it.fix_within,
            on_deadline: it.on_deadline,
            timeout: it.timeout,
            retry: it.retry,
            undo_within: it.undo_within,
            refused: it.refused,
            says: it.says,
            approval: it.approval,
        })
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

    /// What this operation keeps of its reply, or of its signal.
    pub fn save(&self, op: Op) -> Option<&Save> {
        match &self.wait {
            Some(wait) => wait.save.as_ref(),
            None => self.call(op)?.save.as_ref(),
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
        match (op, &self.wait, self.emits()) {
            (Op::Run, Some(Wait { signal, within, .. }), _) => Some(format!("for {signal}, within {within}")),
            (Op::Confirm, _, Some(topic)) => Some(format!("emit {topic}")),
            _ => self.call(op).map(|call| call.target.to_string()),
        }
    }

    /// Whether the step has no undo, so that there is no way back once it is done. With `undo: none` there still is.
    pub fn is_irreversible(&self) -> bool {
        matches!(self.undo, Undo::Impossible)
    }

    pub(super) fn outline(&self) -> impl PartialEq {
        let calls = [Op::Check, Op::Confirm, Op::Undo].map(|op| self.call(op).is_some());
        (&self.name, self.kind, calls, self.is_irreversible())
    }
}
