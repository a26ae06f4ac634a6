//! What the payload decides about a step: whether it runs, and whether actions on it need a second person.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Condition, Truth};
use crate::{
    json::{Path, Values},
    text::text_or_map,
};

/// What lets a step run.
#[derive(Debug)]
pub enum When {
    /// The value at this path is true.
    Flag(Path),
    Holds(Condition),
}

impl When {
    /// Whether the step runs with this payload.
    pub fn holds_for(&self, payload: &impl Values) -> Truth {
        match self {
            Self::Flag(path) => payload.at(path).and_then(|it| it.as_str().parse().ok()).ok_or_else(|| path.clone()),
            Self::Holds(condition) => condition.holds_for(payload),
        }
    }

    /// The payload values that it depends on.
    pub fn reads(&self) -> Vec<&Path> {
        match self {
            Self::Flag(path) => vec![path],
            Self::Holds(condition) => condition.reads(),
        }
    }

    /// Its condition, unless it is a path.
    pub fn condition(&self) -> Option<&Condition> {
        if let Self::Holds(condition) = self { Some(condition) } else { None }
    }
}

impl<'de> Deserialize<'de> for When {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let expecting = "a condition such as { $.method: card }, or the path of a value that is true or false";
        text_or_map(deserializer, expecting, |text| text.parse().map(Self::Flag), Self::Holds)
    }
}

/// When a person's actions on a step need a second person.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum NeedsApproval {
    #[default]
    Never,
    Always,
    If(Condition),
}

impl NeedsApproval {
    /// Its condition, if it has one.
    pub fn condition(&self) -> Option<&Condition> {
        if let Self::If(condition) = self { Some(condition) } else { None }
    }
}

impl TryFrom<Value> for NeedsApproval {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        match written {
            Value::Bool(true) => Ok(Self::Always),
            Value::Bool(false) => Ok(Self::Never),
            Value::Object(_) => written.try_into().map(Self::If),
            _ => {
                Err("this does not fit here.\nWrite true or false, or a condition such as { $.total: { above: 100 } }."
                    .into())
            }
        }
    }
}
