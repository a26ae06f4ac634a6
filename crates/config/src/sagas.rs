//! A team's saga table: which of its columns say what, and the flows that its rows are shown under.

use std::collections::BTreeMap;

use model::{
    json::Path,
    watch::{NamedStep, RowPhase, ShownStep, StepIs, StepRule, name_for},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    Address, Filter, Signs, TableName,
    filter::Values,
    watched::{check_keys, content, described},
};

const OWN_KEYS: [&str; 12] = [
    "table",
    "layout",
    "where",
    "columns",
    "phases",
    "step_is",
    "first_step",
    "step_field",
    "step_table",
    "types",
    "deleted_when_ended",
    "wake",
];

/// The settings of one saga table.
#[derive(Clone, Deserialize)]
pub struct Sagas {
    pub table: TableName,
    /// The flow of its rows, unless a type column gives them another.
    pub flow: String,
    /// The library whose table it is. Such a table is only watched.
    pub layout: Option<String>,
    /// The rows that are watched.
    #[serde(default, rename = "where")]
    pub filter: Filter,
    /// Each a name, or a name with further keys.
    #[serde(default)]
    steps: Vec<Value>,
    #[serde(default)]
    pub columns: SagaColumns,
    #[serde(default)]
    pub phases: Phases,
    pub step_is: Option<StepIs>,
    first_step: Option<u8>,
    /// Where the step is in its column, if that holds JSON.
    pub step_field: Option<Path>,
    pub step_table: Option<StepTable>,
    /// Settings for the rows with one value in the type column.
    #[serde(default)]
    types: BTreeMap<String, SagaType>,
    /// Its runner deletes a row when its saga ends.
    #[serde(default)]
    pub deleted_when_ended: bool,
    /// Called after an action, for a runner that does not poll.
    pub wake: Option<Address>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// Each defaults to the column of its own name, but for `key` and `type`.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SagaColumns {
    pub id: Option<String>,
    /// What people know the saga by, such as an order's number.
    pub key: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub step: Option<String>,
    pub phase: Option<String>,
    pub payload: Option<String>,
    pub last_error: Option<String>,
    pub created_at: Option<String>,
}

#[derive(Clone, Deserialize)]
struct SagaType {
    flow: Option<String>,
    steps: Option<Vec<Value>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// A table with a row for each step of a saga, or for each try of one. Each filter picks the rows that say so.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepTable {
    pub table: TableName,
    pub columns: StepColumns,
    #[serde(default, rename = "where")]
    pub filter: Filter,
    /// The row is about a step's undo.
    pub undo: Option<Filter>,
    pub done: Filter,
    pub failed: Option<Filter>,
    /// The step was done, and has been undone.
    pub undone: Option<Filter>,
    /// The step has not begun.
    pub ahead: Option<Filter>,
}

/// The columns of a table of steps.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepColumns {
    /// Holds the id of the saga.
    pub saga: String,
    pub name: String,
    /// Grows from each row of a saga to the next.
    pub order: String,
    pub error: Option<String>,
    /// In the row of an undo that has a name of its own: the `id` of the row that it undoes.
    pub undoes: Option<String>,
    pub id: Option<String>,
}

/// How the table says each phase. An action writes the first way.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Phases {
    forward: Signs,
    compensating: Signs,
    stuck: Signs,
    stuck_forward: Signs,
    failed: Signs,
    done: Signs,
    completed: Signs,
    compensated: Signs,
    resolved: Signs,
    ended: Signs,
    unknown: Signs,
}

impl Default for Phases {
    fn default() -> Self {
        let [forward, compensating, stuck, done] = ["forward", "compensating", "stuck", "done"]
            .map(|name| Signs { values: vec![name.to_owned()], filters: Vec::new() });
        let [stuck_forward, failed, completed, compensated, resolved, ended, unknown] = Default::default();
        Self {
            forward,
            compensating,
            stuck,
            stuck_forward,
            failed,
            done,
            completed,
            compensated,
            resolved,
            ended,
            unknown,
        }
    }
}

impl Phases {
    /// Each value of the phase column with its phase. Those with no default come first, so that `stuck_forward: stuck`
    /// means what it says.
    pub fn values(&self) -> impl Iterator<Item = (RowPhase, &String)> {
        use RowPhase::*;
        let order = [
            StuckForward,
            Failed,
            Completed,
            Compensated,
            Resolved,
            Ended,
            Unknown,
            Forward,
            Compensating,
            Stuck,
            Done,
        ];
        order.into_iter().flat_map(|phase| self.of(phase).values.iter().map(move |value| (phase, value)))
    }

    /// Each filter with its phase. Where two pass a row, trouble comes before an ending, and that before going on.
    pub fn filters(&self) -> impl Iterator<Item = (RowPhase, &Filter)> {
        use RowPhase::*;
        let order = [
            Stuck,
            StuckForward,
            Failed,
            Compensated,
            Completed,
            Resolved,
            Ended,
            Done,
            Compensating,
            Forward,
            Unknown,
        ];
        order.into_iter().flat_map(|phase| self.of(phase).filters.iter().map(move |filter| (phase, filter)))
    }

