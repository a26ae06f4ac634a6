//! Conditions on the columns of a team's table, such as `{ end_state: true, failed: { not: true } }`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

/// A test for each of some columns. A row must pass all of them, so an empty filter passes every row.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Filter(pub BTreeMap<String, Test>);

/// The values that a column may have, or may not.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Test {
    /// None stands for null.
    pub values: Vec<Option<String>>,
    pub is_negated: bool,
}

impl TryFrom<Value> for Test {
    type Error = &'static str;

    fn try_from(written: Value) -> Result<Self, Self::Error> {
        const WRONG: &str =
            "this is no test of a column.\nWrite a value, a list of values, null, or { not: … } with one of those.";
        let (written, is_negated) = match written {
            Value::Object(mut keys) if keys.len() == 1 => (keys.remove("not").ok_or(WRONG)?, true),
            written => (written, false),
        };
        let value = |value: Value| match value {
            Value::Null => Ok(None),
            Value::Array(_) | Value::Object(_) => Err(WRONG),
            value => Ok(Some(text(value))),
        };
        Ok(Self { values: items(written).into_iter().map(value).collect::<Result<_, _>>()?, is_negated })
    }
}

/// What a column may hold, written as one value or as a list.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "Value")]
pub struct Values(pub Vec<String>);

impl From<Value> for Values {
    fn from(written: Value) -> Self {
        Self(items(written).into_iter().map(text).collect())
    }
}

/// The ways in which a row can say one thing: by a value of the column that is meant for it, or by passing a filter.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Signs {
    pub values: Vec<String>,
    pub filters: Vec<Filter>,
}

impl TryFrom<Value> for Signs {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let (filters, values): (Vec<_>, Vec<_>) = items(written).into_iter().partition(Value::is_object);
        let filters = filters.into_iter().map(|filter| Filter::deserialize(filter).map_err(|error| error.to_string()));
        Ok(Self { values: values.into_iter().map(text).collect(), filters: filters.collect::<Result<_, _>>()? })
    }
}

fn items(written: Value) -> Vec<Value> {
    match written {
        Value::Array(items) => items,
        one => vec![one],
    }
}

fn text(value: Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
