//! How a saga table says each row's phase, as SQL.

use config::{Sagas, Test};
use model::watch::RowPhase;
use store::Result;

use crate::catalogue::{Column, Table, Tests, by_first_rule, passes};

/// The mapping of a table's phases.
pub(super) struct PhaseRules {
    /// The column whose values name phases, if there is one.
    pub column: Option<Column>,
    /// Every column that decides a phase.
    pub columns: Vec<Column>,
    /// A row has the phase of the first that it passes.
    rules: Vec<(Tests, RowPhase)>,
}

impl PhaseRules {
    /// Filters come before single values, as the narrower. A filter that every row passes comes last.
    pub fn new(table: &Table, settings: &Sagas) -> Result<Self> {
        let (phases, mapped) = (&settings.phases, &settings.columns.phase);
        let column = match phases.filters().next() {
            Some(_) => table.optional_column("phase", mapped)?,
            None => Some(table.column("phase", mapped)?),
        };
        let (mut rules, mut last) = (Vec::new(), Vec::new());
        for (phase, filter) in phases.filters() {
            let tests = table.tests("phases", filter)?.map(|tests| (tests, phase));
            if filter.0.is_empty() { &mut last } else { &mut rules }.extend(tests);
        }
        for (column, (phase, value)) in
            column.iter().flat_map(|column| phases.values().map(move |value| (column, value)))
        {
            rules.push((vec![(column.clone(), Test { values: vec![Some(value.clone())], is_negated: false })], phase));
        }
        rules.append(&mut last);
        let mut columns: Vec<Column> = Vec::new();
        for tested in column.iter().chain(rules.iter().flat_map(|(tests, _)| tests).map(|(column, _)| column)) {
            if columns.iter().all(|known| known.name != tested.name) {
                columns.push(tested.clone());
            }
        }
        Ok(Self { column, columns, rules })
    }

    /// An expression for the name of a row's [`RowPhase`].
    pub fn phase(&self) -> String {
        let when =
            |(tests, phase): &(Tests, RowPhase)| format!("when {} then '{}' ", passes(tests), <&str>::from(phase));
        format!("case {}when true then 'unknown' end", self.rules.iter().map(when).collect::<String>())
    }

    /// A condition that a row has not ended. Its values are written out, so that the planner can match it to an index.
    pub fn is_open(&self) -> String {
        let rules: Vec<(&Tests, bool)> = self.rules.iter().map(|(tests, phase)| (tests, !phase.has_ended())).collect();
        by_first_rule(&rules, &self.columns)
    }

    /// A condition that a row waits for a person.
    pub fn is_stuck(&self) -> String {
        let rules = self.rules.iter().map(|(tests, phase)| (tests, phase.has_stopped()));
        by_first_rule(&rules.chain([(&Vec::new(), false)]).collect::<Vec<_>>(), &self.columns)
    }

    /// An expression for what the deciding columns hold, for a person to read.
    pub fn as_is(&self, table: &Table) -> String {
        let said = |column: &Column| {
            let is_alone = self.columns.len() == 1 && self.column.is_some();
            let name = table.dialect.literal(&format!("{} ", if is_alone { "phase" } else { &column.name }));
            format!("{name} || coalesce(left({}, 100), 'null')", column.text())
        };
        let all: Vec<String> = self.columns.iter().map(said).collect();
        if all.is_empty() { "'no phase'".to_owned() } else { all.join(" || ', ' || ") }
    }

    /// The `set` list that puts a row into this phase: its first value, or else its first filter that names one value
    /// for each column.
    pub fn writing(&self, wanted: RowPhase) -> Option<String> {
        let set = |(column, test): &(Column, Test)| match (&test.values[..], test.is_negated) {
            ([None], false) => Some(format!("{column} = null")),
            ([Some(value)], false) => Some(format!("{column} = {}", column.literal(value)?)),
            _ => None,
        };
        let is_value =
            |tests: &Tests| matches!((&tests[..], &self.column), ([(it, _)], Some(column)) if it.name == column.name);
        let mut ways: Vec<&Tests> =
            self.rules.iter().filter(|(_, phase)| *phase == wanted).map(|(tests, _)| tests).collect();
        ways.sort_by_key(|tests| !is_value(tests));
        let list = |tests: &&Tests| Some(tests.iter().map(set).collect::<Option<Vec<_>>>()?.join(", "));
        ways.iter().filter(|tests| !tests.is_empty()).find_map(list)
    }
}
