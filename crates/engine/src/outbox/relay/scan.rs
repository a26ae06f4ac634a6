//! Finds pending messages and gives their keys lanes.
//!
//! Each scan is one statement from the oldest pending row on. A cursor would pass rows whose transactions commit late.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use sqlx::AssertSqlSafe;
use tokio::{sync::mpsc, task::JoinSet, time::sleep};

use super::{PAUSE_AFTER_FAULT, Part, Relay, lane::Queued, marker::Mark};
use crate::{
    Error, Result,
    outbox::{LONG, table::OutboxTable},
};

/// Each scan walks past the rows of the keys that have lanes, so it pays to take many at once.
const BATCH: usize = 4000;
const LANES: usize = 1000;
/// With this many messages in lanes, a further key is given only a few, so that hot keys leave room for the others.
const ROOMY: usize = 4000;
const FEW: usize = 8;
const MANY: usize = 1000;
/// A larger payload is read only when its turn has come.
const SMALL_PAYLOAD_BYTES: usize = 4096;
/// A sink that refuses this many is refusing everything, and each scan names every key that waits.
const MOST_FAILURES: usize = 10_000;
/// How often our own database is asked which keys may go on.
const TICK: Duration = Duration::from_millis(250);

/// What the failed messages mean for a scan.
#[derive(Default)]
struct Failed {
    waiting_keys: HashSet<String>,
    due_keys: HashSet<String>,
    ids: HashSet<String>,
}

struct Scanner<'a> {
    relay: &'a Arc<Relay>,
    marks: mpsc::Sender<Mark>,
    lanes: JoinSet<()>,
    waiting_keys: HashSet<String>,
    /// None while there is reason to scan at once.
    next_poll: Option<Instant>,
}

impl Relay {
    /// Returns when the relay is ending and its lanes have ended.
    pub(super) async fn keep_scanning(self: &Arc<Self>, marks: mpsc::Sender<Mark>) {
        let mut scanner =
            Scanner { relay: self, marks, lanes: JoinSet::new(), waiting_keys: HashSet::new(), next_poll: None };
        self.ending.run_until_cancelled(scanner.run()).await;
        while scanner.lanes.join_next().await.is_some() {}
    }

    async fn failed(&self) -> Result<Failed> {
        let query = sqlx::query_as(
            "select id, key, state = 'replaying' or state = 'failing' and next_try_at <= now() from failed_messages
             where source = $1 and sink is not distinct from $2 and state <> 'discarded'",
        );
        let rows: Vec<(String, String, bool)> =
            query.bind(self.outbox.name()).bind(self.named_sink()).fetch_all(&self.engine.pool).await?;
        let mut failed = Failed::default();
        for (id, key, is_due) in rows {
            failed.ids.insert(id);
            if is_due { &mut failed.due_keys } else { &mut failed.waiting_keys }.insert(key);
        }
        Ok(failed)
    }

    /// The oldest pending messages of `keys`, or of all keys but those.
    async fn scan(&self, keys: &[&str], is_wanted: bool) -> Result<Vec<Queued>> {
        let table = self.outbox.table().await?;
        let OutboxTable { name, event_id, key, payload, is_pending, sink, .. } = &*table;
        let (heading, order) = (table.heading(), table.oldest_first());
        let of_sink = if self.outbox.is_own() { format!("{sink} = $2") } else { "$2::text is null".to_owned() };
        // Spelt out, since with a parameter the planner would expect few rows and sort the whole backlog.
        let among = if is_wanted { "in" } else { "not in" };
        // The stored size comes first because it is known without unpacking the value.
        let select = format!(
            "select {heading}, {event_id} as event_id,
                 case when {payload} is null then 'null' when pg_column_size({payload}) > {SMALL_PAYLOAD_BYTES} then null
                      when octet_length({payload}::text) <= {SMALL_PAYLOAD_BYTES} then {payload}::text end as payload
             from (select * from {name} m
                   where {is_pending} and {of_sink} and {key} {among} (select unnest($1::text[]))
                   order by {order} limit {BATCH}) m
             order by {order}"
        );
        let query = sqlx::query_as(AssertSqlSafe(select)).bind(keys).bind(self.named_sink());
        self.outbox.within(LONG, async |connection| Ok(query.fetch_all(connection).await?)).await
    }
}

