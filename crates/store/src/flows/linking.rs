//! Flows together with the flows that they include.

use std::{collections::BTreeMap, sync::Arc};

use model::{
    flow::{Checked, Flow, Library},
    json::Json,
    machine::State,
    problem::{Problem, ProblemKind},
};

use super::Flows;
use crate::{Error, Result};

fn invalid(flow: &str, message: &str) -> Problem {
    Problem::new(ProblemKind::InvalidFlow, format!("In the flow {flow:?}, {}", message.replace('\n', " ")))
}

impl Flows {
    /// One version of a flow, with these versions of the flows that it includes.
    pub async fn linked(&self, name: &str, version: i32, includes: &BTreeMap<String, i32>) -> Result<Arc<Flow>> {
        let flow = self.version(name, version).await?;
        if includes.is_empty() {
            return Ok(flow);
        }
        let id = (name.to_owned(), version, includes.clone());
        if let Some(flow) = self.linked.read().get(&id) {
            return Ok(flow.clone());
        }
        let mut library = Library::new();
        for (name, &version) in includes {
            library.insert(name.clone(), (version, Json::parse(&self.version(name, version).await?.content)?));
        }
        let flow = Arc::new(Flow::link(&flow.content, &library).map_err(|(_, message)| invalid(name, &message))?);
        self.linked.write().insert(id, flow.clone());
        Ok(flow)
    }

    /// The steps that a workflow in this state runs: its flow's, or for a branch its arm's.
    pub async fn steps_of(&self, name: &str, version: i32, state: &State) -> Result<Arc<Flow>> {
        let flow = self.linked(name, version, &state.includes).await?;
        let Some(branch) = &state.branch else { return Ok(flow) };
        flow.at(&branch.route).ok_or_else(|| Error::Internal(format!("the flow {name} has no branch {}", branch.name)))
    }

    /// One version of a flow, with the current version of each flow that it includes.
    pub(super) async fn with_current_includes(&self, name: &str, version: i32) -> Result<Arc<Flow>> {
        let flow = self.version(name, version).await?;
        if !flow.has_forks() {
            return Ok(flow);
        }
        let (mut includes, mut unread) = (BTreeMap::new(), vec![flow]);
        while let Some(flow) = unread.pop() {
            for name in flow.included_names() {
                let version = self.current_version(name).await?;
                if includes.insert(name.to_owned(), version).is_none() {
                    unread.push(self.version(name, version).await?);
                }
            }
        }
        self.linked(name, version, &includes).await
    }

    /// Refuses flows that would break a rule together with those which they include, or which include them.
    pub(super) async fn check_links(&self, new: &[&Checked]) -> Result<()> {
        let query = sqlx::query_as("select name, version, content from flows join flow_versions using (name, version)");
        let current: Vec<(String, i32, String)> = query.fetch_all(&self.pool).await?;
        let new = new.iter().map(|checked| (checked.flow.name.clone(), 0, checked.content.clone()));
        let mut library = Library::new();
        for (name, version, content) in current.into_iter().chain(new) {
            library.insert(name, (version, Json::parse(&content)?));
        }
        for (name, (_, content)) in library.iter().filter(|(_, (_, content))| content.as_str().contains(r#""flow":"#)) {
            Flow::link(content.as_str(), &library).map_err(|(_, message)| invalid(name, &message))?;
        }
        Ok(())
    }
}