    /// The ways in which a row says this phase.
    pub fn of(&self, phase: RowPhase) -> &Signs {
        match phase {
            RowPhase::Forward => &self.forward,
            RowPhase::Compensating => &self.compensating,
            RowPhase::Stuck => &self.stuck,
            RowPhase::StuckForward => &self.stuck_forward,
            RowPhase::Failed => &self.failed,
            RowPhase::Done => &self.done,
            RowPhase::Completed => &self.completed,
            RowPhase::Compensated => &self.compensated,
            RowPhase::Resolved => &self.resolved,
            RowPhase::Ended => &self.ended,
            RowPhase::Unknown => &self.unknown,
        }
    }
}

/// The flow that the rows of one type are shown under.
pub struct SagaFlow<'a> {
    pub name: String,
    table: &'a Sagas,
    of_type: Option<&'a SagaType>,
    named: Vec<NamedStep>,
}

impl Sagas {
    /// The flow of the rows that have this in their type column.
    pub fn flow_of(&self, kind: Option<&str>) -> SagaFlow<'_> {
        let of_type = kind.and_then(|kind| self.types.get(kind));
        let by_kind = || kind.filter(|kind| !kind.trim().is_empty()).map(name_for);
        let name = of_type.and_then(|it| it.flow.clone()).or_else(by_kind).unwrap_or_else(|| self.flow.clone());
        let mut flow = SagaFlow { name, table: self, of_type, named: Vec::new() };
        flow.named = flow.steps().iter().map(named_step).collect();
        flow
    }

    /// The flows that its settings name.
    pub fn flows(&self) -> impl Iterator<Item = SagaFlow<'_>> {
        [None].into_iter().chain(self.types.keys().map(|kind| Some(kind.as_str()))).map(|kind| self.flow_of(kind))
    }

    /// Whether any of its flows lists steps.
    pub fn lists_steps(&self) -> bool {
        self.flows().any(|flow| !flow.named.is_empty())
    }

    /// An error has the cause and the remedy.
    pub(crate) fn check(&self) -> Result<(), String> {
        if !self.types.is_empty() && self.columns.kind.is_none() {
            return Err("`types` needs the column that holds them.\nAdd such as `columns: { type: saga_type }`.".into());
        }
        if self.first_step.is_some_and(|first| first > 1) {
            return Err("`first_step` is the number of the first step.\nWrite 0 or 1.".into());
        }
        if self.step_table.as_ref().is_some_and(|it| it.columns.undoes.is_some() && it.columns.id.is_none()) {
            return Err("`undoes` holds the id of another row.\nName that column too, as `id`.".into());
        }
        self.types.values().try_for_each(|it| check_keys(&it.rest, &["flow", "steps"]))
    }
}

impl SagaFlow<'_> {
    fn steps(&self) -> &[Value] {
        self.of_type.and_then(|it| it.steps.as_deref()).unwrap_or(&self.table.steps)
    }

    /// How its rows are placed among its steps.
    pub fn rule(&self) -> StepRule<'_> {
        let column = self.table.step_field.as_ref().and_then(Path::root).or(self.table.columns.step.as_deref());
        let column = column.unwrap_or("step");
        let first_step = self.table.first_step.unwrap_or(1).into();
        StepRule {
            steps: &self.named,
            step_is: self.table.step_is,
            first_step,
            column,
            is_in_json: self.table.step_field.is_some(),
        }
    }

    /// The flow as it is stored, with the steps that a row brings after its own.
    pub fn content(&self, extra: &[ShownStep]) -> Result<String, String> {
        let listed =
            self.steps().iter().map(|step| step.as_object().cloned().unwrap_or_else(|| keys(json!({ "name": step }))));
        let alone = [ShownStep::unknown()];
        let extra = if self.named.is_empty() && extra.is_empty() { &alone } else { extra };
        let brought = extra.iter().map(|ShownStep { name, title }| {
            let title = title
                .as_ref()
                .map_or_else(|| json!({ "en": "unknown step", "ko": "알 수 없음" }), |title| json!(title));
            keys(json!({ "name": name, "title": title }))
        });
        let steps = listed.chain(brought).map(|step| described(&step, &["at", "undoing_at"], json!("POST row")));
        let mut rest = self.table.rest.clone();
        for (key, value) in self.of_type.iter().flat_map(|it| &it.rest) {
            match (rest.get_mut(key), value) {
                // What is private in the table is private in each of its types.
                (Some(Value::Array(all)), Value::Array(own)) if key == "private" => all.extend(own.iter().cloned()),
                _ => drop(rest.insert(key.clone(), value.clone())),
            }
        }
        content(&self.name, &rest, &OWN_KEYS, steps.collect::<Result<_, _>>()?)
    }
}

fn keys(object: Value) -> Map<String, Value> {
    object.as_object().cloned().unwrap_or_default()
}

fn named_step(step: &Value) -> NamedStep {
    let values = |written: &Value| Values::from(written.clone()).0;
    let name = step.get("name").unwrap_or(step);
    NamedStep {
        name: values(name).concat(),
        at: values(step.get("at").unwrap_or(name)),
        undoing_at: step.get("undoing_at").map(values).unwrap_or_default(),
    }
}
