//! Flows and their versions.

mod fields;
mod load;
mod show;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use model::{
    access::{Caller, Right},
    document::nearest,
    flow::{Checked, Flow, is_name},
    limits,
    problem::{Problem, ProblemKind},
    search::Fields,
};
use parking_lot::RwLock;

pub use self::load::load_flow;
use self::load::{Load, make_current};
use crate::{Engine, Result};

/// How long a node may go on starting workflows on a version after another node has loaded a newer one.
const CURRENT_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Flows {
    /// A version never changes.
    versions: RwLock<HashMap<(String, i32), Arc<Flow>>>,
    current: RwLock<HashMap<String, (i32, Instant)>>,
    fields: RwLock<HashMap<String, (Arc<Fields>, Instant)>>,
}

#[derive(Debug)]
pub struct FlowVersion {
    pub name: String,
    pub version: i32,
    pub warnings: Vec<String>,
}

impl Engine {
    /// Makes the flow in `file` the current version of `name`.
    pub async fn put_flow(&self, caller: &Caller, name: &str, file: &[u8]) -> Result<FlowVersion> {
        caller.require(Right::Administer)?;
        if file.len() > limits::DOCUMENT_BYTES {
            return Err(Problem::too_large("The flow", "256 KiB").into());
        }
        let invalid = |detail: String| Problem::new(ProblemKind::InvalidFlow, detail);
        let lines = |findings: &[model::document::Finding]| -> Vec<String> {
            findings.iter().map(|finding| format!("line {}: {}", finding.line, finding.message)).collect()
        };
        let checked = self.config.check_flow(file).map_err(|found| invalid(lines(&found).join("\n")))?;
        if checked.flow.name != name {
            let detail =
                format!("The flow is named {:?}, but the path says {name:?}. Make them agree.", checked.flow.name);
            return Err(invalid(detail).into());
        }
        let version = make_current(&self.pool, caller, &checked).await?;
        self.note_current(name, version);
        Ok(FlowVersion { name: name.to_owned(), version, warnings: lines(&checked.warnings) })
    }

    /// A flow's last file becomes current only if it is new. A node that restarts with the folder of an earlier
    /// deploy must not take every node back to it.
    pub(crate) async fn load_configured_flows(&self) -> Result<()> {
        let mut contents: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for Checked { flow, content, .. } in &self.config.flow_files {
            contents.entry(&flow.name).or_default().push(content);
        }
        for (flow, contents) in contents {
            let mut load = Load::begin(&self.pool, flow).await?;
            let (mut version, mut is_new) = (0, false);
            for content in contents {
                (version, is_new) = load.add(content).await?;
            }
            let current = if is_new { version } else { load.current };
            load.commit(&Caller::command_line(), current).await?;
            self.note_current(flow, current);
            if current == version {
                tracing::info!(flow, version, "loaded");
            } else {
                tracing::warn!(
                    flow,
                    version,
                    current,
                    "this file was loaded before, and another version is current; `sagadesk flow load` goes back to it"
                );
            }
        }
        Ok(())
    }

    fn note_current(&self, name: &str, version: i32) {
        self.flows.current.write().insert(name.to_owned(), (version, Instant::now()));
        self.forget_fields(name);
    }

    pub(crate) async fn current_flow(&self, name: &str) -> Result<(i32, Arc<Flow>)> {
        let cached =
            self.flows.current.read().get(name).copied().filter(|(_, read_at)| read_at.elapsed() < CURRENT_FOR);
        let version = match cached {
            Some((version, _)) => version,
            None => {
                let asked_at = Instant::now();
                let all: Vec<(String, i32)> =
                    sqlx::query_as("select name, version from flows").fetch_all(&self.pool).await?;
                let Some(&(_, version)) = all.iter().find(|(known, _)| known == name) else {
                    return Err(unknown_flow(name, all.iter().map(|(known, _)| known.as_str())).into());
                };
                let mut current = self.flows.current.write();
                let entry = current.entry(name.to_owned()).or_insert((version, asked_at));
                // A version that this node stored while we were asking is the newer.
                if entry.1 < asked_at {
                    *entry = (version, asked_at);
                }
                entry.0
            }
        };
        Ok((version, self.flow(name, version).await?))
    }

    pub(crate) async fn flow(&self, name: &str, version: i32) -> Result<Arc<Flow>> {
        let id = (name.to_owned(), version);
        if let Some(flow) = self.flows.versions.read().get(&id) {
            return Ok(flow.clone());
        }
        let query = sqlx::query_scalar("select content from flow_versions where name = $1 and version = $2");
        let content: String = query.bind(name).bind(version).fetch_one(&self.pool).await?;
        let flow = Arc::new(Flow::from_content(&content)?);
        self.flows.versions.write().insert(id, flow.clone());
        Ok(flow)
    }

    pub(crate) async fn flow_names(&self) -> Result<Vec<String>> {
        Ok(sqlx::query_scalar("select distinct name from flow_versions order by name").fetch_all(&self.pool).await?)
    }
}

fn unknown_flow<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Problem {
    let remedy = match is_name(name).then(|| nearest(name, known)).flatten() {
        Some(meant) => format!("Did you mean {meant:?}?"),
        None => "Put it in the flows folder, or load it with PUT /api/v1/flows/{name}.".to_owned(),
    };
    Problem::new(ProblemKind::NotFound, format!("There is no flow {:?}. {remedy}", model::text::clip(name, 80)))
}
