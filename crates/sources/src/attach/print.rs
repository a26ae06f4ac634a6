//! The proposal as text. All of it is YAML, so it can be appended to a configuration as it is.

use std::collections::BTreeSet;

use super::recognise::{Found, Sort};
use crate::catalogue::quote;

const ROLE: &str = "sagadesk";

/// A name that a source or a flow can have.
pub(super) fn name_for(text: &str) -> String {
    let name = text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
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

pub(super) fn proposal(database: &str, found: &[Found], doubts: &[String]) -> String {
    let name = name_for(database);
    let variable = format!("{}_DATABASE_URL", name.to_uppercase());
    let of = |sort: Sort| found.iter().filter(move |it| it.sort == sort);
    let mut lines =
        vec![format!("# For sagadesk.yaml. Set {variable} to the database's address."), "sources:".to_owned()];
    // A source has one outbox and one idempotency table, so a second of either gets a source of its own.
    for place in 0..of(Sort::Outbox).count().max(of(Sort::Idempotency).count()).max(1) {
        let name = if place == 0 { name.clone() } else { format!("{name}_{}", place + 1) };
        lines.extend([format!("  {}:", scalar(&name)), format!("    postgres: ${{{variable}}}")]);
        lines.push("    # writable: true   # lets operators act on rows; without it they are only watched".to_owned());
        for (index, sagas) in of(Sort::Sagas).filter(|_| place == 0).enumerate() {
            lines.extend((index == 0).then(|| "    sagas:".to_owned()));
            lines.extend(block(sagas, "      - ", "        "));
        }
        for (sort, key) in [(Sort::Outbox, "outbox"), (Sort::Idempotency, "idempotency")] {
            if let Some(table) = of(sort).nth(place) {
                lines.push(format!("    {key}:"));
                lines.extend(block(table, "      ", "      "));
            }
        }
    }
    let schemas: BTreeSet<_> = found.iter().map(|it| quote(&it.schema)).collect();
    let usage = schemas.iter().map(|schema| format!("grant usage on schema {schema} to {ROLE};"));
    let reads = found.iter().map(|it| format!("grant select on {} to {ROLE};", it.table));
    let sections: [(&str, Vec<String>); 4] = [
        ("Watching needs these grants and no more:", usage.chain(reads).collect()),
        ("With `writable: true`, also:", found.iter().filter_map(write_grant).collect()),
        ("A large saga table needs this index:", found.iter().filter_map(|it| it.index.clone()).collect()),
        ("Check these, which could not be worked out:", doubts.iter().map(|doubt| format!("- {doubt}")).collect()),
    ];
    for (title, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
        lines.extend([String::new(), format!("# {title}")]);
        // A name with a line break in it would end the comment.
        lines.extend(items.iter().map(|item| format!("#   {}", item.replace(char::is_control, " "))));
    }
    lines.join("\n") + "\n"
}

fn block(found: &Found, first: &str, indent: &str) -> Vec<String> {
    let renamed = found.columns.iter().filter(|(role, column)| *role != column.name);
    let renamed: Vec<_> = renamed.map(|(role, column)| format!("{role}: {}", scalar(&column.name))).collect();
    let columns = (!renamed.is_empty()).then(|| format!("columns: {{ {} }}", renamed.join(", ")));
    let rest = columns.iter().chain(&found.settings).map(|line| format!("{indent}{line}"));
    [format!("{first}table: {}", scalar(&found.shown))].into_iter().chain(rest).collect()
}

fn write_grant(found: &Found) -> Option<String> {
    let update = |roles: &[&str]| {
        let columns: Vec<_> = roles.iter().filter_map(|role| found.column(role)).map(ToString::to_string).collect();
        (!columns.is_empty()).then(|| format!("update ({})", columns.join(", ")))
    };
    let right = match found.sort {
        Sort::Sagas => update(&["step", "phase", "payload", "last_error"]),
        Sort::Outbox => update(&["published_at", "status"]),
        Sort::Idempotency if found.column("expires_at").is_some() => Some("update, delete".to_owned()),
        Sort::Idempotency => found.column("state").map(|_| "delete".to_owned()),
    };
    Some(format!("grant {} on {} to {ROLE};", right?, found.table))
}
