//! Conditions on a payload or a reply. They are data rather than a language, so they are exact, bounded, and can be put
//! into words.

use std::{cmp::Ordering, sync::Arc};

use http::HeaderName;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    document::nearest,
    json::{Json, Path, Values},
    limits,
};

/// Such as `{"$.method": "card", "$.total": {"above": 100000}}`. Every member must hold.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(try_from = "Value", into = "Value")]
#[schema(value_type = Object)]
pub struct Condition(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    clauses: Vec<Clause>,
    written: Value,
}

/// One part of a condition.
#[derive(Debug)]
pub enum Clause {
    Test(Operand, Test),
    /// At least one of these holds.
    Any(Vec<Condition>),
}

/// What a test looks at.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// A value of the payload, or of a reply's body.
    Value(Path),
    Status,
    /// A reply's header, by its name in lower case.
    Header(String),
}

/// What must be true of an operand.
#[derive(Debug)]
pub enum Test {
    OneOf(Vec<Json>),
    NoneOf(Vec<Json>),
    Above(Json),
    Below(Json),
    /// Whether it is there, and is not null.
    Present(bool),
}

/// Whether a condition holds, or the path of a value that makes it impossible to say.
pub type Truth = Result<bool, Path>;

const TESTS: [&str; 4] = ["above", "below", "not", "present"];

impl Condition {
    /// Its parts, all of which must hold.
    pub fn clauses(&self) -> &[Clause] {
        &self.0.clauses
    }

    /// All that it looks at, once for each test.
    pub fn operands(&self) -> Vec<&Operand> {
        let mut operands = Vec::new();
        for clause in self.clauses() {
            match clause {
                Clause::Test(operand, _) => operands.push(operand),
                Clause::Any(choices) => operands.extend(choices.iter().flat_map(Self::operands)),
            }
        }
        operands
    }

    /// The values that it looks at.
    pub fn reads(&self) -> Vec<&Path> {
        self.operands().into_iter().filter_map(Operand::path).collect()
    }

    /// Whether it looks at a status or a header, which only a reply has.
    pub fn needs_reply(&self) -> bool {
        self.operands().iter().any(|operand| operand.path().is_none())
    }

    /// Whether it holds for a payload.
    pub fn holds_for(&self, payload: &impl Values) -> Truth {
        self.holds(&|operand| Ok(operand.path().and_then(|path| payload.at(path))))
    }

    /// Whether it holds, given the value of each operand that has one.
    pub fn holds(&self, value_of: &dyn Fn(&Operand) -> Result<Option<Json>, Path>) -> Truth {
        let of_clause = |clause: &Clause| match clause {
            Clause::Test(operand, test) => test.passes(operand, value_of(operand)?),
            Clause::Any(choices) => decided_by(true, choices.iter().map(|choice| choice.holds(value_of))),
        };
        decided_by(false, self.clauses().iter().map(of_clause))
    }
}

/// `decisive` if any part is. A part that cannot be told matters only where none is.
fn decided_by(decisive: bool, parts: impl Iterator<Item = Truth>) -> Truth {
    let mut truth = Ok(!decisive);
    for part in parts {
        match part {
            Ok(holds) if holds == decisive => return Ok(decisive),
            Ok(_) => {}
            Err(path) => truth = Err(path),
        }
    }
    truth
}

impl Operand {
    /// Its path, if it is a value.
    pub fn path(&self) -> Option<&Path> {
        if let Self::Value(path) = self { Some(path) } else { None }
    }

    fn parse(key: &str) -> Result<Self, String> {
        if key.starts_with('$') {
            return key.parse().map(Self::Value);
        }
        match key.strip_prefix("header.").map(HeaderName::try_from) {
            Some(Ok(name)) => Ok(Self::Header(name.as_str().to_owned())),
            None if key == "status" => Ok(Self::Status),
            _ => Err(format!(
                "a condition cannot test {key:?}.\nWrite a path such as $.{key}, or else status, header.NAME or any."
            )),
        }
    }

    /// Text in a condition equals a number with the same digits, which is how to write one of more than 64 bits.
    fn equals(&self, value: &Json, expected: &Json) -> bool {
        let texts = || value.scalar_text().zip(expected.scalar_text());
        match self {
            Self::Header(_) => texts().is_some_and(|(value, expected)| value.eq_ignore_ascii_case(&expected)),
            _ => value == expected || (value.is_number() && texts().is_some_and(|(value, expected)| value == expected)),
        }
    }
}

impl Test {
    fn passes(&self, operand: &Operand, value: Option<Json>) -> Truth {
        let is_among = |all: &[Json]| value.iter().any(|value| all.iter().any(|one| operand.equals(value, one)));
        let present = value.as_ref().filter(|value| !value.is_null());
        let compares = |bound: &Json, wanted: Ordering| match present.map(|value| value.compare_as_number(bound)) {
            None => Ok(false),
            Some(Some(order)) => Ok(order == wanted),
            Some(None) => Err(operand.path().cloned().unwrap_or_default()),
        };
        match self {
            Self::OneOf(all) => Ok(is_among(all)),
            Self::NoneOf(all) => Ok(!is_among(all)),
            Self::Above(bound) => compares(bound, Ordering::Greater),
            Self::Below(bound) => compares(bound, Ordering::Less),
            Self::Present(wanted) => Ok(present.is_some() == *wanted),
        }
    }

