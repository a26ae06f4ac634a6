//! A row of a team's saga table, and what it means.

use super::{Position, ShownStep, Sighting, StepRule, place::Place};
use crate::{
    action::{Action, WhyNot},
    flow::Op,
    json::Json,
    machine::{Origin, Phase, Seen, Stop, Untold, Workflow},
    status::Status,
    time::Time,
};

/// What the phase of a team's saga means, once it is mapped. Each is a key of `phases`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum RowPhase {
    Forward,
    Compensating,
    /// The undo of the last finished step failed.
    Stuck,
    /// The next step failed, and the runner has stopped.
    StuckForward,
    /// The runner has stopped, and may or may not have undone anything.
    Failed,
    /// Completed if every step is finished, and compensated if none is.
    Done,
    Completed,
    Compensated,
    Resolved,
    /// It is over, whether it went well or not.
    Ended,
    Unknown,
}

impl RowPhase {
    /// Whether a row in it needs no more watching.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Completed | Self::Compensated | Self::Resolved | Self::Ended)
    }

    /// Whether a row in it waits for a person.
    pub fn has_stopped(self) -> bool {
        matches!(self, Self::Stuck | Self::StuckForward | Self::Failed)
    }
}

/// One row of a team's saga table, as it was read through the mapping.
#[derive(Clone, Debug)]
pub struct SagaRow {
    pub digest: String,
    pub phase: RowPhase,
    pub position: Position,
    /// The two as the table has them.
    pub as_is: String,
    pub error: Option<String>,
    pub created_at: Option<Time>,
    /// The same, as the table spells it.
    pub created: Option<String>,
    pub payload: Json,
    pub origin: Option<Box<Origin>>,
}

/// A row, placed among its steps.
#[derive(Debug)]
pub struct Reading {
    row: SagaRow,
    phase: Phase,
    place: Place,
    /// The mapping does not know its phase or its step.
    is_unclear: bool,
    is_counted: bool,
}

impl SagaRow {
    /// What it means under this rule.
    pub fn read(self, rule: StepRule) -> Reading {
        use RowPhase::*;
        let (position, steps) = (&self.position, rule.steps.len());
        let ended =
            |status: Status, standing: Option<usize>| (Phase::Ended(status), Some(rule.ended(position, standing)));
        let (count, is_counted) = (rule.count(position), rule.counts(position));
        let (phase, place) = match self.phase {
            Completed => ended(Status::Completed, Some(steps)),
            Done if count == Some(steps) => ended(Status::Completed, count),
            Compensated => ended(Status::Compensated, Some(0)),
            Done if count == Some(0) => ended(Status::Compensated, count),
            Resolved | Done => ended(Status::Resolved, count),
            Ended => ended(Status::Resolved, None),
            Forward | StuckForward if !rule.is_undoing(position) => (Phase::Forward, rule.place(position, Op::Run)),
            Forward | StuckForward | Compensating | Stuck => (Phase::Undoing, rule.place(position, Op::Undo)),
            Failed => {
                (Phase::Forward, Some(Place { untold: Some(Untold::Undoing), ..rule.labelled(position, Op::Run) }))
            }
            Unknown => (Phase::Forward, None),
        };
        let is_between = self.phase == Done && phase == Phase::Ended(Status::Resolved);
        let is_unclear = place.is_none() || (is_between && is_counted);
        let phase = if place.is_some() { phase } else { Phase::Forward };
        let mut place = place.unwrap_or_else(|| Place { untold: None, ..rule.ended(&Position::Absent, Some(0)) });
        if self.phase == Ended || (is_between && !is_counted) {
            place.untold = Some(Untold::Outcome);
        }
        // The saga was undone, and its table of steps shows no sign of it, so that does not say what stands.
        let has_only_runs = !place.finished.is_empty() && place.finished.iter().all(|(_, op)| *op == Op::Run);
        if self.phase == Compensated && has_only_runs {
            (place.finished, place.untold) = (Vec::new(), Some(Untold::OtherSteps));
        }
        let is_counted = is_counted && place.standing.is_some() && !rule.is_in_json;
        Reading { row: self, phase, place, is_unclear, is_counted }
    }
}

impl Reading {
    /// The steps that its flow needs after those that the configuration lists.
    pub fn extra_steps(&self) -> &[ShownStep] {
        &self.place.extra
    }

    /// The row as a sighting made at `at`. `before` tells which steps were done earlier, and which error is an old one.
    pub fn sighting(self, before: &Workflow, at: Time) -> Sighting {
        let Self { row, phase, place, is_unclear, is_counted } = self;
        let (known, current) = (before.state.seen.clone().unwrap_or_default(), place.current);
        let has_stopped = row.phase.has_stopped() && !is_unclear;

        let mut finished = place.finished;
        if let Some(standing) = place.standing {
            let done_before = before.state.calls.iter().filter(|call| call.op == Op::Run && call.is_done()).count();
            let reached = if phase == Phase::Forward { standing } else { standing.max(done_before) };
            finished.extend((0..reached).map(|step| (step, Op::Run)));
            finished.extend((standing..reached).rev().map(|step| (step, Op::Undo)));
        }

        // Runners seldom clear the error, so one that the row carried along to another call is about the call before.
        // While a row is being undone, its error is the reason for that, until the undo itself sticks.
        let marker = place.marker.and_then(|step| before.flow.steps.get(step)).map(|step| step.name.clone());
        let was_at = before.current().map(|call| (call.step, call.op));
        let has_moved = was_at != current || known.marker != marker;
        let held_before = before.failure().map(|failure| failure.text.clone()).filter(|_| has_moved);
        let spent_error = held_before.or(known.spent_error).filter(|spent| row.error.as_ref() == Some(spent));
        let error = row.error.filter(|_| has_stopped || (phase == Phase::Forward && spent_error.is_none()));
        Sighting {
            seen: Seen {
                at,
                digest: row.digest,
                as_is: is_unclear.then_some(row.as_is),
                has_gaps: true,
                spent_error,
                created: row.created,
                untold: place.untold,
                marker,
                is_uncounted: !is_counted,
                origin: row.origin,
                ..Seen::default()
            },
            started_at: row.created_at,
            calls: Vec::new(),
            stop: has_stopped.then_some(Stop::RunnerStopped),
            payload: row.payload,
            finished: finished.into_iter().map(|(step, op)| (step, op, None)).collect(),
            error: place.error.or(error),
            phase,
            current,
        }
    }
}

impl Workflow {
    /// Whether an action can be written to this workflow's row. A runner that is not `fenced` saves without checking,
    /// and would write over a change made while it works.
    pub fn row_allows(&self, action: Action, is_fenced: bool) -> Result<(), WhyNot> {
        let (is_stuck, seen) = (self.state.stop.is_some(), self.state.seen.clone().unwrap_or_default());
        match action {
            _ if self.status().has_ended() => Err(WhyNot::Ended),
            Action::Pause | Action::Move | Action::Skip => Err(WhyNot::NotOffered),
            _ if seen.as_is.is_some() => Err(WhyNot::Unmapped),
            _ if seen.untold == Some(Untold::Undoing) && action != Action::Resolve => Err(WhyNot::DirectionUnknown),
            Action::MarkDone if seen.is_uncounted => Err(WhyNot::NotOffered),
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
