//! Writing to an outbox table what has become of its messages. No write reaches a row that it was not meant for.

use std::{collections::HashSet, hash::BuildHasher};

use futures::TryStreamExt;
use model::{problem::Problem, view::Capture};
use store::{Failures, Heading, Result};

use super::{BRIEF, Outbox, marks::Writes, table::OutboxTable};
use crate::{
    Document,
    database::{Db, Dialect, refusal, without_values},
    down,
};

/// A message that its sink has taken.
pub struct Delivery {
    pub id: String,
    /// The version of its row that was read. An id is not enough: an emptied table may give it out again.
    pub version: String,
    /// The length of its payload.
    pub bytes: usize,
    pub fingerprint: u64,
}

/// Stands for all that a sink was sent of a message.
pub fn fingerprint(heading: &Heading, event_id: &str, payload: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one((&heading.id, &heading.topic, &heading.key, event_id, payload))
}

/// A pending row that has the id of a delivered message.
#[derive(sqlx::FromRow)]
struct Rewritten {
    #[sqlx(flatten)]
    heading: Heading,
    event_id: String,
    payload: Option<Document>,
}

impl Outbox {
    /// Marks these messages as delivered. If the table will not have it, none is marked, and this gives the fault.
    pub async fn mark_delivered(&self, deliveries: &[Delivery]) -> Result<Option<String>> {
        let table = self.table_to_relay().await?;
        let fault = std::sync::OnceLock::new();
        let mark = self.within(BRIEF, async |db| {
            let found = match table.mark_delivered(db, deliveries).await {
                Ok(None) => return Ok(()),
                Ok(Some(fault)) => fault,
                Err(error) => {
                    let Some(refusal) = refusal(&error) else { return Err(error) };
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
        self.within(BRIEF, async |db| table.set_by_id(db, set, &table.marks.is_pending, ids).await).await?;
        failures.finish_discarding(self.name(), ids).await
    }

    /// Makes a message pending again.
    pub async fn make_pending(&self, id: &str) -> Result<()> {
        let table = self.table().await?;
        let unmark = async |db: &mut Db| {
            if self.settings.capture == Capture::Cdc {
                // The slot hears only of inserts, so this is what wakes the relay.
                db.run("select pg_logical_emit_message(true, 'sagadesk', '')").await?;
            }
            table.set_by_id(db, &table.writes()?.pending, "true", &[id.to_owned()]).await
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
    async fn mark_delivered(&self, db: &mut Db, deliveries: &[Delivery]) -> Result<Option<String>> {
        if self.name.dialect == Dialect::Postgres && self.mark_unwritten(db, deliveries).await? == deliveries.len() {
            return Ok(None);
        }
        let ids = self.lock_unchanged(db, deliveries).await?;
        if ids.is_empty() {
            return Ok(None);
        }
        let (mut values, is_pending) = (db.values(), &self.marks.is_pending);
        let these = format!("{} and {is_pending}", self.is_among(&ids, &mut values));
        db.execute(values.clone().statement(format!(
            "update {} set {} where {these}",
            self.by_id(),
            self.writes()?.delivered
        )))
        .await?;
        let (still_pending,): (i64,) =
            db.one(values.statement(format!("select count(*) from {} where {these}", self.by_id()))).await?;
        let fault = "keeps a delivered message pending after it is marked, so relaying has stopped. \
                     Look for a trigger, a rule or a policy that cancels the update.";
        Ok((still_pending > 0).then(|| self.name.sentence(fault)))
    }

    /// Marks the rows that nobody has written to since they were read, which only PostgreSQL can tell. Returns how many
    /// are then no longer pending.
    async fn mark_unwritten(&self, db: &mut Db, deliveries: &[Delivery]) -> Result<usize> {
        let (ids, versions): (Vec<&str>, Vec<&str>) = deliveries.iter().map(|it| (&*it.id, &*it.version)).unzip();
        let (Self { name, version, .. }, is_pending, mut values) = (self, &self.marks.is_pending, db.values());
        // `is true` keeps the planner from joining on the versions, which no index has.
        let update = format!(
            "update {name} set {} where {} and {is_pending} and ({}) is true returning {is_pending} is true",
            self.writes()?.delivered,
            self.is_among(&ids, &mut values),
            values.has(version, &versions),
        );
        Ok(db.all(values.statement(update)).await?.into_iter().filter(|(is_pending,): &(bool,)| !is_pending).count())
    }

    /// Locks the pending rows that still hold these messages, and returns their ids. A consumer may have written to a
    /// row, such as to count its tries, without changing what was sent.
    async fn lock_unchanged(&self, db: &mut Db, deliveries: &[Delivery]) -> Result<Vec<String>> {
        let sent: HashSet<u64> = deliveries.iter().map(|delivery| delivery.fingerprint).collect();
        // With room for a byte order mark, which is not sent.
        let most = deliveries.iter().map(|delivery| delivery.bytes).max().unwrap_or(0) + 3;
        let (ids, mut values): (Vec<&str>, _) =
            (deliveries.iter().map(|delivery| &*delivery.id).collect(), db.values());
        let select = format!(
            "select {} from {} where {} and {} for {}",
            self.message_within(most),
            self.by_id(),
            self.is_among(&ids, &mut values),
            self.marks.is_pending,
            if self.name.dialect == Dialect::Postgres { "no key update" } else { "update" },
        );
        let (mut rows, mut unchanged, mut changed) = (db.stream(values.statement(select)), Vec::new(), HashSet::new());
        while let Some(Rewritten { heading, event_id, payload }) = rows.try_next().await? {
            let payload = payload.and_then(Document::text);
            match payload.is_some_and(|payload| sent.contains(&fingerprint(&heading, &event_id, &payload))) {
                true => unchanged.push(heading.id),
                false => drop(changed.insert(heading.id)),
            }
        }
        // An import may have given a second row the id.
        unchanged.retain(|id| !changed.contains(id));
        Ok(unchanged)
    }

    /// Returns how many rows it changed. An error undoes the change.
    async fn set_by_id(&self, db: &mut Db, set: &str, condition: &str, ids: &[String]) -> Result<u64> {
        let (Self { name, id, .. }, mut values) = (self, db.values());
        let these = format!("{} and {condition}", self.is_among(ids, &mut values));
        let distinct = format!("select count(distinct {id}) from {name} where {these}");
        let (messages,): (i64,) = db.one(values.clone().statement(distinct)).await?;
        let changed = db.execute(values.statement(format!("update {} set {set} where {these}", self.by_id()))).await?;
        if changed > messages.unsigned_abs() {
            return Err(name
                .unfit(format!("has several rows with one {id}, so none was changed. Map `id` to a unique column.")));
        }
        Ok(changed)
    }

    fn writes(&self) -> Result<&Writes> {
        let remedy = "Map `published_at`, or give `statuses` a `pending` and a `delivered` value.";
        self.marks.writes.as_ref().ok_or_else(|| self.name.unfit(format!("has no way to mark a message. {remedy}")))
    }
}
