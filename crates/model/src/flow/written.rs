//! A step as a flow file writes it. Its keys tell its kind.

use serde::{Deserialize, Deserializer};
use strum::VariantArray;

use super::{
    Arm, CallSpec, Confirm, Fork, Kind, NeedsApproval, OnDeadline, OnRefusal, Retry, Save, Says, Shape, Step, Template,
    Undo, Wait, When,
};
use crate::{json::Path, text::Text, time::Span};

/// How many items a `for_each` works on at a time, unless it says.
const AT_ONCE: usize = 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    name: String,
    title: Option<Text>,
    runbook: Option<super::Runbook>,
    team: Option<String>,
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
    #[serde(default, deserialize_with = "not_empty")]
    on_refusal: Option<OnRefusal>,
    #[serde(default, deserialize_with = "not_empty")]
    fix_within: Option<Span>,
    #[serde(default, deserialize_with = "not_empty")]
    on_deadline: Option<OnDeadline>,
    #[serde(default, deserialize_with = "not_empty")]
    timeout: Option<Span>,
    #[serde(default, deserialize_with = "not_empty")]
    retry: Option<Retry>,
    #[serde(default, deserialize_with = "not_empty")]
    undo_within: Option<Span>,
    #[serde(default, deserialize_with = "not_empty")]
    refused: Option<Vec<u16>>,
    #[serde(default)]
    says: Says,
    #[serde(default)]
    approval: NeedsApproval,
    #[serde(default, deserialize_with = "not_empty")]
    for_each: Option<Path>,
    r#as: Option<String>,
    #[serde(default, deserialize_with = "not_empty")]
    at_once: Option<usize>,
    #[serde(default, deserialize_with = "not_empty")]
    steps: Option<Vec<Step>>,
    collect: Option<Save>,
    #[serde(default, deserialize_with = "not_empty")]
    parallel: Option<Vec<Step>>,
    #[serde(default, deserialize_with = "not_empty")]
    flow: Option<String>,
    body: Option<Template>,
    save: Option<Save>,
}

/// A key that is written with no value is an error, and not its default.
fn not_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl Kind {
    /// The keys that a step of this kind must have, and those that it may have.
    fn keys(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Saga => (&["run"], &["undo", "check"]),
            Self::Hold => (&["try", "confirm", "cancel"], &["hold_for", "check"]),
            Self::TwoPhase => (&["prepare", "commit", "rollback"], &["hold_for", "check"]),
            Self::Wait => (&["wait"], &[]),
            Self::ForEach => (&["for_each", "steps"], &["as", "at_once", "collect"]),
            Self::Parallel => (&["parallel"], &[]),
            Self::Flow => (&["flow"], &["body", "save"]),
        }
    }
}

