//! Flows that something else runs: a team's saga tables, and choreographies.

use model::{
    flow::{Flow, NAME_REMEDY, is_name},
    json::Path,
    watch::{Expected, RowPhase},
};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

use crate::{Address, Config, TableName, place};

/// The keys that mean the same here as in a flow of ours.
const OF_A_FLOW: [&str; 8] =
    ["title", "search", "private", "amount", "links", "related", "escalate_after", "escalation"];

/// The settings of one saga table.
#[derive(Clone, Deserialize)]
pub struct Sagas {
    pub table: TableName,
    pub flow: String,
    /// Each a name, or a name with a `title` and `says`.
    steps: Vec<Value>,
    #[serde(default)]
    pub columns: SagaColumns,
    #[serde(default)]
    pub phases: Phases,
    /// Called after an action, for a runner that does not poll.
    pub wake: Option<Address>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// Each defaults to the column of its own name.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SagaColumns {
    pub id: Option<String>,
    pub step: Option<String>,
    pub phase: Option<String>,
    pub payload: Option<String>,
    pub last_error: Option<String>,
    pub created_at: Option<String>,
}

/// What the table calls each phase. An action writes the first value.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Phases {
    forward: Values,
    compensating: Values,
    stuck: Values,
    stuck_forward: Values,
    done: Values,
    completed: Values,
    compensated: Values,
    resolved: Values,
}

/// What a column may hold, written as one value or as a list.
#[derive(Clone, Default)]
pub struct Values(pub Vec<String>);

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Ok(Self(match Value::deserialize(deserializer)? {
            Value::Array(values) => values.into_iter().map(text).collect(),
            value => vec![text(value)],
        }))
    }
}

impl Default for Phases {
    fn default() -> Self {
        let [forward, compensating, stuck, done] =
            ["forward", "compensating", "stuck", "done"].map(|name| Values(vec![name.to_owned()]));
        let [stuck_forward, completed, compensated, resolved] = Default::default();
        Self { forward, compensating, stuck, stuck_forward, done, completed, compensated, resolved }
    }
}

impl Phases {
    /// Each value with its phase. Those with no default come first, so that `stuck_forward: stuck` means what it says.
    pub fn all(&self) -> impl Iterator<Item = (RowPhase, &str)> {
        let phases = [
            (RowPhase::StuckForward, &self.stuck_forward),
            (RowPhase::Completed, &self.completed),
            (RowPhase::Compensated, &self.compensated),
            (RowPhase::Resolved, &self.resolved),
            (RowPhase::Forward, &self.forward),
            (RowPhase::Compensating, &self.compensating),
            (RowPhase::Stuck, &self.stuck),
            (RowPhase::Done, &self.done),
        ];
        phases.into_iter().flat_map(|(phase, values)| values.0.iter().map(move |value| (phase, value.as_str())))
    }
}

/// The settings of one choreography.
#[derive(Clone, Deserialize)]
pub struct Choreography {
    pub flow: String,
    /// Where in an event's payload the workflow's key is. By default it is the message's own key.
    pub key: Option<Path>,
    steps: Vec<Map<String, Value>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Sagas {
    /// The flow that its workflows are shown under, as it is stored.
    pub fn content(&self) -> Result<String, String> {
        let step = |step: &Value| match step {
            Value::Object(keys) => described(keys, &[], json!("POST row")),
            name => described(&Map::from_iter([("name".to_owned(), name.clone())]), &[], json!("POST row")),
        };
        content(
            &self.flow,
            &self.rest,
            &["table", "columns", "phases", "wake"],
            self.steps.iter().map(step).collect::<Result<_, _>>()?,
        )
    }
}

impl Choreography {
    /// The events that each step is known by.
    pub fn expected(&self) -> Result<Vec<Expected>, String> {
        let read = |keys: &Map<String, Value>| {
            Expected::deserialize(keys).map_err(|error| model::document::reword(&error.to_string()))
        };
        self.steps.iter().map(read).collect()
    }

    /// The flow that its workflows are shown under, as it is stored.
    pub fn content(&self) -> Result<String, String> {
        let step = |keys: &Map<String, Value>| {
            let undo = json!(if keys.contains_key("undone_by") { "POST event" } else { "none" });
            described(keys, &["event", "failed_by", "undone_by", "within"], undo)
        };
        // Lateness is the steps' `within`, unless the whole has a limit too.
        let mut rest = self.rest.clone();
        rest.entry("escalate_after").or_insert(json!("36500d"));
        content(&self.flow, &rest, &["key"], self.steps.iter().map(step).collect::<Result<_, _>>()?)
    }
}

fn check_keys<'a>(keys: &Map<String, Value>, known: impl Iterator<Item = &'a &'a str> + Clone) -> Result<(), String> {
    let Some(unknown) = keys.keys().find(|key| !known.clone().any(|name| name == key)) else { return Ok(()) };
    let known: Vec<String> = known.map(|name| format!("`{name}`")).collect();
    Err(model::document::reword(&format!("unknown field `{unknown}`, expected one of {}", known.join(", "))))
}

