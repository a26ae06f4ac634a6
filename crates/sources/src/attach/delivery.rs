//! How a team's outbox says what has been delivered, and what handing it to our relay would need.

use super::{
    print::list,
    recognise::{Found, plain},
};
use crate::catalogue::ColumnKind;

/// The keys of `statuses:`, each with the words that mean it, the plainest first.
const STATUSES: [(&str, &str); 3] = [
    (
        "pending",
        "pending new created unpublished unsent unprocessed ready scheduled queued waiting retry retrying failed error",
    ),
    ("delivered", "published sent delivered processed dispatched succeeded success completed done"),
    ("cancelled", "cancelled canceled discarded skipped"),
];

/// `values` are those that its status column has, if it has one.
pub(super) fn describe(found: &mut Found, values: &[String]) {
    let has = |name: &str| found.table.columns().iter().any(|column| column.name == name);
    let (is_mass_transit, is_modulith) = (has("SequenceNumber") && has("OutboxId"), has("completion_date"));
    let shown = found.shown.clone();
    if is_modulith && found.column("status").is_some() {
        // Its status PUBLISHED means that no listener has finished yet.
        found.columns.retain(|(role, _)| *role != "status");
        found.settings.push("statuses: {}".to_owned());
    }
    describe_statuses(found, values);
    if is_mass_transit {
        found.settings.push("deleted_on_delivery: true".to_owned());
    } else if found.column("published_at").or(found.column("status")).is_none() {
        found.settings.push("marks_delivery: false".to_owned());
        found.doubts.push(format!(
            "No column of {shown} says what was delivered, so its backlog is unknown. If one does, remove `marks_delivery` \
             and map `published_at` or `status`. If delivered rows are deleted, write `deleted_on_delivery: true` instead."
        ));
    } else {
        note_what_relaying_needs(found);
    }
}

fn describe_statuses(found: &mut Found, values: &[String]) {
    let (shown, Some(column)) = (found.shown.clone(), found.column("status").map(|column| column.name.clone())) else {
        return;
    };
    let meaning = |words: &str| -> Vec<String> {
        words.split(' ').flat_map(|word| values.iter().filter(move |value| plain(value) == word)).cloned().collect()
    };
    let known: Vec<_> = STATUSES
        .iter()
        .map(|(state, words)| (state, meaning(words)))
        .filter(|(_, values)| !values.is_empty())
        .collect();
    if known.is_empty() {
        found.columns.retain(|(role, _)| *role != "status");
        found.doubts.push(format!(
            "{shown}.{column} may say what was delivered, but its values were not understood: {}. Explain them with `statuses`.",
            list(values)
        ));
        return;
    }
    let lists: Vec<String> = known.iter().map(|(state, values)| format!("{state}: {}", list(values))).collect();
    found.settings.push(format!("statuses: {{ {} }}", lists.join(", ")));
    let others: Vec<String> =
        values.iter().filter(|value| !known.iter().any(|(_, known)| known.contains(value))).cloned().collect();
    let others = if others.is_empty() { String::new() } else { format!(", as {} will", list(&others)) };
    found.doubts.push(format!(
        "The `statuses` of {shown} come from the words in its {column}. The relay would send every `pending` one, \
         and a value that is not listed reads as unknown{others}."
    ));
}

fn note_what_relaying_needs(found: &mut Found) {
    let (shown, Some(id)) = (found.shown.clone(), found.column("id").cloned()) else { return };
    if !id.is_unique() {
        found.doubts.push(format!("{shown}.{} is not known to be unique, so the table can only be watched.", id.name));
    }
    let has_keys = found.column("key").is_some_and(|key| key.name != id.name);
    let is_ordered = id.kind() == ColumnKind::Number
        || found.table.columns().iter().any(|column| column.is_serial())
        || found.column("created_at").is_some_and(|column| column.grows_with_each_row());
    if has_keys && !is_ordered {
        found.doubts.push(format!(
            "No column of {shown} gives the order of a key's messages. To relay it, add an identity column, map `order`, \
             or set `ordered: false`."
        ));
    }
}
