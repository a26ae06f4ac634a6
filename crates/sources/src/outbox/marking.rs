//! Writing to an outbox table what has become of its messages. No write reaches a row that it was not meant for.

use std::{
    collections::HashSet,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use futures::TryStreamExt;
use model::{problem::Problem, view::Capture};
use sqlx::{AssertSqlSafe, PgConnection};
use store::{Failures, Heading, Result};

use super::{BRIEF, Outbox, marks::Writes, table::OutboxTable};
use crate::{Document, down, source::without_values};

/// An expression that names one version of one row. An id does not: an emptied table may give it out again.
pub(super) const VERSION: &str = "ctid::text || xmin::text";

/// A message that its sink has taken.
pub struct Delivery {
    pub id: String,
    /// The [`VERSION`] of its row that was read.
    pub version: String,
    /// The length of its payload.
    pub bytes: usize,
    pub fingerprint: u64,
}

/// Stands for all that a sink was sent of a message.
pub fn fingerprint(heading: &Heading, event_id: &str, payload: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((
        &heading.id,
        &heading.topic,
        &heading.key,
        event_id,
        payload,
    ))
}

/// A pending row that has the id of a delivered message.
#[derive(sqlx::FromRow)]
struct Rewritten {
    #[sqlx(flatten)]
    heading: Heading,
    event_id: String,
    version: String,
    payload: Option<Document>,
}

impl Outbox {
    /// Marks these messages as delivered. If the table will not have it, none is marked, and this gives the fault.
    pub async fn mark_delivered(&self, deliveries: &[Delivery]) -> Result<Option<String>> {
        let table = self.table_to_relay().await?;
        let fault = std::sync::OnceLock::new();
        let mark = self.within(BRIEF, async |connection| {
            let found = match table.mark_delivered(connection, deliveries).await {
                Ok(None) => return Ok(()),
                Ok(Some(fault)) => fault,
                Err(error) => {
                    let Some(refusal) = error.refusal() else { return Err(error) };
                    let cause = without_values(refusal);
                    self.sentence(&format!("refuses to mark a delivered message, so relaying has stopped: {cause}."))
                }
            };
            Err(down(self.name(), fault.get_or_init(|| found).clone()))
        });
        let marked = mark.await;
        fault.into_inner().map_or(marked.map(|()| None), |fault| Ok(Some(fault)))
    }

    /// Marks discarded messages in the table, and then tells `failures`, which lets their keys go on.
    pub async fn finish_discarding(&self, failures: &Failures, ids: &[String]) -> Result<()> {
        let table = self.table().await?;
        let set = &table.writes()?.discarded;
        self.within(BRIEF, async |connection| table.set_by_id(connection, set, &table.marks.is_pending, ids).await)
            .await?;
        failures.finish_discarding(self.name(), ids).await
    }

    /// Makes a message pending again.
    pub async fn make_pending(&self, id: &str) -> Result<()> {
        let table = self.table().await?;
        let unmark = async |connection: &mut PgConnection| {
            if self.settings.capture == Capture::Cdc {
                // The slot hears only of inserts, so this is what wakes the relay.
                sqlx::query("select pg_logical_emit_message(true, 'sagadesk', '')::text")
                    .execute(&mut *connection)
                    .await?;
            }
            table.set_by_id(connection, &table.writes()?.pending, "true", &[id.to_owned()]).await
        };
        match self.within(BRIEF, unmark).await? {
            0 => Err(Problem::not_found(format!("message {id:?} in {}", self.name())).into()),
            _ => Ok(()),
        }
    }
}

impl OutboxTable {
    /// A row whose message has been changed since it was read stays pending, and goes out again as it now is. Returns
    /// the fault, if the table lets a mark pass and stay undone.
    async fn mark_delivered(&self, connection: &mut PgConnection, deliveries: &[Delivery]) -> Result<Option<String>> {
        let (ids, versions): (Vec<&str>, Vec<&str>) = deliveries.iter().map(|it| (&*it.id, &*it.version)).unzip();
        let mut still_pending = self.mark_versions(connection, &ids, &versions).await?;
        let mut is_ignored = false;
        if still_pending.len() < deliveries.len() && !still_pending.contains(&true) {
            let versions = self.versions_now(connection, &ids, deliveries).await?;
            still_pending =
                self.mark_versions(connection, &ids, &versions.iter().map(String::as_str).collect::<Vec<_>>()).await?;
            is_ignored = still_pending.len() < versions.len();
        }
        let fault = "keeps a delivered message pending after it is marked, so relaying has stopped. \
                     Look for a trigger, a rule or a policy that cancels the update.";
        Ok((is_ignored || still_pending.contains(&true)).then(|| self.name.sentence(fault)))
    }

    /// Returns, for each row that it wrote, whether that is pending all the same.
    async fn mark_versions(&self, connection: &mut PgConnection, ids: &[&str], versions: &[&str]) -> Result<Vec<bool>> {
        let name = &self.name;
        let is_pending = &self.marks.is_pending;
        let set = &self.writes()?.delivered;
        // `is true` keeps the planner from joining on the versions, which no index has.
        let update = format!(
            "update {name} set {set} where {} and {is_pending} and ({VERSION} in (select unnest($2::text[]))) is true
             returning {is_pending} is true",
            self.is_among("$1")
        );
        Ok(sqlx::query_scalar(AssertSqlSafe(update)).bind(ids).bind(versions).fetch_all(connection).await?)
    }

    /// Locks the pending rows that still hold these messages, and returns their versions. A consumer may have written
    /// to a row, such as to count its tries, without changing what was sent.
    async fn versions_now(
        &self,
        connection: &mut PgConnection,
        ids: &[&str],
        deliveries: &[Delivery],
    ) -> Result<Vec<String>> {
        let sent: HashSet<u64> = deliveries.iter().map(|delivery| delivery.fingerprint).collect();
        // With room for a byte order mark, which is not sent.
        let most = deliveries.iter().map(|delivery| delivery.bytes).max().unwrap_or(0) + 3;
        let select = format!(
            "select {}, {VERSION} as version from {} where {} and {} for no key update",
            self.message_within(most),
            self.name,
            self.is_among("$1"),
            self.marks.is_pending,
        );
        let (mut rows, mut versions) = (sqlx::query_as(AssertSqlSafe(select)).bind(ids).fetch(connection), Vec::new());
        while let Some(Rewritten { heading, event_id, version, payload }) = rows.try_next().await? {
            let payload = payload.and_then(Document::text);
            if payload.is_some_and(|payload| sent.contains(&fingerprint(&heading, &event_id, &payload))) {
                versions.push(version);
            }
        }
        Ok(versions)
    }

    /// Returns how many rows it changed. An error undoes the change.
    async fn set_by_id(
        &self,
        connection: &mut PgConnection,
        set: &str,
        condition: &str,
        ids: &[String],
    ) -> Result<usize> {
        let Self { name, id, .. } = self;
        let update =
            format!("update {name} set {set} where {} and {condition} returning {id}::text", self.is_among("$1"));
        let changed: Vec<String> = sqlx::query_scalar(AssertSqlSafe(update)).bind(ids).fetch_all(connection).await?;
        if changed.iter().collect::<HashSet<_>>().len() < changed.len() {
            return Err(name
                .unfit(format!("has several rows with one {id}, so none was changed. Map `id` to a unique column.")));
        }
        Ok(changed.len())
    }

    fn writes(&self) -> Result<&Writes> {
        let remedy = "Map `published_at`, or give `statuses` a `pending` and a `delivered` value.";
        self.marks.writes.as_ref().ok_or_else(|| self.name.unfit(format!("has no way to mark a message. {remedy}")))
    }
}
