//! Conditions and rules, in words.

use model::{
    flow::{Clause, Condition, Operand, Outcome, Ruling, Test},
    json::Json,
};

use crate::{Language, key};

impl Language {
    /// Such as "method is card and total is above 100000".
    pub fn condition(self, condition: &Condition) -> String {
        let is_alone = condition.clauses().len() == 1;
        let clause = |clause: &Clause| match clause {
            Clause::Test(operand, test) => self.test(operand, test),
            Clause::Any(choices) => {
                let choice = |choice: &Condition| bracketed(self.condition(choice), choice.clauses().len() > 1);
                bracketed(self.listed("condition-or", choices.iter().map(choice)), !is_alone)
            }
        };
        self.listed("condition-and", condition.clauses().iter().map(clause))
    }

    /// Such as "pending if state is PENDING".
    pub fn reply_rule(self, condition: Option<&Condition>, then: Outcome) -> String {
        let then = self.say(&key("reply", then), None);
        match condition {
            Some(condition) => self.fill("rule-if", &[("then", &then), ("condition", &self.condition(condition))]),
            None => self.fill("rule-otherwise", &[("then", &then)]),
        }
    }

    /// Which rule judged a reply, and what that rule says.
    pub fn ruling(self, Ruling { service, number, condition, then }: &Ruling) -> String {
        let (number, rule) = (number.to_string(), self.reply_rule(condition.as_ref(), *then));
        match service {
            Some(service) => {
                self.fill("ruling-of-service", &[("number", &number), ("rule", &rule), ("service", service)])
            }
            None => self.fill("ruling-of-call", &[("number", &number), ("rule", &rule)]),
        }
    }

    fn test(self, operand: &Operand, test: &Test) -> String {
        let what = match operand {
            Operand::Value(path) => path.to_string(),
            Operand::Status => self.say("condition-status", None),
            Operand::Header(name) => self.fill("condition-header", &[("name", name)]),
        };
        let (key, values) = match test {
            Test::OneOf(values) => ("condition-is", &values[..]),
            Test::NoneOf(values) => ("condition-is-not", &values[..]),
            Test::Above(bound) => ("condition-above", std::slice::from_ref(bound)),
            Test::Below(bound) => ("condition-below", std::slice::from_ref(bound)),
            Test::Present(true) => ("condition-present", &[][..]),
            Test::Present(false) => ("condition-absent", &[][..]),
        };
        let shown = |it: &Json| it.scalar_text().filter(|text| !text.is_empty()).unwrap_or(it.as_str().to_owned());
        self.fill(key, &[("what", &what), ("values", &self.listed("condition-either", values.iter().map(shown)))])
    }

    fn listed(self, key: &str, parts: impl Iterator<Item = String>) -> String {
        parts.reduce(|first, second| self.fill(key, &[("first", &first), ("second", &second)])).unwrap_or_default()
    }
}

fn bracketed(text: String, is_needed: bool) -> String {
    if is_needed { format!("({text})") } else { text }
}
