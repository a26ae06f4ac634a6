//! Valid flows with every kind of step.

use rand::{RngExt, rngs::SmallRng, seq::IndexedRandom};
use sagadesk_model::flow::Flow;
use serde_json::{Value, json};

pub fn random(random: &mut SmallRng) -> Flow {
    let kinds = ["saga", "saga", "hold", "emit", "two-phase", "needless", "wait"];
    let mut steps: Vec<&str> = (0..random.random_range(1..5)).map(|_| *kinds.choose(random).unwrap()).collect();
    steps.extend((0..random.random_range(0..3)).map(|_| *["final", "final", "wait"].choose(random).unwrap()));
    let steps: Vec<Value> =
        steps.into_iter().enumerate().map(|(place, kind)| step(random, &format!("s{place}"), kind)).collect();
    Flow::from_content(&json!({ "name": "random", "steps": steps }).to_string()).unwrap()
}

/// A call's path begins with its operation. Every step that saves calls its value `id`, so that one can be taken for
/// another's.
fn step(random: &mut SmallRng, name: &str, kind: &str) -> Value {
    let saves = random.random_bool(0.6);
    let mut run = json!({ "call": *["POST s/run", "POST s/run/{order}"].choose(random).unwrap() });
    if saves {
        run["save"] = json!({ "id": "$.id" });
    }
    if random.random_bool(0.5) {
        run["body"] = json!({ "total": "$.total" });
    }
    // Now and then the value is one that nothing saves, as in a flow that was written for merged replies.
    let value = if random.random_bool(0.03) {
        "receipt"
    } else if saves {
        "id"
    } else {
        "order"
    };
    let mut later_call = |op: &str| match random.random_range(0..3) {
        0 => json!(format!("POST s/{op}")),
        1 => json!(format!("POST s/{op}/{{{value}}}")),
        _ => json!({ "call": format!("POST s/{op}"), "body": { value: format!("$.{value}") } }),
    };
    let (confirm, undo) = (later_call("confirm"), later_call("undo"));
    let mut step = match kind {
        "saga" => json!({ "run": run, "undo": undo }),
        "hold" => json!({ "try": run, "confirm": confirm, "cancel": undo }),
        "emit" => json!({ "try": run, "confirm": { "emit": name }, "cancel": undo }),
        "two-phase" => json!({ "prepare": run, "commit": confirm, "rollback": undo }),
        "needless" => json!({ "run": run, "undo": "none" }),
        "final" => json!({ "run": run }),
        _ if saves => json!({ "wait": { "for": name, "within": "30s", "save": { "id": "$.id" } } }),
        _ => json!({ "wait": { "for": name, "within": "30s" } }),
    };
    step["says"] = super::answer::says(name);
    step["approval"] = (kind != "wait" && random.random_bool(0.15)).into();
    let is_held = matches!(kind, "hold" | "emit" | "two-phase");
    let settings = [
        ("name", name, 1.0),
        ("hold_for", *["25s", "5m"].choose(random).unwrap(), if is_held { 0.7 } else { 0.0 }),
        ("check", "POST s/check", if kind == "wait" { 0.0 } else { 0.2 }),
        ("when", *["$.yes", "$.no", "$.no", "$.unclear"].choose(random).unwrap(), 0.2),
        ("on_refusal", "fix", 0.4),
        ("on_deadline", "undo", 0.5),
        ("fix_within", "3s", 0.5),
        ("undo_within", "3s", 0.3),
    ];
    for (key, value, chance) in settings {
        if random.random_bool(chance) {
            step[key] = value.into();
        }
    }
    step
}
