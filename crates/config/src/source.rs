//! A team's database, and the tables in it that we watch or work on.

use std::{collections::HashSet, num::NonZeroU16, str::FromStr};

use bytesize::ByteSize;
use model::{
    flow::Retry,
    json::{Path, Segment},
    time::Span,
    view::Capture,
};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Filter, Sagas, Signs, SourceUrl, TableName,
    database_url::NOT_AN_ADDRESS,
    filter::Values,
    layout::{self, Sort},
    place,
    source_url::{NOT_MYSQL, is_mysql},
};

/// The settings of one source on PostgreSQL or MySQL.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    #[serde(rename = "postgres", alias = "mysql")]
    pub url: SourceUrl,
    /// The time zone of the columns that hold local times, such as `Asia/Seoul`.
    pub zone: Option<String>,
    #[serde(default)]
    pub writable: bool,
    /// The runner of `sagas` checks that a row is unchanged when it saves it, so a row that it has can be acted on.
    #[serde(default)]
    pub fenced: bool,
    #[serde(default)]
    pub sagas: Vec<Sagas>,
    pub outbox: Option<Outbox>,
    pub idempotency: Option<Idempotency>,
}

/// The settings of a source's outbox.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Outbox {
    pub table: TableName,
    /// The library whose table it is. Such a table is only watched.
    pub layout: Option<String>,
    pub columns: OutboxColumns,
    /// The pending rows that the team's relay has failed with and still tries, and those that it has given up.
    pub failing: Option<Filter>,
    pub parked: Option<Filter>,
    /// False for a table whose rows are read from the database's log, and never marked.
    pub marks_delivery: bool,
    /// The team's relay deletes what it has delivered, so every row is pending.
    pub deleted_on_delivery: bool,
    /// What the values of the `status` column mean. With no values, that column is not about delivery.
    pub statuses: Option<Statuses>,
    /// False lets the relay take a table that does not say in which order a key's messages were written.
    pub ordered: bool,
    /// A larger message is parked without being read.
    pub max_message_size: ByteSize,
    /// Without it the team's own relay delivers, and we watch.
    pub relay_to: Option<String>,
    pub capture: Capture,
    poll_every: Option<Span>,
    /// Deliveries at once.
    pub max_in_flight: NonZeroU16,
    pub retry: Retry,
    /// Refusals after which a message is parked.
    pub tries: NonZeroU16,
    /// How long consumers remember a message.
    pub keys_last: Span,
    /// Hands the table to housekeeping, which removes delivered messages this old.
    pub keep_for: Option<Span>,
}

impl Default for Outbox {
    fn default() -> Self {
        Self {
            table: TableName::ours("outbox"),
            layout: None,
            columns: OutboxColumns::default(),
            failing: None,
            parked: None,
            marks_delivery: true,
            deleted_on_delivery: false,
            statuses: None,
            ordered: true,
            max_message_size: ByteSize::mib(16),
            relay_to: None,
            capture: Capture::Poll,
            poll_every: None,
            max_in_flight: const { NonZeroU16::new(64).unwrap() },
            retry: Retry::default(),
            tries: const { NonZeroU16::new(10).unwrap() },
            keys_last: Span::seconds(14 * 86_400),
            keep_for: None,
        }
    }
}

impl Outbox {
    /// How often the relay scans the table when nothing wakes it.
    pub fn poll_every(&self) -> Span {
        self.poll_every.unwrap_or(match self.capture {
            Capture::Poll => std::time::Duration::from_millis(250).into(),
            Capture::Cdc => Span::seconds(10),
        })
    }
}

/// What an outbox's `status` column calls each state. The relay and the actions write the first value.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Statuses {
    pub pending: Values,
    pub delivered: Values,
    /// Never to be sent.
    pub cancelled: Values,
}

impl Statuses {
    /// Every value that has a meaning.
    pub fn all(&self) -> impl Iterator<Item = &String> + Clone {
        self.pending.0.iter().chain(&self.delivered.0).chain(&self.cancelled.0)
    }
}

