//! A namespace on Temporal: a team's workflows that we watch, and a place to run our flows.

use std::{num::NonZeroU16, path::PathBuf};

use model::{
    flow::is_name,
    limits,
    watch::{Mapped, OWN_CODE},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::watched;
use crate::Address;

/// The settings of one source on Temporal.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Temporal {
    pub temporal: Address,
    #[serde(default = "usual_namespace")]
    pub namespace: String,
    pub api_key: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    #[serde(default)]
    pub writable: bool,
    /// The most requests a second that watching makes.
    #[serde(default = "usual_pace")]
    pub per_second: NonZeroU16,
    /// A visibility query that narrows what is watched.
    pub query: Option<String>,
    /// Where `sagadesk worker` takes the flows that name this source as their engine.
    #[serde(default = "usual_task_queue")]
    pub task_queue: String,
    #[serde(default)]
    pub workflows: Vec<WorkflowType>,
}

fn usual_namespace() -> String {
    "default".to_owned()
}

fn usual_pace() -> NonZeroU16 {
    const { NonZeroU16::new(100).unwrap() }
}

fn usual_task_queue() -> String {
    "sagadesk".to_owned()
}

/// How a team's workflows of one type are shown.
#[derive(Clone, Default, Deserialize)]
pub struct WorkflowType {
    #[serde(rename = "type")]
    pub kind: String,
    flow: Option<String>,
    pub fix_signal: Option<String>,
    #[serde(default)]
    steps: Vec<ActivityType>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct ActivityType {
    activity: String,
    undo: Option<String>,
    title: Option<Value>,
    says: Option<Value>,
}

impl Temporal {
    /// One that is not configured is watched under its own names.
    pub fn workflow_type(&self, kind: &str) -> WorkflowType {
        let configured = self.workflows.iter().find(|known| known.kind == kind).cloned();
        configured.unwrap_or_else(|| WorkflowType { kind: kind.to_owned(), ..WorkflowType::default() })
    }

    /// An error names the key under the source, the cause and the remedy.
    pub fn check(&self) -> Result<(), (&'static str, &'static str)> {
        let has_secrets = self.api_key.is_some() || self.ca_file.is_some() || self.cert_file.is_some();
        if has_secrets && self.temporal.0.scheme() != "https" {
            return Err((
                "temporal",
                "a key or certificate is set, but this address has no TLS.\nWrite https://HOST:7233.",
            ));
        }
        if self.cert_file.is_some() != self.key_file.is_some() {
            return Err(("cert_file", "`cert_file` and `key_file` go together.\nSet both."));
        }
        Ok(())
    }
}

impl WorkflowType {
    /// The name of the flow that they are shown under.
    pub fn flow(&self) -> String {
        self.flow.clone().unwrap_or_else(|| as_name(&self.kind))
    }

    /// The activities that the configuration names as steps.
    pub fn steps(&self) -> Vec<Mapped> {
        self.steps.iter().map(|step| Mapped { activity: step.activity.clone(), undo: step.undo.clone() }).collect()
    }

    /// The flow with these steps, which begin with the configured ones.
    pub fn content(&self, steps: &[Mapped]) -> Result<String, String> {
        let knows_undos = steps.iter().any(|step| step.undo.is_some());
        let own_code = [Mapped { activity: OWN_CODE.to_owned(), undo: None }];
        let step = |(index, Mapped { activity, undo }): (usize, &Mapped)| {
            let configured = self.steps.get(index);
            let usual_title = match activity.as_str() {
                OWN_CODE => json!({ "en": "The workflow's own code", "ko": "워크플로 자체 코드" }),
                _ => json!(activity),
            };
            json!({
                "name": as_name(activity),
                "title": configured.and_then(|step| step.title.clone()).unwrap_or(usual_title),
                "says": configured.and_then(|step| step.says.clone()).unwrap_or(json!({})),
                "run": "POST source",
                "undo": if undo.is_some() || !knows_undos { "POST source" } else { "none" },
            })
        };
        let steps = if steps.is_empty() { &own_code } else { steps };
        watched::content(
            &self.flow(),
            &self.rest,
            &["type", "fix_signal"],
            steps.iter().enumerate().map(step).collect(),
        )
    }
}

/// Temporal's names may hold anything. One that cannot be ours is respelt, and marked so that it stays apart from others.
fn as_name(theirs: &str) -> String {
    if is_name(theirs) {
        return theirs.to_owned();
    }
    let words: Vec<&str> = theirs.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mark = uuid::Uuid::new_v5(&uuid::Uuid::nil(), theirs.as_bytes()).as_fields().0;
    let stem: String = words.join("-").chars().take(limits::NAME_CHARS - 9).collect();
    format!("{stem}-{mark:08x}").trim_start_matches('-').to_owned()
}