    fn parse(operand: &Operand, written: &Value) -> Result<Vec<Self>, String> {
        let Value::Object(tests) = written else { return Ok(vec![Self::OneOf(values(operand, written)?)]) };
        if tests.is_empty() {
            return Err(format!("{{}} tests nothing.\nWrite a value, or one of: {}.", TESTS.join(", ")));
        }
        let test = |(name, value): (&String, &Value)| match (name.as_str(), value) {
            ("above", _) => bound(name, value).map(Self::Above),
            ("below", _) => bound(name, value).map(Self::Below),
            ("not", _) => values(operand, value).map(Self::NoneOf),
            ("present", Value::Bool(wanted)) => Ok(Self::Present(*wanted)),
            ("present", _) => Err("`present` is neither true nor false.\nWrite one of the two.".to_owned()),
            _ => Err(match nearest(name, TESTS) {
                Some(meant) => format!("unknown test {name:?}.\nDid you mean {meant:?}?"),
                None => format!("unknown test {name:?}.\nUse one of: {}.", TESTS.join(", ")),
            }),
        };
        tests.iter().map(test).collect()
    }
}

fn values(operand: &Operand, written: &Value) -> Result<Vec<Json>, String> {
    let all = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
    let is_status = |value: &Value| value.as_u64().is_some_and(|status| (100..600).contains(&status));
    if all.is_empty() {
        return Err("the list of values is empty.\nWrite at least one.".to_owned());
    }
    if *operand == Operand::Status && !all.iter().all(is_status) {
        return Err("`status` is the reply's HTTP status.\n\
            Write a number such as 402, a range such as { above: 399, below: 500 }, or $.status for a value of the body."
            .to_owned());
    }
    all.iter().map(scalar).collect()
}

fn scalar(written: &Value) -> Result<Json, String> {
    /// From here a float no longer holds every whole number.
    const INEXACT: f64 = (1_u64 << 53) as f64;
    match written {
        Value::Array(_) | Value::Object(_) => {
            Err("a condition compares single values.\nName one by its path, such as $.customer.country.".to_owned())
        }
        Value::Number(number) if number.is_f64() && number.as_f64().is_some_and(|number| number.abs() >= INEXACT) => {
            Err("a number here is too long to keep its digits.\nPut it in quotes.".to_owned())
        }
        Value::String(text) if text.starts_with("$.") => {
            Err(format!("{text:?} is a path, and a condition compares with a fixed value.\nWrite the value itself."))
        }
        Value::String(text)
            if text
                .strip_prefix(['<', '>'])
                .is_some_and(|rest| rest.trim_start_matches(['=', ' ']).parse::<f64>().is_ok()) =>
        {
            Err(format!("{text:?} would be compared as text.\nWrite such as {{ above: 100 }} or {{ below: 100 }}."))
        }
        _ => Ok(Json::of(written)),
    }
}

fn bound(name: &str, written: &Value) -> Result<Json, String> {
    let bound = scalar(written)?;
    let wrong = || format!("`{name}` is not followed by a number.\nWrite one such as 100000, with no commas.");
    bound.compare_as_number(&bound).map(|_| bound).ok_or_else(wrong)
}

impl TryFrom<Value> for Condition {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let members = written.as_object().filter(|members| !members.is_empty());
        let members = members.ok_or("this is not a condition.\nWrite one such as { $.method: card }.")?;
        let mut clauses = Vec::new();
        for (key, value) in members {
            if key == "any" {
                let choices = value.as_array().filter(|choices| !choices.is_empty());
                let choices =
                    choices.ok_or("`any` holds no conditions.\nWrite such as any: [{ $.a: 1 }, { $.b: 2 }].")?;
                clauses.push(Clause::Any(choices.iter().cloned().map(Self::try_from).collect::<Result<_, _>>()?));
            } else {
                let operand = Operand::parse(key)?;
                let tests = Test::parse(&operand, value)?;
                clauses.extend(tests.into_iter().map(|test| Clause::Test(operand.clone(), test)));
            }
        }
        let condition = Self(Arc::new(Parsed { clauses, written }));
        if condition.operands().len() > limits::CONDITION_TESTS {
            let most = limits::CONDITION_TESTS;
            return Err(format!("the condition is over the limit of {most} tests.\nGive one path a list of values."));
        }
        Ok(condition)
    }
}

impl From<Condition> for Value {
    fn from(condition: Condition) -> Self {
        condition.0.written.clone()
    }
}

impl PartialEq for Condition {
    fn eq(&self, other: &Self) -> bool {
        self.0.written == other.0.written
    }
}

impl Eq for Condition {}
