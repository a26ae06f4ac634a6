//! Writing to an outbox table what has become of its messages. No write reaches a row that it was not meant for.

use std::{
    collections::HashSet,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use futures::TryStreamExt;
use sqlx::{AssertSqlSafe, PgConnection};

use super::{OutboxTable, marks::Writes, table::Heading};
use crate::{Result, sources::Document};

/// An expression that names one version of one row. An id does not: an emptied table may give it out again.
pub(super) const VERSION: &str = "ctid::text || xmin::text";

/// A message that its sink has taken.
pub(super) struct Delivery {
    pub id: String,
    /// The [`VERSION`] of its row that was read.
    pub version: String,
    /// The length of its payload.
    pub bytes: usize,
    pub fingerprint: u64,
}

/// Stands for all that a sink was sent of a message.
pub(super) fn fingerprint(heading: &Heading, event_id: &str, payload: &str) -> u64 {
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

impl OutboxTable {
    /// A row whose message has been changed since it was read stays pending, and goes out again as it now is. Returns
    /// the fault, if the table lets a mark pass and stay undone.
    pub(super) async fn mark_delivered(
        &self,
        connection: &mut PgConnection,
        deliveries: &[Delivery],
    ) -> Result<Option<String>> {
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
        let (name, is_pending, set) = (&self.name, &self.marks.is_pending, &self.writes()?.delivered);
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

    pub(super) async fn mark_discarded(&self, connection: &mut PgConnection, ids: &[String]) -> Result<()> {
        self.set_by_id(connection, &self.writes()?.discarded, &self.marks.is_pending, ids).await.map(drop)
    }

    /// Makes the message pending again, and returns whether its row is still there.
    pub(super) async fn mark_pending(&self, connection: &mut PgConnection, id: &str) -> Result<bool> {
        Ok(self.set_by_id(connection, &self.writes()?.pending, "true", &[id.to_owned()]).await? > 0)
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
