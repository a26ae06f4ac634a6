//! Joining a flow with the flows that its `flow` steps name.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Arm, Flow, Shape, fork_rules, rules::Remark};
use crate::{
    json::{Json, Path},
    limits,
};

/// The flows that a flow may name, each with its version and its content.
pub type Library = BTreeMap<String, (i32, Json)>;

/// The content of a linked flow, which Temporal stores. Its first member tells it from that of a plain one.
#[derive(Serialize, Deserialize)]
struct Linked {
    linked: Json,
    includes: Library,
}

/// What has been put in so far.
#[derive(Default)]
struct Taken {
    includes: Library,
    steps: usize,
}

impl Flow {
    /// Reads a stored version. The rules are not applied again, so a stricter release can finish older workflows.
    pub fn from_content(content: &str) -> Result<Self, serde_json::Error> {
        if !content.starts_with(r#"{"linked":"#) {
            return Ok(serde_json::from_str::<Self>(content)?.finished(content));
        }
        let Linked { linked, includes } = serde_json::from_str(content)?;
        Self::assemble(linked.as_str(), &includes).map_err(serde::de::Error::custom)
    }

    /// The flow with this content, and each flow that it names put in from the library.
    pub fn assemble(content: &str, library: &Library) -> Result<Self, String> {
        let mut flow: Self = serde_json::from_str(content).map_err(|error| error.to_string())?;
        let mut taken = Taken::default();
        flow.include(library, &mut vec![flow.name.clone()], &mut taken)?;
        if taken.includes.is_empty() {
            return Ok(flow.finished(content));
        }
        flow.includes = taken.includes.iter().map(|(name, (version, _))| (name.clone(), *version)).collect();
        let linked = Json::parse(content).map_err(|error| error.to_string())?;
        Ok(flow.finished(Json::of(&Linked { linked, includes: taken.includes }).as_str()))
    }

    /// The same, held to the rules that span flows.
    pub fn link(content: &str, library: &Library) -> Result<Self, Remark> {
        let flow = Self::assemble(content, library).map_err(|message| {
            let unlinked = Self::from_content(content).map(|flow| flow.steps).unwrap_or_default();
            let first = unlinked.iter().position(|step| step.has(&|step| step.included_name().is_some()));
            (super::rules::place(&Path::member("steps"), first.unwrap_or_default(), "flow"), message)
        })?;
        fork_rules::across_flows(&flow).map_or(Ok(flow), Err)
    }

    /// The names in its `flow` steps.
    pub fn included_names(&self) -> Vec<&str> {
        self.all_steps().into_iter().filter_map(|step| step.included_name()).collect()
    }

    /// `within` are the flows that lead to this one.
    fn include(&mut self, library: &Library, within: &mut Vec<String>, taken: &mut Taken) -> Result<(), String> {
        taken.steps += self.steps.len();
        if taken.steps > limits::NESTED_STEPS || within.len() > limits::LEVELS + 1 {
            return Err(fork_rules::too_large());
        }
        for step in &mut self.steps {
            let Some(fork) = &mut step.fork else { continue };
            for flow in fork.arms.iter_mut().filter_map(|arm| Arc::get_mut(&mut arm.flow)) {
                flow.include(library, within, taken)?;
            }
            let Shape::Flow { name, .. } = &fork.shape else { continue };
            if within.contains(name) {
                let circle = within.join(" → ");
                return Err(format!(
                    "the flow {name:?} includes itself: {circle} → {name}.\nRemove one of those steps."
                ));
            }
            let (version, content) = library.get(name).ok_or_else(|| {
                format!("step {:?} runs the flow {name:?}, and there is none.\nLoad that flow first.", step.name)
            })?;
            let mut flow: Self = serde_json::from_str(content.as_str()).map_err(|error| error.to_string())?;
            within.push(name.clone());
            flow.include(library, within, taken)?;
            within.pop();
            taken.includes.insert(name.clone(), (*version, content.clone()));
            flow.title.get_or_insert_with(|| name.as_str().into());
            let optional = step.is_each_optional;
            fork.arms = vec![Arm { name: name.clone(), when: None, optional, flow: flow.into(), has_steps: true }];
        }
        Ok(())
    }

    /// Gives every arm what it shares with the whole flow.
    pub(super) fn finished(mut self, content: &str) -> Self {
        self.content = content.into();
        self.hand_down();
        self
    }

    fn hand_down(&mut self) {
        let arms = self.steps.iter_mut().flat_map(|step| &mut step.fork).flat_map(|fork| &mut fork.arms);
        for arm in arms.filter_map(|arm| Arc::get_mut(&mut arm.flow)) {
            (arm.name, arm.engine, arm.is_arm) = (self.name.clone(), self.engine.clone(), true);
            (arm.content, arm.includes) = (self.content.clone(), self.includes.clone());
            arm.hand_down();
        }
    }
}
