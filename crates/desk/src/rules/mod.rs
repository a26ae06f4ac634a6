//! Rules that retry stuck workflows. Each retry is a single action as a person's is, under the rule's name.

mod run;

use std::sync::Arc;

use config::Config;
use store::{Clock, Pauses, Pool, Workflows};

use crate::{Actions, Cases};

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
