//! Making up a reply that a rule would fit.

use model::{
    flow::{Clause, Condition, Operand, ReplyRule, Test},
    json::Json,
    machine::Reply,
};

/// A reply for which the rule's condition is likely to hold, with this status and body where it does not care.
pub(super) fn reply_for(rule: &ReplyRule, status: u16, mut body: Json) -> Reply {
    let mut reply = Reply { status, is_final: true, ..Reply::default() };
    for (operand, value) in rule.condition.iter().flat_map(values_for) {
        match operand {
            Operand::Status => reply.status = value.as_str().parse().unwrap_or(status),
            Operand::Header(name) => reply.headers.push((name.clone(), value.scalar_text().unwrap_or_default())),
            Operand::Value(path) => body = body.with(path.segments(), value),
        }
    }
    Reply { body: body.as_str().into(), ..reply }
}

fn values_for(condition: &Condition) -> Vec<(&Operand, Json)> {
    let beside = |bound: &Json, step: f64| Some(Json::of(&((bound.scalar_text()?.parse::<f64>().ok()? + step) as i64)));
    let mut values = Vec::new();
    for clause in condition.clauses() {
        match clause {
            Clause::Any(choices) => values.extend(choices.iter().take(1).flat_map(values_for)),
            Clause::Test(operand, test) => {
                let value = match test {
                    Test::OneOf(all) => all.first().cloned(),
                    Test::Above(bound) => beside(bound, 1.0),
                    Test::Below(bound) => beside(bound, -1.0),
                    Test::Present(true) => Some(Json::of(&"rehearsal")),
                    Test::Present(false) | Test::NoneOf(_) => None,
                };
                values.extend(value.map(|value| (operand, value)));
            }
        }
    }
    values
}
