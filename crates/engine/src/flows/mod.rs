//! Flows and their versions.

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
};
use parking_lot::RwLock;
use serde_json::json;

use crate::{Engine, Result, audit::NewRecord};

/// How long a node may go on starting workflows on a version after another node has loaded a newer one.
const CURRENT_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Flows {
    /// A version never changes.
    versions: RwLock<HashMap<(String, i32), Arc<Flow>>>,
    current: RwLock<HashMap<String, (i32, Instant)>>,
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
        let version = self.store_flow(caller, name, &[&checked.content]).await?;
        Ok(FlowVersion { name: name.to_owned(), version, warnings: lines(&checked.warnings) })
    }

    pub(crate) async fn load_configured_flows(&self) -> Result<()> {
        let mut contents: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for Checked { flow, content, .. } in &self.config.flow_files {
            contents.entry(&flow.name).or_default().push(content);
        }
        for (flow, contents) in contents {
            let version = self.store_flow(&Caller::command_line(), flow, &contents).await?;
            tracing::info!(flow, version, "loaded");
        }
        Ok(())
    }

    /// The last content becomes current. It is one transaction, so no other node starts a workflow on the others.
    async fn store_flow(&self, caller: &Caller, name: &str, contents: &[&str]) -> Result<i32> {
        let mut tx = self.pool.begin().await?;
        // Locks the flow's row, so that two loads of one flow take turns.
        let lock = "insert into flows values ($1, 0) on conflict (name) do update set name = $1 returning version";
        let before: i32 = sqlx::query_scalar(lock).bind(name).fetch_one(&mut *tx).await?;
        let make_current = "
            with seen as (select version from flow_versions where name = $1 and content = $2 and version > 0),
            added as (
                insert into flow_versions (name, version, content)
                select $1, (select greatest(max(version), 0) + 1 from flow_versions where name = $1), $2
                where not exists (select from seen) returning version)
            update flows set version = (table seen union all table added) where name = $1 returning version";
        let mut version = before;
        for content in contents {
            version = sqlx::query_scalar(make_current).bind(name).bind(content).fetch_one(&mut *tx).await?;
        }
        if version != before {
            let record = NewRecord::new(caller, "load_flow", format!("flow {name}"));
            record.detail(json!({ "version": version })).insert(&mut tx).await?;
        }
        tx.commit().await?;
        self.flows.current.write().insert(name.to_owned(), (version, Instant::now()));
        Ok(version)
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

    /// A stored flow may have been loaded through a node with another configuration.
    pub(crate) fn check_runnable(&self, flow: &Flow) -> Result<(), Problem> {
        let mut services = flow.calls().map(|call| &call.endpoint.service);
        let detail = match services.find(|name| !self.config.services.contains_key(*name)) {
            Some(service) => format!(
                "The flow calls {service:?}, which this node's configuration lacks. Declare it under `services`."
            ),
            None if self.config.events.is_none() && flow.steps.iter().any(|step| step.emits().is_some()) => {
                "The flow confirms with `emit`, and this node's configuration has no sink for that. Set `events`."
                    .to_owned()
            }
            None => match flow.engine.as_ref().filter(|name| !self.config.temporal.contains_key(*name)) {
                Some(name) => format!(
                    "The flow runs on {name:?}, which this node's configuration lacks. Declare it under `sources`."
                ),
                None => return Ok(()),
            },
        };
        Err(Problem::new(ProblemKind::InvalidFlow, detail))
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
