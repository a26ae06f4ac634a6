//! What a parent knows of the branches of one step. This is a stored format.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Trouble;
use crate::time::Time;

/// How far a branch has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Not begun.
    Ahead,
    /// Its `when` was false.
    Skipped,
    #[default]
    Going,
    /// For a signal, or for an answer that comes later.
    Waiting,
    /// For leave to run a step with no undo.
    Asking,
    /// It rests until it is told to confirm or to undo.
    Done,
    /// It has been told to undo, and may still have a forward call in flight.
    Stopping,
    Undoing,
    Undone,
    Confirming,
    Completed,
}

impl Stage {
    /// Whether the branch has begun, and is on its way to being done.
    pub fn is_going(self) -> bool {
        matches!(self, Self::Going | Self::Waiting | Self::Asking)
    }

    /// Whether it has work in hand, which its parent is waiting for.
    pub fn is_busy(self) -> bool {
        self.is_going() || matches!(self, Self::Stopping | Self::Undoing | Self::Confirming)
    }

    /// Whether it went through all of its steps, and has not been told to undo them.
    pub fn is_done(self) -> bool {
        matches!(self, Self::Done | Self::Confirming | Self::Completed)
    }

    /// Whether there is a workflow for it.
    pub fn has_begun(self) -> bool {
        !matches!(self, Self::Ahead | Self::Skipped)
    }
}

/// The branches of one step, by their numbers. It is kept on the step's run, and serves its undo and confirm too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fan {
    #[serde(serialize_with = "write_runs", deserialize_with = "read_runs")]
    pub stages: Vec<Stage>,
    /// Each trouble, with the branches that have it.
    pub(crate) troubles: Vec<(Trouble, BTreeSet<usize>)>,
    /// The first branch that turned back, and that the workflow cannot go on without.
    pub failed: Option<usize>,
    /// How many are done, but went without an optional step.
    pub partial: usize,
    /// Those in which a step with no undo may have been applied.
    pub(crate) finals: BTreeSet<usize>,
    pub(crate) has_holds: bool,
    /// The earliest time at which a `hold_for` turns the workflow back.
    pub(crate) lapses_at: Option<Time>,
    /// Since when every busy branch has been waiting for a signal or an answer.
    pub(crate) waiting_since: Option<Time>,
    /// The busy branches have been told to wait.
    pub(super) is_waiting: bool,
    /// The [mark](super::Post::Halt) is set.
    pub(super) is_halted: bool,
    pub(super) is_gathering: bool,
}

impl Fan {
    /// The numbers of the branches whose stage passes the test.
    pub fn numbers(&self, passes: impl Fn(Stage) -> bool) -> impl Iterator<Item = usize> {
        self.stages.iter().enumerate().filter(move |(_, stage)| passes(**stage)).map(|(number, _)| number)
    }

    /// The trouble that people should look at first, and the first branch that has it.
    pub fn worst(&self) -> Option<(&Trouble, usize)> {
        let all = self.troubles.iter().filter_map(|(trouble, numbers)| Some((trouble, *numbers.first()?)));
        all.min_by_key(|(trouble, number)| (!trouble.is_stuck, *number))
    }

    pub(super) fn is_stuck(&self, number: usize) -> bool {
        self.troubles.iter().any(|(trouble, numbers)| trouble.is_stuck && numbers.contains(&number))
    }

    pub(super) fn note_trouble(&mut self, number: usize, trouble: Option<Trouble>) {
        self.troubles.retain_mut(|(_, numbers)| !(numbers.remove(&number) && numbers.is_empty()));
        let Some(trouble) = trouble else { return };
        match self.troubles.iter_mut().find(|(known, _)| *known == trouble) {
            Some((_, numbers)) => drop(numbers.insert(number)),
            None => self.troubles.push((trouble, [number].into())),
        }
    }

    /// Gives as many of the branches at one stage the next as there is room for, and returns their numbers. One that is
    /// stuck makes no calls, so it takes no room.
    pub(super) fn promote(&mut self, from: Stage, to: Stage, at_once: usize) -> Vec<usize> {
        let working = self.numbers(Stage::is_busy).filter(|&number| !self.is_stuck(number)).count();
        let chosen: Vec<usize> = self.numbers(|stage| stage == from).take(at_once.saturating_sub(working)).collect();
        chosen.iter().for_each(|&number| self.stages[number] = to);
        chosen
    }
}

/// Neighbours mostly share a stage, so a thousand branches take little more room than ten.
fn write_runs<S: Serializer>(stages: &[Stage], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(stages.chunk_by(PartialEq::eq).map(|run| (run[0], run.len())))
}

fn read_runs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Stage>, D::Error> {
    let runs = Vec::<(Stage, usize)>::deserialize(deserializer)?;
    Ok(runs.into_iter().flat_map(|(stage, length)| std::iter::repeat_n(stage, length)).collect())
}
