//! Rules that retry stuck workflows.

use model::{
    flow::{NAME_REMEDY, Step, is_name},
    json::{self, Segment},
    machine::Cause,
    time::Span,
    view::USUAL_PACE,
};
use serde::Deserialize;

use crate::{Config, place};

/// Something that is done to the stuck workflows that fit, with nobody asking.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    #[serde(rename = "if")]
    pub condition: RuleCondition,
    pub then: RuleAction,
    #[serde(default = "usual_pace")]
    pub per_second: u16,
    /// How many times it retries one workflow.
    #[serde(default = "three")]
    pub at_most: u16,
    /// The least time between two of its retries of one workflow.
    every: Option<Span>,
}

fn usual_pace() -> u16 {
    USUAL_PACE
}

fn three() -> u16 {
    3
}

/// What a rule does.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleAction {
    Retry,
}

/// All that is written must hold.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleCondition {
    /// A cause's id.
    cause: Option<String>,
    service: Option<String>,
    flow: Option<String>,
    step: Option<String>,
    /// The service was failing the call, and has answered its latest one well.
    #[serde(default)]
    pub recovered: bool,
}

impl Rule {
    /// Whether the rule is for this cause. A stop other than a failing call asks a person for a decision, so no rule is.
    pub fn fits(&self, id: &str, cause: &Cause) -> bool {
        let it = &self.condition;
        let pairs =
            [(&it.cause, id), (&it.service, &*cause.service), (&it.flow, &*cause.flow), (&it.step, &*cause.step)];
        let is_named = pairs.iter().all(|(wanted, found)| wanted.as_deref().is_none_or(|wanted| wanted == *found));
        is_named && cause.stop.is_none() && !(it.recovered && cause.refused)
    }

    /// The least time between two of its retries of one workflow. One that waits for a recovery needs little else.
    pub fn every(&self) -> Span {
        self.every.unwrap_or(Span::seconds(if self.condition.recovered { 5 } else { 60 }))
    }
}

impl Config {
    /// What the rules and teams name that no flow in the folder has. Such a flow may be loaded in another way.
    pub fn warnings(&self) -> Vec<String> {
        let flows = || self.flow_files.iter().map(|file| &file.flow);
        let has_step = |fits: &dyn Fn(&Step) -> bool| flows().any(|flow| flow.all_steps().into_iter().any(fits));
        let mut warnings = Vec::new();
        for Rule { name, condition, .. } in &self.rules {
            let flow =
                condition.flow.iter().filter(|name| flows().all(|flow| flow.name != **name)).map(|it| ("flow", it));
            let step =
                condition.step.iter().filter(|name| !has_step(&|step| step.name == **name)).map(|it| ("step", it));
            let warning = |(key, value)| {
                format!("the rule {name:?} names the {key} {value:?}, which is not in the flows folder.")
            };
            warnings.extend(flow.chain(step).map(warning));
        }
        let unused = self.teams.keys().filter(|team| !has_step(&|step| step.team.as_ref() == Some(team)));
        warnings.extend(unused.map(|team| format!("no step in the flows folder has the team {team:?}.")));
        warnings
    }

    pub(crate) fn check_rules(&self) -> Result<(), (json::Path, String)> {
        for (index, rule) in self.rules.iter().enumerate() {
            let at = |key: &str| place(&["rules"]).then(Segment::Index(index)).then(Segment::Name(key.to_owned()));
            self.check_rule(rule, &self.rules[..index]).map_err(|(key, message)| (at(key), message))?;
        }
        Ok(())
    }

    fn check_rule(&self, rule: &Rule, earlier: &[Rule]) -> Result<(), (&'static str, String)> {
        let Rule { name, condition: RuleCondition { cause, service, flow, step, recovered }, .. } = rule;
        let is_id = |id: &&String| id.len() == 12 && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        Err(if !is_name(name) {
            ("name", format!("{name:?} cannot name a rule.\n{NAME_REMEDY}"))
        } else if earlier.iter().any(|other| other.name == *name) {
            ("name", format!("two rules are called {name:?}.\nGive each a name of its own."))
        } else if !recovered && [cause, service, flow, step].iter().all(|part| part.is_none()) {
            ("if", "this rule would retry everything.\nName a cause, service, flow or step.".to_owned())
        } else if let Some(id) = cause.iter().find(|id| !is_id(id)) {
            ("if", format!("{id:?} is not the id of a cause.\nCopy the 12 characters that end its page's address."))
        } else if let Some(service) = service.iter().find(|service| !self.services.contains_key(*service)) {
            ("if", format!("there is no service {service:?}.\nUse one of: [{}].", self.service_names().join(", ")))
        } else if !(1..=1000).contains(&rule.per_second) {
            ("per_second", "`per_second` is out of range.\nWrite a number from 1 to 1000.".to_owned())
        } else if !(1..=100).contains(&rule.at_most) {
            ("at_most", "`at_most` is out of range.\nWrite a number from 1 to 100.".to_owned())
        } else {
            return Ok(());
        })
    }
}
