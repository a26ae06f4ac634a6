//! The proposal as text. All of it is YAML, so it can be appended to a configuration as it is.

use std::collections::BTreeSet;

use config::layout::Sort;

use super::{found::Found, preview::Preview};
use sources::{
    catalogue::{Column, Table},
    database::{Dialect, quote},
};

const ROLE: &str = "sagadesk";

/// A name that a source or a flow can have.
pub(super) fn name_for(text: &str) -> String {
    let name =
        text.chars().take(50).collect::<String>().to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    Some(name.trim_matches('_')).filter(|name| name.starts_with(char::is_alphabetic)).unwrap_or("team").to_owned()
}

pub(super) fn scalar(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        && !["true", "false", "null", "yes", "no", "on", "off", "y", "n"].contains(&&*text.to_lowercase());
    if is_word { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

/// These texts as a YAML list.
pub fn list(texts: &[String]) -> String {
    format!("[{}]", texts.iter().map(|text| scalar(text)).collect::<Vec<_>>().join(", "))
}

/// The proposed `sources`.
pub(super) struct Configuration {
    lines: Vec<String>,
    variable: String,
    dialect: Dialect,
}

impl Configuration {
    pub fn new(database: &str, dialect: Dialect, found: &[Found]) -> Self {
        let name = name_for(database);
        let variable = format!("{}_DATABASE_URL", name.to_uppercase());
        // The names of sagadesk's own sources are not free.
        let name = if [model::ids::OWN_SOURCE, model::ids::EVENTS_SOURCE].contains(&&*name) {
            format!("{name}_db")
        } else {
            name
        };
        let of = |sort: Sort| found.iter().filter(move |it| it.sort == sort);
        let mut lines =
            vec![format!("# For sagadesk.yaml. Set {variable} to the database's address."), "sources:".to_owned()];
        // A source has one outbox and one idempotency table, so a second of either gets a source of its own.
        for place in 0..of(Sort::Outbox).count().max(of(Sort::Idempotency).count()).max(1) {
            let name = if place == 0 { name.clone() } else { format!("{name}_{}", place + 1) };
            lines.extend([format!("  {}:", scalar(&name)), format!("    {}: ${{{variable}}}", scheme(dialect))]);
            if found.iter().any(|it| it.layout.is_none()) {
                lines.push(
                    "    # writable: true   # lets operators act on rows; without it they are only watched".to_owned(),
                );
            }
            for (index, sagas) in of(Sort::Sagas).filter(|_| place == 0).enumerate() {
                lines.extend((index == 0).then(|| "    sagas:".to_owned()));
                lines.extend(
                    sagas
                        .lines()
                        .iter()
                        .zip(0..)
                        .map(|(line, n)| format!("      {} {line}", if n == 0 { '-' } else { ' ' })),
                );
            }
            for sort in [Sort::Outbox, Sort::Idempotency] {
                if let Some(table) = of(sort).nth(place) {
                    lines.push(format!("    {}:", sort.key()));
                    lines.extend(table.lines().iter().map(|line| format!("      {line}")));
                }
            }
        }
        Self { lines, variable, dialect }
    }

    /// Its text, with an address that stands for the real one.
    pub fn with_any_address(&self) -> String {
        self.lines
            .join("\n")
            .replace(&format!("${{{}}}", self.variable), &format!("{}://localhost/any", scheme(self.dialect)))
    }

    /// Its text, and after that all that a person should read.
    pub fn with_comments(&self, found: &[Found], preview: &Preview, doubts: &[String]) -> String {
        let tables = || found.iter().map(|it| &it.candidate.table).chain(&preview.step_tables);
        let schemas = found
            .iter()
            .filter(|_| self.dialect == Dialect::Postgres)
            .filter_map(|it| it.candidate.table.name.schema.as_deref());
        let schemas: BTreeSet<String> = schemas.map(quote).collect();
        let usage = schemas.iter().map(|schema| format!("grant usage on schema {schema} to {ROLE};"));
        let reads = tables().map(|table| grant("select", table));
        let writes =
            preview.written.iter().filter_map(|(table, columns)| Some(grant(&update_of(columns.iter())?, table)));
        let sections: [(&str, Vec<String>); 5] = [
            (
                "Some rows, as the desk will read them. If one reads wrong, correct its table's settings above.",
                preview.rows.clone(),
            ),
            ("Watching needs these grants and no more:", usage.chain(reads).collect()),
            ("With `writable: true`, also:", writes.chain(found.iter().filter_map(write_grant)).collect()),
            ("Large tables need these indexes:", preview.indexes.clone()),
            ("Check these:", doubts.iter().map(|doubt| format!("- {doubt}")).collect()),
        ];
        let mut lines = self.lines.clone();
        for (title, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
            lines.extend([String::new(), format!("# {title}")]);
            // A name with a line break in it would end the comment.
            lines.extend(items.iter().map(|item| format!("#   {}", item.replace(char::is_control, " "))));
        }
        lines.join("\n") + "\n"
    }
}

fn scheme(dialect: Dialect) -> &'static str {
    if dialect == Dialect::MySql { "mysql" } else { "postgres" }
}

fn grant(right: &str, table: &Table) -> String {
    format!("grant {right} on {} to {ROLE};", table.for_people())
}

fn update_of<'a>(columns: impl Iterator<Item = &'a Column>) -> Option<String> {
    let names: Vec<String> = columns.map(|column| column.dialect.quote_for_people(&column.name)).collect();
    (!names.is_empty()).then(|| format!("update ({})", names.join(", ")))
}

fn write_grant(found: &Found) -> Option<String> {
    let table = &found.candidate.table;
    let right = match found.sort {
        _ if found.layout.is_some() => None,
        Sort::Sagas => None,
        Sort::Outbox => {
            let of_marks = update_of(["published_at", "status"].iter().filter_map(|role| found.column(role)));
            // MySQL lets a row be locked only with the right to all of its columns.
            of_marks.map(|right| if table.dialect == Dialect::MySql { "update".to_owned() } else { right })
        }
        Sort::Idempotency if found.column("expires_at").is_some() => Some("update, delete".to_owned()),
        Sort::Idempotency => found.column("state").map(|_| "delete".to_owned()),
    };
    Some(grant(&right?, table))
}