/// Each defaults to the column of its own name, but for `order` and `tries`.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutboxColumns {
    pub id: Option<String>,
    pub event_id: Option<String>,
    pub topic: Option<String>,
    pub key: Option<String>,
    pub payload: Option<String>,
    pub created_at: Option<String>,
    pub published_at: Option<String>,
    pub status: Option<String>,
    /// Grows from each message of a key to the next.
    pub order: Option<String>,
    /// How often the team's relay has tried a message.
    pub tries: Option<String>,
}

/// The settings of a source's idempotency table.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Idempotency {
    pub table: TableName,
    /// The library whose table it is. Such a table is only watched.
    pub layout: Option<String>,
    pub columns: IdempotencyColumns,
    /// How a row says that its claim is running: by its `state` column, or by others.
    pub running: Option<Signs>,
    pub hung_after: Span,
    /// Hands the table to housekeeping, which removes the keys that are past their expiry.
    pub expire: bool,
}

impl Default for Idempotency {
    fn default() -> Self {
        Self {
            table: TableName::ours("idempotency"),
            layout: None,
            columns: IdempotencyColumns::default(),
            running: None,
            hung_after: Span::seconds(5 * 60),
            expire: false,
        }
    }
}

/// Each defaults to the column of its own name.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IdempotencyColumns {
    pub key: Option<String>,
    pub state: Option<String>,
    pub workflow: Option<String>,
    pub step: Option<String>,
    pub status: Option<String>,
    pub reply: Option<String>,
    pub created_at: Option<String>,
    pub expires_at: Option<String>,
}

impl Source {
    /// A database that is only read, with no table named yet.
    pub fn at(url: SourceUrl) -> Self {
        Self { url, zone: None, writable: false, fenced: false, sagas: Vec::new(), outbox: None, idempotency: None }
    }

    /// Whether a hung claim in its idempotency table may be deleted.
    pub fn may_release_keys(&self) -> bool {
        self.writable && self.idempotency.as_ref().is_some_and(|keys| keys.layout.is_none())
    }

