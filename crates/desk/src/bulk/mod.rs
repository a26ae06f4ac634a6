//! One action on many workflows, at a pace. Each is carried out as a single action is, at the revision that
//! it had when it was chosen, so one that has moved on is skipped.

mod begin;
mod choose;
mod outcomes;
mod run;
mod show;

use std::sync::Arc;

use store::{Clock, Flows, Jobs, Lease, Pool, Workflows};

use crate::{Actions, Cases, Search};

/// Previews, runs and shows bulk actions.
pub struct BulkActions {
    pub(crate) amounts: Arc<crate::Amounts>,
    pub(crate) pool: Pool,
    pub(crate) clock: Arc<Clock>,
    pub(crate) lease: Arc<Lease>,
    pub(crate) jobs: Arc<Jobs>,
    pub(crate) flows: Arc<Flows>,
    pub(crate) workflows: Arc<Workflows>,
    pub(crate) search: Arc<Search>,
    pub(crate) cases: Arc<Cases>,
    pub(crate) actions: Arc<Actions>,
}
