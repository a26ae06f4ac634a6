//! Rules that retry stuck workflows. Each retry is a single action as a person's is, under the rule's name.

mod run;
mod show;

use std::sync::Arc;

use config::Config;
use store::{Clock, Pauses, Pool, Workflows};

pub(crate) use self::show::rules_of_cause;
use crate::{Actions, Cases};

/// What follows a rule's name in the audit. No user's or token's name may hold a bracket, so none can pass for a rule.
pub(crate) const RULE_MARK: &str = " (rule)";

/// Runs the configured rules.
pub struct Rules {
    pub(crate) pool: Pool,
    pub(crate) config: Arc<Config>,
    pub(crate) clock: Arc<Clock>,
    pub(crate) pauses: Arc<Pauses>,
    pub(crate) workflows: Arc<Workflows>,
    pub(crate) cases: Arc<Cases>,
    pub(crate) actions: Arc<Actions>,
}