impl Scanner<'_> {
    async fn run(&mut self) {
        loop {
            while self.lanes.try_join_next().is_some() {}
            let outcome = self.look().await;
            if !self.relay.note(Part::Scan, &outcome) {
                self.next_poll = None;
                sleep(PAUSE_AFTER_FAULT).await;
            }
            let until_poll = self.next_poll.map_or(TICK, |at| at.saturating_duration_since(Instant::now()));
            tokio::select! {
                () = self.relay.alarm.notified() => self.next_poll = None,
                () = sleep(until_poll.min(TICK)) => {}
            }
        }
    }

    async fn look(&mut self) -> Result<()> {
        let relay = self.relay;
        // In this order: a lane records its failure before it gives up its key, so the key is in one or the other.
        let mut busy: HashSet<String> = relay.lanes.lock().keys().cloned().collect();
        let most_lanes = LANES.max(2 * usize::from(relay.outbox.settings.max_in_flight.get()));
        if busy.len() >= most_lanes {
            self.next_poll = None;
            return Ok(());
        }
        let failed = relay.engine.in_time(relay.failed()).await?;
        let is_freed = !self.waiting_keys.is_subset(&failed.waiting_keys);
        self.waiting_keys.clone_from(&failed.waiting_keys);
        let is_swamped = failed.ids.len() >= MOST_FAILURES;

        let mut has_more = is_freed || self.next_poll.is_none_or(|at| at <= Instant::now());
        // A key that got its lane in this look sits out the rest of it, however quickly that lane ends.
        while has_more && busy.len() < most_lanes {
            let began = Instant::now();
            let keys: Vec<&String> = if is_swamped {
                failed.due_keys.difference(&failed.waiting_keys).filter(|key| !busy.contains(*key)).collect()
            } else {
                busy.union(&failed.waiting_keys).collect()
            };
            let messages = relay.scan(&keys.into_iter().map(String::as_str).collect::<Vec<_>>(), is_swamped).await?;
            has_more = messages.len() == BATCH;
            self.next_poll = (!has_more).then(|| began + relay.outbox.settings.poll_every().duration());
            busy.extend(self.open_lanes(messages, &failed));
            if !has_more {
                // That scan walked past every row that waits. However many they are, the source gets time to rest.
                sleep(began.elapsed()).await;
            }
        }
        if is_swamped {
            let remedy = "No others are tried until some are delivered or discarded.";
            return Err(Error::Internal(format!("{MOST_FAILURES} messages are failing or parked. {remedy}")));
        }
        Ok(())
    }

    /// Returns the keys.
    fn open_lanes(&mut self, messages: Vec<Queued>, failed: &Failed) -> Vec<String> {
        let mut lanes = self.relay.lanes.lock();
        let share = if lanes.values().sum::<usize>() < ROOMY { MANY } else { FEW };
        let (mut keys, mut queues) = (Vec::new(), HashMap::<String, Vec<Queued>>::new());
        for message in messages {
            let queue = queues.entry(message.heading.key.clone()).or_default();
            if queue.is_empty() {
                keys.push(message.heading.key.clone());
            }
            if queue.len() < share {
                queue.push(Queued { has_failed: failed.ids.contains(&message.heading.id), ..message });
            }
        }
        for (key, queue) in keys.iter().filter_map(|key| queues.remove_entry(key)) {
            lanes.insert(key.clone(), queue.len());
            self.lanes.spawn(self.relay.clone().run_lane(key, queue, self.marks.clone()));
        }
        keys
    }
}
