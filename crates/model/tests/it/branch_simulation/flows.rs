//! Valid flows with branches within branches. A call's path is its operation, and then what its step may do.

use rand::{RngExt, rngs::SmallRng, seq::IndexedRandom};
use sagadesk_model::{
    flow::{Flow, Library},
    json::Json,
};
use serde_json::{Value, json};

pub const PAYLOAD: &str = r#"{"none": [], "one": [1], "three": [1, 2, 3], "yes": true, "no": false}"#;

struct Writer<'a> {
    random: &'a mut SmallRng,
    steps: usize,
    library: Library,
}

pub fn random(random: &mut SmallRng) -> Flow {
    loop {
        let mut writer = Writer { random, steps: 0, library: Library::new() };
        let mut steps = writer.steps(0, false);
        if writer.random.random_bool(0.3) {
            steps.push(writer.step(1, true));
        }
        let file = json!({ "name": "random", "steps": steps }).to_string();
        let checked = Flow::check(file.as_bytes(), None).ok();
        let flow = checked.and_then(|checked| Flow::link(&checked.content, &writer.library).ok());
        if let Some(flow) = flow.filter(Flow::has_forks) {
            return Flow::from_content(&flow.content).unwrap();
        }
    }
}

impl Writer<'_> {
    fn steps(&mut self, level: usize, is_final: bool) -> Vec<Value> {
        (0..self.random.random_range(1..3)).map(|_| self.step(level, is_final)).collect()
    }

    /// With `is_final`, the steps that make calls have no undo.
    fn step(&mut self, level: usize, is_final: bool) -> Value {
        self.steps += 1;
        let name = format!("s{}", self.steps);
        let is_fork = self.random.random_bool([0.7, 0.3, 0.15, 0.0][level]);
        let mut step = if is_fork { self.fork(&name, level + 1, is_final) } else { self.leaf(&name, is_final) };
        step["name"] = json!(name);
        if self.random.random_bool(if is_final { 0.4 } else { 0.15 }) {
            step["optional"] = json!(true);
        }
        if self.random.random_bool(0.1) {
            step["when"] = json!(*["$.yes", "$.no"].choose(self.random).unwrap());
        }
        step
    }

    fn fork(&mut self, name: &str, level: usize, is_final: bool) -> Value {
        let steps = self.steps(level, is_final);
        match self.random.random_range(0..5) {
            0 | 1 => json!({
                "for_each": *["$.none", "$.one", "$.three", "$.three"].choose(self.random).unwrap(),
                "at_once": self.random.random_range(1..4), "steps": steps, "collect": { name: "$.item" },
            }),
            2 | 3 => json!({ "parallel": [{ "name": "group", "steps": steps }, self.step(level, is_final)] }),
            _ => {
                self.library.insert(name.to_owned(), (1, Json::of(&json!({ "name": name, "steps": steps }))));
                json!({ "flow": name })
            }
        }
    }

    fn leaf(&mut self, name: &str, is_final: bool) -> Value {
        let call = |kind: &str| json!({ "call": format!("POST s/{kind}"), "body": {}, "save": { name: "$.id" } });
        let mut step = match self.random.random_range(0..6) {
            _ if is_final => json!({ "run": call("final") }),
            0 => json!({ "try": call("try"), "confirm": "POST s/confirm", "cancel": "POST s/undo", "hold_for": "10m" }),
            1 => json!({ "prepare": call("try"), "commit": "POST s/confirm", "rollback": "POST s/undo" }),
            _ => json!({ "run": call("run"), "undo": "POST s/undo" }),
        };
        if self.random.random_bool(if is_final { 0.6 } else { 0.3 }) {
            step["on_refusal"] = json!("fix");
        }
        if self.random.random_bool(0.2) {
            step["on_deadline"] = json!("undo");
        }
        step["fix_within"] = json!("100s");
        step
    }
}