fn given<const N: usize>(keys: [(&'static str, bool); N]) -> Vec<&'static str> {
    keys.into_iter().filter(|(_, is_given)| *is_given).map(|(key, _)| key).collect()
}

impl Written {
    /// The keys that tell one kind from another.
    fn keys(&self) -> Vec<&'static str> {
        let is_written = |undo: &Undo| !matches!(undo, Undo::Impossible);
        given([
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
            ("for_each", self.for_each.is_some()),
            ("as", self.r#as.is_some()),
            ("at_once", self.at_once.is_some()),
            ("steps", self.steps.is_some()),
            ("collect", self.collect.is_some()),
            ("parallel", self.parallel.is_some()),
            ("flow", self.flow.is_some()),
            ("body", self.body.is_some()),
            ("save", self.save.is_some()),
        ])
    }

    fn kind(&self) -> Result<Kind, String> {
        let given = self.keys();
        if given == ["steps"] {
            return Ok(Kind::Parallel);
        }
        let is_meant = |kind: &Kind| kind.keys().0.iter().any(|key| given.contains(key));
        let kind = Kind::VARIANTS.iter().copied().find(is_meant).unwrap_or_default();
        let (needed, optional) = kind.keys();
        if let Some(stray) = given.iter().find(|key| !needed.contains(key) && !optional.contains(key)) {
            let remedy = match *stray {
                "body" | "save" if !kind.is_fork() => {
                    "Put it inside the call, as in run: { call: …, body: …, save: … }."
                }
                "save" if kind == Kind::ForEach => "Use `collect`, which saves a list with a value for each item.",
                _ if kind.is_fork() => "A step that runs branches has for_each and steps; or parallel; or flow.",
                _ => "A step has run and undo; or try, confirm and cancel; or prepare, commit and rollback; or wait.",
            };
            return Err(format!("the key {stray:?} does not go with {:?}.\n{remedy}", needed[0]));
        }
        match needed.iter().find(|key| !given.contains(key)) {
            Some(missing) => Err(format!("the key {missing:?} is missing.\nAdd it.")),
            None => Ok(kind),
        }
    }

    /// Takes the keys of a fork out of it.
    fn take_fork(&mut self) -> Result<Fork, String> {
        let is_group = self.keys() == ["steps"];
        let settings = given([
            ("on_refusal", self.on_refusal.is_some()),
            ("fix_within", self.fix_within.is_some()),
            ("on_deadline", self.on_deadline.is_some()),
            ("timeout", self.timeout.is_some()),
            ("retry", self.retry.is_some()),
            ("undo_within", self.undo_within.is_some()),
            ("refused", self.refused.is_some()),
            ("approval", is_group && self.approval != NeedsApproval::Never),
        ]);
        if let Some(key) = settings.first() {
            return Err(format!(
                "the key {key:?} means nothing in a step that runs branches.\nMove it to the steps inside."
            ));
        }
        let save = self.collect.take().or(self.save.take()).unwrap_or_default();
        let arm = self.steps.take().map(|steps| {
            Arm::of(&self.name, self.title.clone().or(Some(self.name.as_str().into())), self.optional, steps)
        });
        let shape = match (self.for_each.take(), self.flow.take(), self.parallel.take()) {
            (Some(list), ..) => {
                let item = self.r#as.take().unwrap_or_else(|| "item".to_owned());
                Shape::ForEach { list, item, at_once: self.at_once.unwrap_or(AT_ONCE) }
            }
            (_, Some(name), _) => Shape::Flow { name, body: self.body.take() },
            (.., Some(members)) => {
                return Ok(Fork::parallel(members.into_iter().map(|it| Arm::of_member(it, self.optional)).collect()));
            }
            _ => Shape::Group,
        };
        Ok(Fork { shape, arms: arm.into_iter().collect(), save })
    }
}

impl TryFrom<Written> for Step {
    type Error = String;

    fn try_from(mut it: Written) -> Result<Self, String> {
        let kind = it.kind()?;
        Ok(Self {
            fork: kind.is_fork().then(|| it.take_fork()).transpose()?,
            run: it.run.or(it.r#try).or(it.prepare),
            confirm: it.confirm.or(it.commit.map(|call| Confirm::Call(call.into()))),
            undo: match kind {
                Kind::Saga => it.undo,
                Kind::Hold => it.cancel,
                _ => it.rollback.map_or(Undo::Needless, |call| Undo::Call(call.into())),
            },
            kind,
            name: it.name,
            title: it.title,
            runbook: it.runbook,
            team: it.team,
            when: it.when,
            optional: it.optional && !kind.is_fork(),
            is_each_optional: it.optional && kind.is_fork(),
            check: it.check,
            hold_for: it.hold_for,
            wait: it.wait,
            on_refusal: it.on_refusal.unwrap_or_default(),
            fix_within: it.fix_within.unwrap_or(Span::seconds(3600)),
            on_deadline: it.on_deadline.unwrap_or_default(),
            timeout: it.timeout.unwrap_or(Span::seconds(10)),
            retry: it.retry.unwrap_or_default(),
            undo_within: it.undo_within.unwrap_or(Span::seconds(300)),
            refused: it.refused.unwrap_or_else(|| vec![400, 402, 409, 410, 412, 422]),
            says: it.says,
            approval: it.approval,
        })
    }
}
