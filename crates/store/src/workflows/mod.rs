//! Workflows as the database has them: reading one, deciding on it, and saying who may pick it up.

mod load;
pub(crate) mod recent;
mod stored;
mod turns;
mod view;

use std::sync::Arc;

use config::{Config, usual_keys_last};
use model::{
    action::{Action, WhyNot},
    flow::Flow,
    machine::{self, Decision, Input, Rules, Workflow, World},
    problem::Problem,
    time::Time,
};
use uuid::Uuid;

pub use self::{
    stored::{Runner, Stored},
    turns::{NO_SERVICE, lock_workflow},
};
use crate::{Clock, Flows, Pauses, Pool, Result};

/// Reads workflows, and gives the state machine what it needs to decide on them.
pub struct Workflows {
    pub(crate) pool: Pool,
    pub(crate) config: Arc<Config>,
    pub(crate) clock: Arc<Clock>,
    pub(crate) pauses: Arc<Pauses>,
    pub(crate) flows: Arc<Flows>,
}

impl Workflows {
    /// Lends `work` what the state machine knows of the world, as of now.
    pub fn in_world<T>(&self, work: impl FnOnce(World) -> T) -> T {
        let keys_last = |name: &str| self.config.services.get(name).map_or(usual_keys_last(), |it| it.keys_last);
        work(World {
            now: self.clock.now(),
            keys_last: &keys_last,
            replies: &self.config.service_rules,
            rules: Rules::CURRENT,
        })
    }

    /// What follows from an input now. Nothing is stored.
    pub fn decide(&self, workflow: &Workflow, input: Input) -> Result<Decision, Problem> {
        self.in_world(|world| machine::decide(workflow, input, world))
    }

    /// Adds what follows from a further input to a decision that is not yet stored.
    pub fn decide_next(&self, decision: Decision, input: Input) -> Result<Decision, Problem> {
        self.in_world(|world| decision.then(input, world))
    }

    /// The named version, or else the current one, if the workflow can move there.
    pub async fn destination(&self, stored: &Stored, version: Option<i32>) -> Result<Result<(i32, Arc<Flow>), WhyNot>> {
        if let Err(why) = stored.allows(Action::Move) {
            return Ok(Err(why));
        }
        let (version, flow) = self.flows.version_of(&stored.workflow.flow.name, version).await?;
        let is_other = version != stored.header.version || flow.includes != stored.workflow.state.includes;
        let fits =
            is_other && flow.at(stored.workflow.route()).is_some_and(|it| it.has_same_steps(&stored.workflow.flow));
        Ok(fits.then_some((version, flow)).ok_or(WhyNot::NoOtherVersion))
    }
}

/// Less than the id of any workflow that was stored at this time or later.
pub fn first_id_at(time: Time) -> Uuid {
    Uuid::from_u128(u128::from(time.timestamp_millis().clamp(0, (1 << 48) - 1).unsigned_abs()) << 80)
}
