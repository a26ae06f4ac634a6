//! Valid flows with every kind of step.

use rand::{RngExt, rngs::SmallRng, seq::IndexedRandom};
use sagadesk_model::flow::Flow;
use serde_json::{Value, json};

pub fn random(random: &mut SmallRng) -> Flow {
    let kinds = ["saga", "saga", "hold", "emit", "two-phase", "needless", "wait", "message"];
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
    let (confirm, mut undo) = (later_call("confirm"), later_call("undo"));
    if random.random_bool(0.3) || kind == "message" {
        may_be_pending(random, &mut run, name, if saves && kind != "message" { "id" } else { "order" });
    }
    if undo.is_object() && random.random_bool(0.3) {
        may_be_pending(random, &mut undo, &format!("{name}.undone"), "order");
    }
    let mut step = match kind {
        "saga" => json!({ "run": run, "undo": undo }),
        "hold" => json!({ "try": run, "confirm": confirm, "cancel": undo }),
        "emit" => json!({ "try": run, "confirm": { "emit": name }, "cancel": undo }),
        "two-phase" => json!({ "prepare": run, "commit": confirm, "rollback": undo }),
        "message" => {
            run.as_object_mut().unwrap().remove("call");
            run["emit"] = "run".into();
            json!({ "run": run, "undo": { "emit": "undo" } })
        }
        "needless" => json!({ "run": run, "undo": "none" }),
        "final" => json!({ "run": run }),
        _ if saves => json!({ "wait": { "for": name, "within": "30s", "save": { "id": "$.id" } } }),
        _ => json!({ "wait": { "for": name, "within": "30s" } }),
    };
    step["says"] = super::answer::says(name);
    step["approval"] = (kind != "wait" && random.random_bool(0.15)).into();
    if kind != "wait" && random.random_bool(0.05) {
        step["approval"] = json!({ "$.total": { "below": 1000 } });
    }
    step["optional"] = random.random_bool(0.15).into();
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
    // The totals that people type make it false.
    if random.random_bool(0.1) {
        step["when"] = json!({ "$.total": { "above": 1000 } });
    }
    step
}

fn may_be_pending(random: &mut SmallRng, call: &mut Value, signal: &str, polled_by: &str) {
    let rule = |(state, then)| json!({ "if": { "$.state": state }, "then": then });
    call["replies"] = [("DONE", "done"), ("FAILED", "refused"), ("PENDING", "pending")].map(rule).into();
    call["pending"] = json!({ "within": "30s" });
    let ways = random.random_range(0..3);
    if ways != 0 {
        call["pending"]["signal"] = signal.into();
    }
    if ways != 1 {
        call["pending"]["poll"] = format!("GET s/poll/{{{polled_by}}}").into();
    }
}
