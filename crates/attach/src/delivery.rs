//! A hand-built outbox: its columns, how it says what has been delivered, and what handing it to our relay would need.

use config::layout::Sort;

use super::{
    found::{Candidate, Found, Role},
    print::list,
    recognise::CREATED,
    sample::Sampler,
};
use sources::catalogue::{ColumnKind, plain};

const ID: Role = Role("id", &[], "id dbid sequencenumber outboxid messageid eventid seq sequence position uuid");
const EVENT_ID: Role = Role("event_id", &[], "eventid");
const TOPIC: Role =
    Role("topic", &[], "topic eventtype type destination messagetype eventname routingkey subject name channel kind");
const KEY: Role =
    Role("key", &[], "key aggregateid partitionkey messagekey msgkey entityid correlationid orderid sagaid");
pub(super) const STATUS: Role = Role("status", &[ColumnKind::Other], "status state statusname outboxstatus");
pub(super) const PAYLOAD: Role =
    Role("payload", &[], "payload serializedevent content body data eventdata eventpayload message");
pub(super) const MARK: Role = Role(
    "published_at",
    &[ColumnKind::Time, ColumnKind::Boolean, ColumnKind::Number],
    "publishedat publishedon processedat processedon processedonutc processeddate sentat senton deliveredat dispatchedat \
     relayedat completiondate published processed sent dispatched delivered ispublished isprocessed issent isdispatched",
);

/// The keys of `statuses:`, each with the words that mean it, the plainest first.
const STATUSES: [(&str, &str); 3] = [
    (
        "pending",
        "pending new created unpublished unsent unprocessed ready scheduled queued waiting retry retrying failed error",
    ),
    ("delivered", "published sent delivered processed dispatched succeeded success completed done"),
    ("cancelled", "cancelled canceled discarded skipped"),
];

/// The settings for an outbox. An error says why it is left out.
pub(super) async fn describe(sampler: &Sampler<'_>, candidate: &Candidate) -> Result<Found, String> {
    let mut found = Found::new(Sort::Outbox, candidate);
    // An `id` may be a name only, and another column number the rows.
    let ids = candidate.columns_for(&ID);
    let id = ids.iter().copied().chain(candidate.table.columns()).find(|id| id.is_unique()).or(ids.first().copied());
    let id = id.ok_or_else(|| candidate.lacks("an outbox", "id"))?;
    found.columns.push(("id", id.clone()));
    found.map(&[&EVENT_ID, &STATUS, &TOPIC, &KEY, &PAYLOAD, &CREATED, &MARK]);
    found.column("payload").ok_or_else(|| candidate.lacks("an outbox", "payload"))?;
    // A time that cannot be null is there from the start.
    found
        .columns
        .retain(|(role, column)| *role != "published_at" || column.kind() != ColumnKind::Time || column.is_nullable);

    let shown = &candidate.shown;
    if found.column("key").is_none() {
        found.columns.push(("key", id.clone()));
        found
            .notes
            .push(format!("{shown} has no key column, so its messages are not tied to workflows and have no order."));
    }
    if let Some(status) = found.column("status").cloned() {
        describe_statuses(&mut found, &sampler.values(candidate, &status).await);
    }
    if found.column("published_at").or(found.column("status")).is_none() {
        found.settings.push("marks_delivery: false".to_owned());
        found.notes.push(format!(
            "No column of {shown} says what was delivered, so its backlog is unknown. If one does, remove `marks_delivery` \
             and map `published_at` or `status`. If delivered rows are deleted, write `deleted_on_delivery: true` instead."
        ));
    } else {
        note_what_relaying_needs(&mut found);
    }
    Ok(found)
}

fn describe_statuses(found: &mut Found, values: &[String]) {
    let (shown, Some(column)) =
        (found.candidate.shown.clone(), found.column("status").map(|column| column.name.clone()))
    else {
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
        found.notes.push(format!(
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
    found.notes.push(format!(
        "The `statuses` of {shown} come from the words in its {column}. The relay would send every `pending` one, \
         and a value that is not listed reads as unknown{others}."
    ));
}

fn note_what_relaying_needs(found: &mut Found) {
    let (shown, Some(id)) = (found.candidate.shown.clone(), found.column("id").cloned()) else { return };
    if !id.is_unique() {
        found.notes.push(format!("{shown}.{} is not known to be unique, so the table can only be watched.", id.name));
    }
    let has_keys = found.column("key").is_some_and(|key| key.name != id.name);
    let is_ordered = id.kind() == ColumnKind::Number
        || found.candidate.table.columns().iter().any(|column| column.is_serial())
        || found.column("created_at").is_some_and(|column| column.grows_with_each_row());
    if has_keys && !is_ordered {
        found.notes.push(format!(
            "No column of {shown} gives the order of a key's messages. To relay it, add an identity column, map `order`, \
             or set `ordered: false`."
        ));
    }
}
