//! A row of a team's saga table, in which `step` counts the steps that are finished and not undone.

use super::{Seen, Sighting};
use crate::{
    action::{Action, WhyNot},
    json::Json,
    machine::{Op, Phase, Stop, Workflow},
    status::Status,
    time::Time,
};

/// What the phase column of a team's saga table means, once it is mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowPhase {
    Forward,
    Compensating,
    /// The undo of the last finished step failed.
    Stuck,
    /// The next step failed, and the runner has stopped.
    StuckForward,
    /// Completed if every step is finished, and compensated if none is.
    Done,
    Completed,
    Compensated,
    Resolved,
}

/// One row of a team's saga table, as it was read through the mapping.
#[derive(Clone, Debug)]
pub struct SagaRow {
    pub digest: String,
    pub phase: Option<RowPhase>,
    pub step: Option<i64>,
    /// The two as the table has them.
    pub as_is: String,
    pub error: Option<String>,
    pub created_at: Option<Time>,
    /// The same, as the table spells it.
    pub created: Option<String>,
    pub payload: Json,
}

impl SagaRow {
    /// The row as a sighting made at `at`. `before` tells which steps were done earlier, and which error is an old one.
    pub fn sighting(self, before: &Workflow, at: Time) -> Sighting {
        use RowPhase::*;
        let (steps, known) = (before.flow.steps.len(), before.state.seen.clone().unwrap_or_default());
        let step = self.step.and_then(|step| usize::try_from(step).ok()).filter(|step| *step <= steps);
        // How many steps stand, the phase, and whether the runner has stopped.
        let placed = match (self.phase, step) {
            (Some(Completed), _) => Some((steps, Phase::Ended(Status::Completed), false)),
            (Some(Done), Some(step)) if step == steps => Some((steps, Phase::Ended(Status::Completed), false)),
            (Some(Compensated), _) | (Some(Done), Some(0)) => Some((0, Phase::Ended(Status::Compensated), false)),
            (Some(Resolved | Done), step) => Some((step.unwrap_or(0), Phase::Ended(Status::Resolved), false)),
            (Some(phase @ (Forward | StuckForward)), Some(step)) => Some((step, Phase::Forward, phase == StuckForward)),
            (Some(phase @ (Compensating | Stuck)), Some(step)) => Some((step, Phase::Undoing, phase == Stuck)),
            _ => None,
        };
        let is_unclear = placed.is_none()
            || (self.phase == Some(Done) && matches!(placed, Some((_, Phase::Ended(Status::Resolved), _))));
        let (standing, phase, has_stopped) = placed.unwrap_or((0, Phase::Forward, false));

        let done_before = before.state.calls.iter().filter(|call| call.op == Op::Run && call.is_done()).count();
        let reached = if phase == Phase::Forward { standing } else { standing.max(done_before) };
        let runs = (0..reached).map(|step| (step, Op::Run, None));
        let finished = runs.chain((standing..reached).rev().map(|step| (step, Op::Undo, None))).collect();
        let current = match phase {
            Phase::Forward if !is_unclear => (standing < steps).then_some((standing, Op::Run)),
            Phase::Undoing => standing.checked_sub(1).map(|step| (step, Op::Undo)),
            _ => None,
        };

        // Runners seldom clear the error, so one that the row carried along to another call is about the call before.
        // While a row is being undone, its error is the reason for that, until the undo itself sticks.
        let was_at = before.current().map(|call| (call.step, call.op));
        let held_before = before.failure().map(|failure| failure.text.clone()).filter(|_| was_at != current);
        let spent_error = held_before.or(known.spent_error).filter(|spent| self.error.as_ref() == Some(spent));
        let error = self.error.filter(|_| has_stopped || (phase == Phase::Forward && spent_error.is_none()));
        let as_is = is_unclear.then_some(self.as_is);
        Sighting {
            seen: Seen {
                at,
                digest: self.digest,
                as_is,
                has_gaps: true,
                spent_error,
                created: self.created,
                ..Seen::default()
            },
            started_at: self.created_at,
            calls: Vec::new(),
            stop: has_stopped.then_some(Stop::RunnerStopped),
            payload: self.payload,
            phase,
            finished,
            current,
            error,
        }
    }
}

impl Workflow {
    /// Whether an action can be written to this workflow's row. A runner that is not `fenced` saves without checking,
    /// and would write over a change made while it works.
    pub fn row_allows(&self, action: Action, is_fenced: bool) -> Result<(), WhyNot> {
        let is_stuck = self.state.stop.is_some();
        match action {
            _ if self.status().has_ended() => Err(WhyNot::Ended),
            Action::Pause | Action::Move | Action::Skip => Err(WhyNot::NotOffered),
            _ if self.state.seen.as_ref().is_some_and(|seen| seen.as_is.is_some()) => Err(WhyNot::Unmapped),
            Action::Compensate if self.state.phase == Phase::Undoing => Err(WhyNot::AlreadyUndoing),
            Action::MarkDone if is_stuck && self.current().is_none() => Err(WhyNot::NothingFailing),
            _ if is_stuck => Ok(()),
            Action::Retry if self.failure().is_none() => Err(WhyNot::NothingFailing),
            Action::Retry | Action::Compensate if is_fenced => Ok(()),
            _ => Err(WhyNot::RunnerHasIt),
        }
    }

    /// The phase that an action leaves the row in, and by how much it moves `step`.
    pub fn row_after(&self, action: Action) -> (RowPhase, i32) {
        match (action, self.state.phase) {
            (Action::Resolve, _) => (RowPhase::Resolved, 0),
            (Action::MarkDone, Phase::Undoing) => (RowPhase::Compensating, -1),
            (Action::MarkDone, _) => (RowPhase::Forward, 1),
            (Action::Compensate, _) | (_, Phase::Undoing) => (RowPhase::Compensating, 0),
            _ => (RowPhase::Forward, 0),
        }
    }
}
