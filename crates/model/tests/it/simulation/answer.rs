//! Holds the plain answer against what the services really did.

use sagadesk_model::{
    flow::{Kind, Op, Step},
    view::{Standing, Surroundings},
};
use serde_json::{Value, json};

use super::services::{Effect, Services};
use crate::run::Run;

const CLAIMS: [&str; 7] = ["pending", "waiting", "held", "done", "undoing", "undone", "cleared"];

/// A step's sentences. Each names its step and what it claims, in both languages.
pub fn says(step: &str) -> Value {
    let sentence =
        |key: &&str| (key.to_string(), json!({ "en": format!("{step} {key}"), "ko": format!("{step} {key} ko") }));
    CLAIMS.iter().chain(&["unsure", "refused"]).map(sentence).collect()
}

fn is_true(claim: &str, step: &Step, effect: Option<&Effect>, run: &Run) -> bool {
    let Some(effect) = effect else { return matches!(claim, "pending" | "waiting" | "cleared" | "unsure") };
    let has_lapsed = step.kind == Kind::Hold
        && effect.key.is_some()
        && step.hold_for.is_some_and(|span| span.after(effect.made_at) < run.now);
    match claim {
        "held" => effect.settled.is_none() && !has_lapsed,
        "done" => effect.settled == step.confirm.as_ref().map(|_| Op::Confirm),
        "undone" | "cleared" => effect.settled == Some(Op::Undo),
        "undoing" | "unsure" => true,
        "waiting" => effect.settled.is_none(),
        _ => false,
    }
}

impl Services {
    pub fn check_the_answer(&self, run: &Run) {
        let situation = run.workflow.situation(&Surroundings { now: run.now, ..Surroundings::default() });
        let (standing, sentences) = situation.for_customer();
        for sentence in sentences {
            let english = sentence.in_language("en");
            assert_eq!(sentence.in_language("ko"), format!("{english} ko"));
            let (name, claim) = english.split_once(' ').unwrap();
            assert_ne!(claim, "refused", "the customer was told what is for staff");
            let step = run.workflow.flow.steps.iter().find(|step| step.name == name).unwrap();
            let effect = self.effects.get(name);
            assert!(step.wait.is_some() || is_true(claim, step, effect, run), "said {english:?} of {effect:?}");
        }
        let is_undone = |step: &Step| self.effects.get(&step.name).is_none_or(|it| it.settled == Some(Op::Undo));
        let mut with_effects =
            run.workflow.flow.steps.iter().filter(|step| step.is_irreversible() || step.call(Op::Undo).is_some());
        assert!(standing != Standing::Undone || with_effects.all(is_undone), "said undone, though an effect stands");
    }
}
