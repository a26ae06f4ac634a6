//! Where a row of a saga table stands among its steps, by a number, a name or the rows of a table of steps.

use serde::Deserialize;
use uuid::Uuid;

use crate::{
    flow::{Op, is_name},
    limits,
    machine::Untold,
    text::clip,
};

/// The name of the step that stands for a place which the row does not name.
const UNKNOWN: &str = "unknown";
const TITLE_CHARS: usize = 80;

/// A step that the configuration lists, and what the step column holds for it.
#[derive(Clone, Debug)]
pub struct NamedStep {
    pub name: String,
    pub at: Vec<String>,
    pub undoing_at: Vec<String>,
}

/// Which step the step column names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepIs {
    /// The last one that is finished and not undone.
    Finished,
    /// The one that is being worked on.
    Current,
    /// Its value is shown, and nothing is concluded from it.
    Unknown,
}

/// How a table's rows are placed among their steps.
#[derive(Clone, Copy)]
pub struct StepRule<'a> {
    pub steps: &'a [NamedStep],
    /// By default a number is `Finished`, and a name is `Current`.
    pub step_is: Option<StepIs>,
    /// The number of the first step.
    pub first_step: i64,
    /// The name of the column or the field that holds the step.
    pub column: &'a str,
    /// The step is a field of JSON, which an action cannot move.
    pub is_in_json: bool,
}

/// What a row says of its steps.
#[derive(Clone, Debug)]
pub enum Position {
    Absent,
    Number(Option<i64>),
    Name(Option<String>),
    /// Its rows in a table of steps, oldest first.
    Rows(Vec<StepRow>),
}

/// One row of a table of steps.
#[derive(Clone, Debug)]
pub struct StepRow {
    pub name: String,
    /// It is about the step's undo.
    pub is_undo: bool,
    pub outcome: Outcome,
    pub error: Option<String>,
}

/// What a row of a table of steps says of its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// Not begun.
    Ahead,
    /// Not finished, and perhaps begun.
    Open,
    Done,
    Failed,
    Undone,
}

/// A step that a row brings, after those that the configuration lists.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ShownStep {
    pub name: String,
    /// None for the step that stands for an unknown one.
    pub title: Option<String>,
}

impl ShownStep {
    /// The step that stands for a place which the row does not name.
    pub fn unknown() -> Self {
        Self { name: UNKNOWN.to_owned(), title: None }
    }
}

/// A row's place among its steps.
#[derive(Debug, Default)]
pub(super) struct Place {
    pub extra: Vec<ShownStep>,
    /// How many steps stand, if the row counts them from the first.
    pub standing: Option<usize>,
    /// The calls that a table of steps has as finished.
    pub finished: Vec<(usize, Op)>,
    pub current: Option<(usize, Op)>,
    pub marker: Option<usize>,
    pub untold: Option<Untold>,
    /// That of the current step, in a table of steps.
    pub error: Option<String>,
}

/// A name that a flow or a step can have, for a value of a team's table. Values that differ get names that differ.
pub fn name_for(value: &str) -> String {
    if is_name(value) {
        return value.to_owned();
    }
    let words: Vec<&str> = value.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let words = words.join("-");
    let hash = Uuid::new_v5(&Uuid::NAMESPACE_OID, value.as_bytes()).simple().to_string();
    // A class's own name is at the end of its package's.
    let ending = &words[words.len().saturating_sub(limits::NAME_CHARS - 7)..];
    format!("{ending}-{}", &hash[..6]).trim_start_matches('-').to_owned()
}

