//! What a table is and what its columns are for, by their names in any spelling: `created_at` is `"CreatedAt"` too.

use store::Result;

use crate::catalogue::{Column, ColumnKind, Table};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Sagas,
    Outbox,
    Idempotency,
}

pub(super) struct Found {
    pub sort: Sort,
    pub table: Table,
    pub schema: String,
    pub name: String,
    /// As the configuration names it.
    pub shown: String,
    pub columns: Vec<(&'static str, Column)>,
    /// Further lines of its configuration.
    pub settings: Vec<String>,
    pub doubts: Vec<String>,
    /// The index that keeps watching it cheap.
    pub index: Option<String>,
}

/// A key of `columns:`, whether a table must have it, its possible types (any, if none is listed), and the names that
/// it goes by, likeliest first.
struct Role(&'static str, bool, &'static [ColumnKind], &'static str);

const TIME: &[ColumnKind] = &[ColumnKind::Time, ColumnKind::Number];
const CREATED: Role = Role(
    "created_at",
    false,
    TIME,
    "createdat createdon createdonutc creationtime createddate created startedat insertedat publicationdate occurredat \
     occurredon occurredonutc timestamp senttime",
);
const SAGAS: &[Role] = &[
    Role("id", true, &[], "id sagaid correlationid workflowid orderid"),
    Role("step", true, &[ColumnKind::Number], "step currentstep stepindex stepnumber completedsteps finishedsteps"),
    Role("phase", true, &[], "phase status state sagastatus currentstate"),
    Role("payload", false, &[], "payload data context sagadata body"),
    Role("last_error", false, &[], "lasterror error errormessage failurereason"),
    CREATED,
];
const OUTBOX: &[Role] = &[
    Role("id", true, &[], "id dbid sequencenumber messageid eventid"),
    Role("event_id", false, &[], "eventid"),
    Role("status", false, &[ColumnKind::Other], "status state statusname"),
    Role("topic", true, &[], "topic eventtype type destination messagetype eventname subject"),
    Role("key", false, &[], "key aggregateid partitionkey messagekey entityid correlationid"),
    Role("payload", true, &[], "payload serializedevent content body data"),
    CREATED,
    Role(
        "published_at",
        false,
        &[ColumnKind::Time, ColumnKind::Boolean, ColumnKind::Number],
        "publishedat processedat processedon processedonutc sentat deliveredat dispatchedat completiondate published \
         processed sent ispublished isprocessed",
    ),
];
const IDEMPOTENCY: &[Role] = &[
    Role("key", true, &[], "key idempotencykey messageid requestid eventid id"),
    Role("state", false, &[ColumnKind::Other], "state status"),
    Role("workflow", false, &[], "workflow"),
    Role("step", false, &[], "step consumerid consumer handler"),
    Role("status", false, &[ColumnKind::Number], "status statuscode responsestatus responsecode"),
    Role("reply", false, &[], "reply body result response responsebody"),
    CREATED,
    Role("expires_at", false, TIME, "expiresat expireat expireson expiry validuntil"),
];

pub(super) fn plain(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}

impl Sort {
    /// What a table with this name may be.
    pub fn of_name(table: &str) -> Option<Self> {
        let name = plain(table);
        let has = |words: &str| words.split(' ').any(|word| name.contains(word));
        if has("idempoten dedup inbox receivedmessage processedmessage processedevent") {
            Some(Self::Idempotency)
        } else if has("outbox") || ["eventpublication", "message"].contains(&&*name) {
            Some(Self::Outbox)
        } else {
            has("saga workflow orchestrat").then_some(Self::Sagas)
        }
    }
}

impl Found {
    /// The column that was found for this role.
    pub fn column(&self, role: &str) -> Option<&Column> {
        self.columns.iter().find(|(name, _)| *name == role).map(|(_, column)| column)
    }
}

/// An error says why a table with such a name was left out.
pub(super) fn recognise(
    sort: Sort,
    table: Table,
    schema: String,
    name: String,
    shown: String,
) -> Result<Found, String> {
    let (roles, what) = match sort {
        Sort::Sagas => (SAGAS, "a saga table"),
        Sort::Outbox => (OUTBOX, "an outbox"),
        Sort::Idempotency => (IDEMPOTENCY, "an idempotency table"),
    };
    let mut columns = Vec::new();
    for Role(role, is_needed, kinds, names) in roles {
        let fits = |name: &str, column: &Column| {
            plain(&column.name) == name && (kinds.is_empty() || kinds.contains(&column.kind()))
        };
        let mut fitting =
            names.split_whitespace().filter_map(|name| table.columns().iter().find(|column| fits(name, column)));
        // An outbox's `id` may be a name only: Eventuate leaves it empty where it numbers its rows in `dbid`.
        let unique = fitting.clone().find(|column| sort == Sort::Outbox && *role == "id" && column.is_unique());
        match unique.or_else(|| fitting.next()) {
            Some(column) => columns.push((*role, column.clone())),
            None if *is_needed => {
                let has: Vec<_> =
                    table.columns().iter().map(|column| format!("{} {}", column.name, column.type_name)).collect();
                let hint = if *role == "step" { ", a number that counts finished steps" } else { "" };
                return Err(format!(
                    "{shown} may be {what}, but no column looks like its `{role}`{hint}. It has: {}. \
                     Map it with `columns`, or through a view.",
                    has.join(", ")
                ));
            }
            None => {}
        }
    }
    let mut found =
        Found { sort, table, schema, name, shown, columns, settings: Vec::new(), doubts: Vec::new(), index: None };
    found.allow_for_gaps();
    Ok(found)
}

impl Found {
    fn allow_for_gaps(&mut self) {
        let shown = self.shown.clone();
        if self.sort == Sort::Outbox && self.column("key").is_none() {
            self.columns.push(("key", self.columns[0].1.clone()));
            self.doubts.push(format!(
                "{shown} has no key column, so its messages are not tied to workflows and have no order."
            ));
        }
        if self.sort != Sort::Idempotency && self.column("created_at").is_none() {
            self.doubts.push(format!("{shown} keeps no start times, so ages count from when a row is first seen."));
        }
        for (_, column) in self.columns.iter().filter(|(role, column)| role.ends_with("_at") && column.is_local_time())
        {
            self.doubts.push(format!(
                "{shown}.{} has no time zone, and is read in the database's, {}. Set the source's `zone` to the one that \
                 your services write in.",
                column.name, self.table.zone.name
            ));
        }
    }
}
