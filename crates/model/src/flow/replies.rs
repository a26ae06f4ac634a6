//! The rules that say what a reply means.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::{Condition, Op, Operand};
use crate::document::one_or_more;

/// What a reply says about its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = ReplyOutcome)]
pub enum Outcome {
    /// It had its effect.
    Done,
    /// The service itself said no.
    Refused,
    /// It had no effect, and may work later.
    Retry,
    /// It may have had its effect.
    Unknown,
    /// It was taken, and the answer comes later.
    Pending,
    /// A person must look.
    Stuck,
}

/// One item of `replies`. Temporal stores it in histories: add fields with defaults, and rename nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplyRule {
    /// Without one, the rule fits every reply.
    #[serde(rename = "if", default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<Condition>,
    pub then: Outcome,
    /// The kinds of call that it is for, or all of them if it names none.
    #[serde(rename = "for", default, deserialize_with = "one_or_more", skip_serializing_if = "Vec::is_empty")]
    pub ops: Vec<Op>,
}

/// The rules of each service that has any, by its name.
pub type ServiceRules = BTreeMap<String, Vec<ReplyRule>>;

/// For where no service has rules.
pub const NO_SERVICE_RULES: &ServiceRules = &BTreeMap::new();

impl ReplyRule {
    /// Whether it judges this kind of call.
    pub fn is_for(&self, op: Op) -> bool {
        self.ops.is_empty() || self.ops.contains(&op)
    }

    /// The names of the headers that it looks at.
    pub fn headers(&self) -> impl Iterator<Item = &str> {
        self.operands().filter_map(|operand| if let Operand::Header(name) = operand { Some(&**name) } else { None })
    }

    /// Whether it looks at the reply's body.
    pub fn reads_body(&self) -> bool {
        self.operands().any(|operand| operand.path().is_some())
    }

    fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.condition.iter().flat_map(Condition::operands)
    }
}

/// The rule that decided what a reply meant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Ruling {
    /// The service whose rule it is. Null for one of the call's own.
    pub service: Option<String>,
    /// Its place in its list, from 1.
    pub number: usize,
    #[serde(rename = "if")]
    pub condition: Option<Condition>,
    pub then: Outcome,
}
