//! How a hand-built saga table says its phases: in words, in flags, or in both.

use model::watch::RowPhase::{self, *};

use super::{
    found::{Candidate, Found, Role},
    print::{list, scalar},
    sample::{MOST_VALUES, Sampler},
    words::{is_one_of, phase_of, plain_phase},
};
use sources::catalogue::{Column, ColumnKind, plain};

pub(super) const PHASE: Role = Role(
    "phase",
    &[ColumnKind::Other, ColumnKind::Number],
    "phase sagastatus status sagastate state aasmstate currentstate currentstatus workflowstatus workflowstate processstatus statusname",
);
const UNDO_STATUS: Role =
    Role("", &[ColumnKind::Other], "compensationstatus compensatedstatus compensationstate rollbackstatus");
const COMPLETED: Role = Role("", &[], "completed iscompleted iscomplete completedat succeeded succeededat");
const FINISHED: Role = Role("", &[], "finished isfinished finishedat done isdone ended endedat endstate");
pub(super) const COMPENSATING: Role = Role("", &[], "compensating iscompensating rollingback isrollingback");
pub(super) const COMPENSATED: Role =
    Role("", &[], "compensated iscompensated compensatedat rolledback isrolledback rolledbackat undoneat revertedat");
const FAILED: Role = Role("", &[], "failed isfailed hasfailed failedat");

const ALL: [RowPhase; 11] =
    [Forward, Compensating, Stuck, StuckForward, Failed, Done, Completed, Compensated, Resolved, Ended, Unknown];

/// The ways in which a table says each phase, as the configuration spells them.
#[derive(Default)]
pub(super) struct Phases {
    /// Those of its phase column.
    pub values: Vec<String>,
    words: Vec<(RowPhase, String)>,
    filters: Vec<(RowPhase, String)>,
}

/// A column that says one thing by being true, or by having a time.
#[derive(Clone, Copy)]
pub(super) struct Flag<'a>(Option<&'a Column>);

impl<'a> Flag<'a> {
    /// The table's flag for this role, if it has one.
    pub fn of(candidate: &'a Candidate, role: &Role) -> Self {
        let is_flag = |column: &&Column| column.is_flag || (column.kind() == ColumnKind::Time && column.is_nullable);
        Self(candidate.columns_for(role).into_iter().find(is_flag))
    }

    /// The test that it is set, or that it is not. None if there is no such column.
    pub fn is(self, is_set: bool) -> Option<String> {
        let test = match (self.0?.kind() == ColumnKind::Time, is_set) {
            (true, true) => "{ not: null }",
            (true, false) => "null",
            (false, true) => "true",
            (false, false) => "{ not: true }",
        };
        Some(format!("{}: {test}", scalar(&self.0?.name)))
    }
}

impl Phases {
    /// Maps the column that has the most values which name a phase, and reads those.
    pub async fn find(sampler: &Sampler<'_>, found: &mut Found) -> Self {
        let (candidate, mut best) = (found.candidate.clone(), None::<(usize, &Column, Vec<String>)>);
        for column in candidate.columns_for(&PHASE).into_iter().filter(|column| !column.type_name.starts_with("json")) {
            let values = sampler.values(&candidate, column).await;
            let known = values.iter().filter(|value| plain_phase(value).is_some()).count();
            let holds_words = values.len() <= MOST_VALUES && !values.iter().any(|value| value.starts_with(['{', '[']));
            if holds_words && best.as_ref().is_none_or(|(most, ..)| known > *most) {
                best = Some((known, column, values));
            }
        }
        let Some((_, column, values)) = best else { return Self::default() };
        found.columns.push(("phase", column.clone()));
        Self { values, ..Self::default() }
    }

