//! Drives a flow through each of its failure paths against real services, with no database. A failure is injected on
//! our side, so the services need no test hooks.

mod examples;
mod play;
mod scenario;

use std::sync::Arc;

use config::Config;
use model::{
    flow::{CallSpec, Endpoint, Flow, ServiceRules},
    json::Json,
    problem::Problem,
};
use store::Result;
use uuid::Uuid;

pub use self::scenario::Scenario;
use crate::Services;

/// In the payload, it stands for text that is new in each scenario.
const FRESH: &str = "{{key}}";

/// A flow, a payload and the services to rehearse them against.
pub struct Rehearsal {
    flow: Arc<Flow>,
    payload: Json,
    verify: Option<Endpoint>,
    services: Services,
    replies: ServiceRules,
}

/// How a scenario went.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    Passed,
    NotTried(String),
    Finding(String),
}

impl Rehearsal {
    /// `verify` is called after each scenario that ends undone, and answers 2xx if nothing was left behind.
    pub fn new(config: &Config, flow: Flow, payload: Json, verify: Option<Endpoint>) -> Result<Self> {
        payload.check_as_payload("The payload")?;
        flow.check_lists(&payload)?;
        if let Some(verify) = verify.as_ref().filter(|verify| !config.services.contains_key(&verify.service)) {
            return Err(Problem::invalid(format!(
                "--verify calls {:?}, which is not a declared service.",
                verify.service
            ))
            .into());
        }
        Ok(Self {
            flow: Arc::new(flow),
            payload,
            verify,
            replies: config.service_rules.clone(),
            services: Services::new(config, None)?,
        })
    }

    /// Each once, in order of name.
    pub fn services(&self) -> Vec<&str> {
        let endpoints = self.flow.calls().filter_map(CallSpec::endpoint).chain(&self.verify);
        endpoints
            .map(|endpoint| endpoint.service.as_str())
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// Every scenario of the flow.
    pub fn scenarios(&self) -> Vec<Scenario> {
        Scenario::all(&self.flow)
    }

    /// Plays one scenario, under a key of its own.
    pub async fn play(&self, scenario: &Scenario) -> Result<Outcome> {
        let key = format!("rehearsal-{}", &Uuid::new_v4().simple().to_string()[..12]);
        play::play(self, scenario, Json::parse(&self.payload.as_str().replace(FRESH, &key))?).await
    }
}