impl StepRule<'_> {
    fn index_of(&self, value: &str, values: impl Fn(&NamedStep) -> &[String]) -> Option<usize> {
        let loosely = |text: &str| text.to_lowercase().replace(['-', ' '], "_");
        self.steps.iter().position(|step| values(step).iter().any(|known| loosely(known) == loosely(value)))
    }

    /// Whether the step column itself says that the row is being undone.
    pub(super) fn is_undoing(&self, position: &Position) -> bool {
        matches!(position, Position::Name(Some(value)) if self.index_of(value, |step| &step.undoing_at).is_some())
    }

    /// Whether the step column is a number that says how many steps stand.
    pub(super) fn counts(&self, position: &Position) -> bool {
        matches!(position, Position::Number(_)) && !self.steps.is_empty() && self.step_is != Some(StepIs::Unknown)
    }

    /// How many steps stand by a number, if that is one of the flow's.
    pub(super) fn count(&self, position: &Position) -> Option<usize> {
        let Position::Number(Some(number)) = position else { return None };
        let standing =
            number.checked_sub(self.first_step)?.checked_add((self.step_is != Some(StepIs::Current)).into())?;
        usize::try_from(standing).ok().filter(|standing| self.counts(position) && *standing <= self.steps.len())
    }

    /// The place of a row that is being worked on with this operation. None if its number is none of the flow's.
    pub(super) fn place(&self, position: &Position, op: Op) -> Option<Place> {
        // While a row is being undone, its current step may be the one that failed or the one that is being undone.
        let is_plain = |is: StepIs| is == StepIs::Finished || (is == StepIs::Current && op == Op::Run);
        Some(match position {
            Position::Rows(rows) => self.by_rows(rows, Some(op)),
            Position::Number(_) if self.counts(position) && is_plain(self.step_is.unwrap_or(StepIs::Finished)) => {
                self.counted(self.count(position)?, op)
            }
            Position::Name(None) if self.step_is == Some(StepIs::Finished) && !self.steps.is_empty() => {
                self.counted(0, op)
            }
            Position::Name(Some(value)) => {
                let is = self.step_is.unwrap_or(StepIs::Current);
                match (self.index_of(value, |step| &step.undoing_at), self.index_of(value, |step| &step.at)) {
                    (Some(step), _) if is != StepIs::Unknown => self.counted(step + 1, op),
                    (Some(step), _) => Self::only_at(step, op),
                    (_, Some(step)) if is_plain(is) => self.counted(step + usize::from(is == StepIs::Finished), op),
                    _ => self.labelled(position, op),
                }
            }
            _ => self.labelled(position, op),
        })
    }

    /// The place of a row of which only the value of its step column is to be believed.
    pub(super) fn labelled(&self, position: &Position, op: Op) -> Place {
        let label = match position {
            Position::Rows(rows) => return self.by_rows(rows, Some(op)),
            Position::Number(Some(number)) => Some((format!("step-{number}"), format!("{} = {number}", self.column))),
            Position::Name(Some(value)) if !value.trim().is_empty() => {
                let is_current = op == Op::Run && self.step_is != Some(StepIs::Finished);
                if let Some(step) = self.index_of(value, |step| &step.at).filter(|_| is_current) {
                    return Self::only_at(step, op);
                }
                Some((name_for(value), clip(value, TITLE_CHARS)))
            }
            _ => None,
        };
        let mut place = Place::default();
        self.mark(&mut place, label, Some(op));
        place
    }

    /// The place of a row that has ended. `standing` is how many steps stand, if its phase says so.
    pub(super) fn ended(&self, position: &Position, standing: Option<usize>) -> Place {
        let mut place = match position {
            Position::Rows(rows) => self.by_rows(rows, None),
            _ if standing == Some(0) => Place { standing, ..Place::default() },
            // Steps whose order is not known may be alternatives, of which only one ran.
            Position::Name(_) if self.step_is == Some(StepIs::Unknown) => {
                Place { untold: (!self.steps.is_empty()).then_some(Untold::OtherSteps), ..Place::default() }
            }
            _ => Place { standing, untold: standing.is_none().then_some(Untold::OtherSteps), ..Place::default() },
        };
        if self.steps.is_empty() && place.extra.is_empty() {
            // A flow must have a step.
            self.mark(&mut place, None, None);
            place.untold = None;
        }
        place
    }

    fn counted(&self, standing: usize, op: Op) -> Place {
        let current = match op {
            Op::Undo => standing.checked_sub(1),
            _ => Some(standing).filter(|next| *next < self.steps.len()),
        };
        Place { standing: Some(standing), current: current.map(|step| (step, op)), ..Place::default() }
    }

    fn only_at(step: usize, op: Op) -> Place {
        Place { current: Some((step, op)), untold: Some(Untold::OtherSteps), ..Place::default() }
    }

    /// Adds a step that only says where the row is, by a name and a title if it has any.
    fn mark(&self, place: &mut Place, label: Option<(String, String)>, op: Option<Op>) {
        place.untold = Some(if label.is_some() { Untold::OtherSteps } else { Untold::Step });
        let mut marker = label.map_or_else(ShownStep::unknown, |(name, title)| ShownStep { name, title: Some(title) });
        let names = || self.steps.iter().map(|step| &step.name).chain(place.extra.iter().map(|step| &step.name));
        if names().any(|name| *name == marker.name) {
            marker.name = name_for(&format!("at {}", marker.name));
        }
        place.marker = Some(self.steps.len() + place.extra.len());
        place.current = place.marker.zip(op);
        place.extra.push(marker);
    }

    /// The latest row of a step's run, and that of its undo, say what became of it. `op` is None once the saga has ended.
    fn by_rows(&self, rows: &[StepRow], op: Option<Op>) -> Place {
        let mut place = Place::default();
        let mut latest: Vec<[Option<&StepRow>; 2]> = vec![[None; 2]; self.steps.len()];
        for row in rows {
            let name = name_for(&row.name);
            let listed = self.index_of(&row.name, |step| &step.at);
            let listed = listed.or_else(|| self.steps.iter().position(|step| step.name == name));
            let found = listed.or_else(|| Some(self.steps.len() + place.extra.iter().position(|it| it.name == name)?));
            let step = match found {
                Some(step) => step,
                // The last place is kept for the marker.
                None if latest.len() + 1 >= limits::STEPS => {
                    place.untold = Some(Untold::OtherSteps);
                    continue;
                }
                None => {
                    place.extra.push(ShownStep { name, title: Some(clip(&row.name, TITLE_CHARS)) });
                    latest.push([None; 2]);
                    latest.len() - 1
                }
            };
            latest[step][usize::from(row.is_undo)] = Some(row);
        }

        let run = |step: usize| latest[step][0].map_or(Outcome::Ahead, |row| row.outcome);
        let undo = |step: usize| latest[step][1].map(|row| row.outcome);
        let was_done = |step: &usize| matches!(run(*step), Outcome::Done | Outcome::Undone);
        let is_undone = |step: &usize| run(*step) == Outcome::Undone || undo(*step) == Some(Outcome::Done);
        let steps = || 0..latest.len();
        let undone = steps().rev().filter(is_undone).map(|step| (step, Op::Undo));
        place.finished = steps().filter(was_done).map(|step| (step, Op::Run)).chain(undone).collect();

        let current = match op {
            None => None,
            Some(Op::Undo) => {
                let has_begun = |step: &usize| was_done(step) || run(*step) == Outcome::Failed;
                let standing = || steps().rev().filter(|step| !is_undone(step));
                let failed = standing().find(|step| undo(*step) == Some(Outcome::Failed));
                failed.or_else(|| standing().filter(has_begun).find(|step| undo(*step) == Some(Outcome::Open)))
            }
            // A failure that later steps have followed was dealt with.
            Some(_) => {
                let after_done = steps().rfind(was_done).map_or(0, |last| last + 1);
                steps().find(|step| run(*step) == Outcome::Open || *step == after_done)
            }
        };
        let is_untold = |step: usize| {
            matches!(run(step), Outcome::Open | Outcome::Failed) && Some(step) != current && !is_undone(&step)
        };
        if steps().any(is_untold) {
            place.untold = Some(Untold::OtherSteps);
        }
        match (current, op) {
            (Some(step), Some(op)) => {
                let row = latest[step][usize::from(op == Op::Undo)].filter(|row| row.outcome == Outcome::Failed);
                (place.current, place.error) = (Some((step, op)), row.and_then(|row| row.error.clone()));
            }
            (None, Some(_)) => self.mark(&mut place, None, op),
            _ => {}
        }
        place
    }
}