    /// Writes the table's `phases`. `is_counted` says that its step counts as this product's manual has it.
    pub async fn describe(mut self, sampler: &Sampler<'_>, found: &mut Found, is_counted: bool) {
        let has = |phases: &[RowPhase]| {
            self.values.iter().any(|value| phase_of(value).is_some_and(|it| phases.contains(&it)))
        };
        let tells_endings_apart = has(&[Compensated, Failed]) && !has(&[Completed]);
        let has_aborting = self.values.iter().any(|value| is_one_of("aborting", value));
        let meaning = |value: &String| match phase_of(value)? {
            Failed if is_counted && is_one_of("stuck", value) => Some(Stuck),
            Done if tells_endings_apart && !is_counted => Some(Completed),
            Ended if has_aborting && is_one_of("aborted", value) => Some(Compensated),
            phase => Some(phase),
        };
        self.words = self.values.iter().filter_map(|value| Some((meaning(value)?, value.clone()))).collect();
        self.add_flags(found);
        self.add_undo_status(sampler, found).await;

        let shown = found.candidate.shown.clone();
        // An action would write the default word for a phase that no row has now, which their runner may not know.
        let has_own_words = self.words.iter().any(|(phase, value)| <&str>::from(phase) != value);
        let unnamed =
            [Forward, Compensating].into_iter().filter(|phase| has_own_words && self.words_for(*phase).is_empty());
        let unnamed: Vec<RowPhase> = unnamed.collect();
        for phase in unnamed.iter().map(<&str>::from) {
            found.notes.push(format!(
                "No row of {shown} is `{phase}` now. Such a row is unknown, and actions that write it are refused, until \
                 `phases` has your word for it."
            ));
        }
        let unknown: Vec<String> =
            self.values.iter().filter(|it| self.words.iter().all(|(_, known)| known != *it)).cloned().collect();
        if !unknown.is_empty() {
            found.notes.push(format!(
                "These phases of {shown} are shown as unknown, until `phases` places them: {}.",
                list(&unknown)
            ));
        }
        if self.words.iter().chain(&self.filters).any(|(phase, _)| *phase == Failed) {
            found.notes.push(format!(
                "A row of {shown} that has `failed` is shown as stuck, since it does not say whether anything was undone. \
                 If all was, move its word to `compensated`."
            ));
        }
        if found.column("phase").is_none() && self.filters.is_empty() {
            self.filters.push((Unknown, "{}".to_owned()));
            found.notes.push(format!(
                "No column of {shown} looks like a phase, so every row is unknown until `phases` says more."
            ));
        }
        let line = |phase: RowPhase| {
            let filters = self.filters.iter().filter(|(known, _)| *known == phase).map(|(_, filter)| filter.clone());
            let ways: Vec<String> = self.words_for(phase).iter().map(|word| scalar(word)).chain(filters).collect();
            (!ways.is_empty() || unnamed.contains(&phase))
                .then(|| format!("  {}: [{}]", <&str>::from(phase), ways.join(", ")))
        };
        let lines: Vec<String> = ALL.into_iter().filter_map(line).collect();
        found.settings.extend((!lines.is_empty()).then(|| "phases:".to_owned()).into_iter().chain(lines));
    }

    fn words_for(&self, phase: RowPhase) -> Vec<String> {
        self.words.iter().filter(|(known, _)| *known == phase).map(|(_, word)| word.clone()).collect()
    }

    /// Adds a filter, unless the table lacks the column of its first test.
    fn add(&mut self, phase: RowPhase, first: Option<String>, others: &[Option<String>]) {
        let tests = first.map(|first| [first].into_iter().chain(others.iter().flatten().cloned()).collect::<Vec<_>>());
        self.filters.extend(tests.map(|tests| (phase, format!("{{ {} }}", tests.join(", ")))));
    }

    fn add_flags(&mut self, found: &Found) {
        let flag = |role: &Role| Flag::of(&found.candidate, role);
        let [completed, finished, compensating, compensated, failed] =
            [&COMPLETED, &FINISHED, &COMPENSATING, &COMPENSATED, &FAILED].map(flag);
        self.add(Compensated, compensated.is(true), &[]);
        if let Some(phase) = found.column("phase") {
            let forward = self.words_for(Forward);
            let is_going = (!forward.is_empty()).then(|| format!("{}: {}", scalar(&phase.name), list(&forward)));
            return self.add(Compensating, compensating.is(true).filter(|_| is_going.is_some()), &[is_going]);
        }
        let over = Flag(finished.0.or(completed.0));
        // Filters for trouble and for endings come before the others, so each says only what sets it apart from those.
        self.add(Failed, failed.is(true), &[compensating.is(false), compensated.is(false)]);
        let says_how =
            completed.0.is_some_and(|it| it.is_flag) || failed.0.or(compensated.0).or(compensating.0).is_some();
        self.add(
            Completed,
            completed.is(true).or(over.is(true)).filter(|_| says_how),
            &[compensating.is(false), failed.is(false)],
        );
        self.add(Ended, over.is(true), &[]);
        self.add(Compensating, compensating.is(true), &[]);
        self.add(Forward, over.is(false), &[]);
    }

    /// A second status, which says how far the undoing has come.
    async fn add_undo_status(&mut self, sampler: &Sampler<'_>, found: &Found) {
        let Some(column) = found.candidate.column_for(&UNDO_STATUS) else { return };
        for value in sampler.values(&found.candidate, column).await {
            let phase = match plain_phase(&value) {
                Some(Completed | Compensated | Done) => Compensated,
                Some(Failed) => Stuck,
                Some(Forward | Compensating) if !["pending", "notstarted", "new"].contains(&&*plain(&value)) => {
                    Compensating
                }
                _ => continue,
            };
            self.add(phase, Some(format!("{}: {}", scalar(&column.name), scalar(&value))), &[]);
        }
    }
}
