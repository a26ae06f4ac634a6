//! A table that may be worth watching, and the settings that are proposed for one that is.

use std::collections::HashSet;

use config::layout::Sort;

use super::{
    print::{name_for, scalar},
    words::words,
};
use sources::catalogue::{Column, ColumnKind, Table, plain};

/// Any table of the database.
#[derive(Clone)]
pub(super) struct Candidate {
    pub table: Table,
    /// As the configuration names it.
    pub shown: String,
    pub is_readable: bool,
}

/// A key of `columns:`, its possible types (any, if none is listed), and the names that it goes by, likeliest first.
pub(super) struct Role(pub &'static str, pub &'static [ColumnKind], pub &'static str);

/// A table with its proposed settings.
pub(super) struct Found {
    pub sort: Sort,
    pub candidate: Candidate,
    pub layout: Option<&'static str>,
    /// The flow that is proposed for a saga table. A layout may have its own.
    pub flow: Option<String>,
    pub columns: Vec<(&'static str, Column)>,
    /// Further lines of its configuration.
    pub settings: Vec<String>,
    pub notes: Vec<String>,
}

impl Candidate {
    /// Its own name, in the form that names are compared in.
    pub fn plain_name(&self) -> String {
        plain(&self.table.name.name)
    }

    /// Whether its name has any of these in it.
    pub fn is_named(&self, parts: &str) -> bool {
        parts.split_whitespace().any(|part| self.plain_name().contains(part))
    }

    /// The columns that may have this role, likeliest first.
    pub fn columns_for(&self, Role(_, kinds, names): &Role) -> Vec<&Column> {
        let named = |name: &str| self.table.columns().iter().find(|column| plain(&column.name) == name);
        names.split_whitespace().filter_map(named).filter(|it| kinds.is_empty() || kinds.contains(&it.kind())).collect()
    }

    /// The likeliest column for this role.
    pub fn column_for(&self, role: &Role) -> Option<&Column> {
        self.columns_for(role).first().copied()
    }

    /// Why it is left out: it may be `what`, but has no column for this role.
    pub fn lacks(&self, what: &str, role: &str) -> String {
        let has: Vec<_> = self.table.columns().iter().map(|it| format!("{} {}", it.name, it.type_name)).collect();
        format!(
            "{} may be {what}, but no column looks like its `{role}`. It has: {}. Map it with `columns`, or through a view.",
            self.shown,
            has.join(", ")
        )
    }
}

impl Found {
    pub fn new(sort: Sort, candidate: &Candidate) -> Self {
        let (layout, flow, columns, settings, notes) = Default::default();
        Self { sort, candidate: candidate.clone(), layout, flow, columns, settings, notes }
    }

    /// Gives each role the likeliest column that has none yet.
    pub fn map(&mut self, roles: &[&Role]) {
        for role in roles {
            let is_free = |column: &&Column| self.columns.iter().all(|(_, taken)| taken.name != column.name);
            let column = self.candidate.columns_for(role).into_iter().find(is_free).cloned();
            self.columns.extend(column.map(|column| (role.0, column)));
        }
    }

    /// The column that was found for this role.
    pub fn column(&self, role: &str) -> Option<&Column> {
        self.columns.iter().find(|(name, _)| *name == role).map(|(_, column)| column)
    }

    /// Its settings, a line each.
    pub fn lines(&self) -> Vec<String> {
        // These roles are never taken by a column's name alone.
        let is_written = |(role, column): &&(&str, Column)| {
            *role != column.name
                || self.layout.is_some()
                || (self.sort == Sort::Sagas && ["key", "type"].contains(role))
        };
        let columns: Vec<_> =
            self.columns.iter().filter(is_written).map(|(role, it)| format!("{role}: {}", scalar(&it.name))).collect();
        let mut lines = vec![format!("table: {}", scalar(&self.candidate.shown))];
        lines.extend(self.layout.map(|layout| format!("layout: {layout}")));
        lines.extend(self.flow.as_ref().map(|flow| format!("flow: {}", scalar(flow))));
        lines.extend((!columns.is_empty()).then(|| format!("columns: {{ {} }}", columns.join(", "))));
        lines.into_iter().chain(self.settings.iter().cloned()).collect()
    }

    /// What a person should check.
    pub fn doubts(&self) -> Vec<String> {
        let (Candidate { table, shown, is_readable }, mut doubts) = (&self.candidate, self.notes.clone());
        doubts.extend(table.check_nothing_is_hidden().err().map(|hidden| hidden.to_string()));
        doubts.extend(
            (!is_readable).then(|| format!("This role may not read {shown}, so its values were not looked at.")),
        );
        if self.sort != Sort::Idempotency && self.layout.is_none() && self.column("created_at").is_none() {
            doubts.push(format!("{shown} keeps no start times, so ages count from when a row is first seen."));
        }
        let times = self.columns.iter().filter(|(role, _)| role.ends_with("_at")).map(|(_, column)| column);
        let mut times = times.chain(table.columns().iter().filter(|_| self.layout.is_some()));
        doubts.extend(times.find(|column| column.is_local_time()).map(|column| {
            format!(
                "{shown}.{} has no time zone, and is read in the database's, {}. Set the source's `zone` to the one that \
                 your services write in.",
                column.name, table.zone.name
            )
        }));
        doubts
    }
}

/// The name of the flow of a saga table: its own, without the words that every such table has.
pub(super) fn flow_for(candidate: &Candidate) -> String {
    const USUAL: &str = "saga sagas state states instance instances data status";
    let mut words = words(&candidate.table.name.name);
    while words.len() > 1 && words.last().is_some_and(|last| USUAL.split(' ').any(|usual| usual == last)) {
        words.pop();
    }
    name_for(&words.join("_"))
}

/// Gives a number to each flow whose name another has.
pub(super) fn name_flows(found: &mut [Found]) {
    let mut taken = HashSet::new();
    for found in found.iter_mut().filter(|found| found.sort == Sort::Sagas) {
        let Some(name) = found.flow.clone().or(found.layout.map(str::to_owned)) else { continue };
        let mut names = [name.clone()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
        found.flow = names.find(|name| taken.insert(name.clone())).filter(|free| *free != name).or(found.flow.take());
    }
}
