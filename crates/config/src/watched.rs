//! Flows that something else runs: a team's saga tables, and choreographies.

use model::{
    flow::{Flow, NAME_REMEDY, is_name},
    json::Path,
    watch::Expected,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Config, place};

/// The keys that mean the same here as in a flow of ours.
const OF_A_FLOW: [&str; 8] =
    ["title", "search", "private", "amount", "links", "related", "escalate_after", "escalation"];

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

/// Refuses a key that is neither one of a flow's nor among `others`.
pub(crate) fn check_keys(keys: &Map<String, Value>, others: &[&str]) -> Result<(), String> {
    check_among(keys, OF_A_FLOW.iter().chain(others))
}

fn check_among<'a>(keys: &Map<String, Value>, known: impl Iterator<Item = &'a &'a str> + Clone) -> Result<(), String> {
    let Some(unknown) = keys.keys().find(|key| !known.clone().any(|name| name == key)) else { return Ok(()) };
    let known: Vec<String> = known.map(|name| format!("`{name}`")).collect();
    Err(model::document::reword(&format!("unknown field `{unknown}`, expected one of {}", known.join(", "))))
}

/// A step as a flow has it. Its calls are never made; they say only whether it has an undo.
pub(crate) fn described(keys: &Map<String, Value>, others: &[&str], undo: Value) -> Result<Value, String> {
    const OF_A_STEP: [&str; 3] = ["name", "title", "says"];
    check_among(keys, OF_A_STEP.iter().chain(others))?;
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
    check_keys(keys, &[others, &["flow", "steps"]].concat())?;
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

    /// Whether operators may act on the workflows of this flow of a source.
    pub fn takes_actions(&self, source: &str, flow: &str) -> bool {
        let tables = self.sources.get(source).map_or(&[][..], |source| &source.sagas);
        let named = tables.iter().find(|table| table.flows().any(|known| known.name == flow));
        let typed = || tables.iter().filter(|table| table.columns.kind.is_some()).min_by_key(|it| it.layout.is_some());
        self.is_writable(source) && named.or_else(typed).is_none_or(|table| table.layout.is_none())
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
                let check_flows = |()| sagas.flows().try_for_each(|flow| check(name, &flow.name, flow.content(&[])));
                sagas
                    .check()
                    .and_then(check_flows)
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
