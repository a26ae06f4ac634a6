//! Workflows that something else runs. What is seen of one is put into the same state as ours, so that every page,
//! case and figure treats the two alike.

mod activities;
mod events;
mod execution;
mod observe;
mod place;
mod row;

pub use activities::{Execution, Mapped, OWN_CODE, latest_of_each};
pub use events::{Expected, Heard, sighting_of_events};
pub use execution::{Closed, Described, History, Pending, Signalled};
pub use observe::observe;
pub use place::{NamedStep, Outcome, Position, ShownStep, StepIs, StepRow, StepRule, name_for};
pub use row::{Reading, RowPhase, SagaRow};

use crate::{
    flow::Op,
    json::Json,
    machine::{Call, Phase, Seen, Stop},
    time::Time,
};

/// One look at a workflow.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub seen: Seen,
    pub started_at: Option<Time>,
    pub phase: Phase,
    /// Whole, from a source that keeps tries and times. The others give `finished`, `current` and `error`.
    pub calls: Vec<Call>,
    /// The calls that have finished, in order, each with its time if the source keeps that.
    pub finished: Vec<(usize, Op, Option<Time>)>,
    pub current: Option<(usize, Op)>,
    pub stop: Option<Stop>,
    pub error: Option<String>,
    pub payload: Json,
}