    /// An error names the place under the source, the cause and the remedy.
    pub fn check(&self) -> Result<(), (&'static [&'static str], &'static str)> {
        // PostgreSQL would take `+09` or `UTC+9` for nine hours west, and `CST` for whichever it knows by that name.
        let is_mysql = matches!(self.url, SourceUrl::MySql(_));
        let is_unknown = |zone: &String| is_mysql && chrono_tz::Tz::from_str(zone).is_err();
        if self.zone.as_ref().is_some_and(|zone| (zone != "UTC" && !zone.contains('/')) || is_unknown(zone)) {
            return Err((&["zone"], "this is not the name of a time zone.\nWrite UTC, or such as Asia/Seoul."));
        }
        if self.idempotency.as_ref().is_some_and(|keys| keys.expire) && !self.writable {
            let message = "the expiry removes keys, but this source is not writable.\n\
                           Add `writable: true`, or remove `expire`.";
            return Err((&["idempotency", "expire"], message));
        }
        if self.idempotency.as_ref().is_some_and(|keys| keys.expire && keys.layout.is_some()) {
            return Err((
                &["idempotency", "expire"],
                "this table is its library's, which removes its own keys.\nRemove `expire`.",
            ));
        }
        let Some(outbox) = &self.outbox else { return Ok(()) };
        if outbox.layout.is_some() && (outbox.relay_to.is_some() || outbox.keep_for.is_some()) {
            let message = "this table is its library's, which delivers and removes its messages.\n\
                           Remove `relay_to` and `keep_for` to only watch it.";
            return Err((&["outbox", "layout"], message));
        }
        if outbox.relay_to.is_some() && (outbox.failing.is_some() || outbox.parked.is_some()) {
            let message = "`failing` and `parked` are about your own relay's tries, and sagadesk's keeps its own.\n\
                           Remove them, or remove `relay_to`.";
            return Err((&["outbox", "relay_to"], message));
        }
        if outbox.capture == Capture::Cdc && is_mysql {
            return Err((
                &["outbox", "capture"],
                "sagadesk cannot read MySQL's log.\nRemove `capture`, and the relay polls.",
            ));
        }
        if !outbox.marks_delivery && (outbox.relay_to.is_some() || outbox.keep_for.is_some()) {
            let message = "the relay and the clean-up must know what has been delivered, and this table does not say.\n\
                Remove `relay_to` and `keep_for` to only watch it.";
            return Err((&["outbox", "marks_delivery"], message));
        }
        if outbox.deleted_on_delivery && (outbox.relay_to.is_some() || outbox.keep_for.is_some()) {
            let message = "sagadesk's relay marks what it delivers, and cannot take over from one that deletes.\n\
                           Remove `relay_to` and `keep_for` to only watch it.";
            return Err((&["outbox", "deleted_on_delivery"], message));
        }
        let statuses: Vec<&String> = outbox.statuses.iter().flat_map(Statuses::all).collect();
        if statuses.iter().collect::<HashSet<_>>().len() < statuses.len() {
            return Err((&["outbox", "statuses"], "a value is here twice.\nGive each one meaning."));
        }
        if outbox.columns.status.is_some() && statuses.is_empty() {
            let message = "nothing says what this column's values mean.\n\
                           Add such as `statuses: { pending: NEW, delivered: SENT }`.";
            return Err((&["outbox", "columns", "status"], message));
        }
        if !(ByteSize::kib(4)..=ByteSize::mib(128)).contains(&outbox.max_message_size) {
            return Err((&["outbox", "max_message_size"], "this size is out of range.\nWrite from 4KiB to 128MiB."));
        }
        if outbox.relay_to.is_some() && !self.writable {
            let message = "the relay marks what it delivers, but this source is not writable.\n\
                           Add `writable: true`, or remove `relay_to` to only watch.";
            return Err((&["outbox", "relay_to"], message));
        }
        if outbox.keep_for.is_some() && !self.writable {
            let message = "the clean-up removes delivered messages, but this source is not writable.\n\
                           Add `writable: true`, or remove `keep_for`.";
            return Err((&["outbox", "keep_for"], message));
        }
        if outbox.capture == Capture::Cdc && outbox.relay_to.is_none() {
            let message = "change data capture wakes the relay, but this outbox is only watched.\n\
                           Add `relay_to`, or remove `capture`.";
            return Err((&["outbox", "capture"], message));
        }
        if outbox.poll_every().duration().as_millis() < 10 {
            return Err((&["outbox", "poll_every"], "the time between polls is under 10ms.\nWrite 10ms or more."));
        }
        if outbox.retry.first.duration().is_zero() || outbox.retry.max < outbox.retry.first {
            let message = "`first` is zero or longer than `max`.\nWrite such as { first: 1s, max: 1m }.";
            return Err((&["outbox", "retry"], message));
        }
        Ok(())
    }
}

/// Fills in what each source takes from its layouts and from its kind of database, before it is read.
pub(crate) fn complete(configuration: &mut Value) -> Result<(), (Path, String)> {
    let sources = configuration.get_mut("sources").and_then(Value::as_object_mut);
    for (name, source) in sources.into_iter().flatten() {
        let at = |key: &str| place(&["sources", name, key]);
        if source["postgres"].as_str().is_some_and(is_mysql) {
            return Err((at("postgres"), format!("{NOT_AN_ADDRESS} MySQL's goes under `mysql`.")));
        }
        if source["mysql"].as_str().is_some_and(|url| !is_mysql(url)) {
            return Err((at("mysql"), NOT_MYSQL.to_owned()));
        }
        let is_mysql = source.get("mysql").is_some();
        let tables = source.get_mut("sagas").and_then(Value::as_array_mut).into_iter().flatten();
        for (index, table) in tables.enumerate() {
            layout::apply(Sort::Sagas, table).map_err(|message| (at("sagas").then(Segment::Index(index)), message))?;
        }
        for sort in [Sort::Outbox, Sort::Idempotency] {
            let Some(table) = source.get_mut(sort.key()) else { continue };
            layout::apply(sort, table).map_err(|message| (at(sort.key()), message))?;
            // MySQL has no schemas within a database, so `sagadesk sql --mysql` puts ours in front of the names.
            if let Some(table) = table.as_object_mut().filter(|_| is_mysql) {
                table.entry("table").or_insert(format!("sagadesk_{}", sort.key()).into());
            }
        }
    }
    Ok(())
}