/// A step as a flow has it. Its calls are never made; they say only whether it has an undo.
fn described(keys: &Map<String, Value>, others: &[&str], undo: Value) -> Result<Value, String> {
    const OF_A_STEP: [&str; 3] = ["name", "title", "says"];
    check_keys(keys, OF_A_STEP.iter().chain(others))?;
    let kept = keys
        .iter()
        .filter(|(key, _)| OF_A_STEP.contains(&key.as_str()))
        .map(|(key, value)| (key.clone(), value.clone()));
    Ok(Value::Object(kept.chain([("run".to_owned(), json!("POST source")), ("undo".to_owned(), undo)]).collect()))
}

/// The flow, as it is stored.
pub(super) fn content(
    name: &str,
    keys: &Map<String, Value>,
    others: &[&str],
    steps: Vec<Value>,
) -> Result<String, String> {
    if !is_name(name) {
        return Err(format!("{name:?} cannot name a flow.\n{NAME_REMEDY}"));
    }
    check_keys(keys, OF_A_FLOW.iter().chain(others).chain(&["flow", "steps"]))?;
    let flow = Value::Object(
        keys.clone()
            .into_iter()
            .chain([("name".to_owned(), json!(name)), ("steps".to_owned(), json!(steps))])
            .collect(),
    );
    let checked = Flow::check(flow.to_string().as_bytes(), None);
    checked
        .map(|checked| checked.content)
        .map_err(|findings| findings.into_iter().map(|found| found.message).take(1).collect())
}

impl Config {
    /// The source and name of each. A Temporal namespace is looked at as one.
    pub fn watched_flows(&self) -> Vec<(&str, &str)> {
        let tables = self
            .sources
            .iter()
            .flat_map(|(name, source)| source.sagas.iter().map(move |sagas| (name.as_str(), sagas.flow.as_str())));
        let namespaces = self.temporal.iter().map(|(name, source)| (name.as_str(), source.namespace.as_str()));
        tables
            .chain(namespaces)
            .chain(
                self.choreographies.iter().map(|choreography| (model::ids::EVENTS_SOURCE, choreography.flow.as_str())),
            )
            .collect()
    }

    pub(super) fn check_watched(&self) -> Result<(), (Path, String)> {
        let item = |names: &[&str], index: usize| place(names).then(model::json::Segment::Index(index));
        let flows = self.watched_flows();
        let check = |source: &str, flow: &str, content: Result<String, String>| {
            if flows.iter().filter(|known| **known == (source, flow)).count() > 1 {
                return Err(format!("the flow {flow:?} is here twice.\nGive each its own name."));
            }
            self.check_flow_levels(&content?)
        };
        for (name, source) in &self.sources {
            for (index, sagas) in source.sagas.iter().enumerate() {
                check(name, &sagas.flow, sagas.content())
                    .map_err(|message| (item(&["sources", name, "sagas"], index), message))?;
            }
        }
        for (name, source) in &self.temporal {
            for (index, kind) in source.workflows.iter().enumerate() {
                let checked = kind.content(&kind.steps()).and_then(|content| self.check_flow_levels(&content));
                checked.map_err(|message| (item(&["sources", name, "workflows"], index), message))?;
            }
        }
        for (index, choreography) in self.choreographies.iter().enumerate() {
            let checked = check(model::ids::EVENTS_SOURCE, &choreography.flow, choreography.content())
                .and_then(|()| self.check_events(&choreography.expected()?));
            checked.map_err(|message| (item(&["choreographies"], index), message))?;
        }
        Ok(())
    }

    fn check_flow_levels(&self, content: &str) -> Result<(), String> {
        let levels = Flow::from_content(content).map_err(|error| error.to_string())?.escalation;
        levels.iter().try_for_each(|levels| self.check_levels(levels)).map_err(|(_, message)| message)
    }

    fn check_events(&self, steps: &[Expected]) -> Result<(), String> {
        let has_outbox = |event: &&String| {
            event
                .split_once('/')
                .and_then(|(source, _)| self.sources.get(source))
                .is_some_and(|source| source.outbox.is_some())
        };
        match steps.iter().flat_map(Expected::names).find(|event| !has_outbox(event)) {
            Some(event) => Err(format!(
                "{event:?} is not an event of a source with an outbox.\nWrite SOURCE/TOPIC, such as orders/order.created."
            )),
            None => Ok(()),
        }
    }
}
