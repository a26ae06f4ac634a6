//! Finds pending messages and gives their keys lanes.
//!
//! Each scan is one statement from the oldest pending row on. A cursor would pass rows whose transactions commit late.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::FutureExt;
use indexmap::IndexMap;
use model::text::clip;
use rand::seq::IteratorRandom;
use sources::{Document, Queued};
use store::{Error, Rest, Result};
use tokio::{sync::mpsc, task::JoinSet, time::sleep};

use super::{
    PAUSE_AFTER_FAULT, Part, Relay,
    gate::PROBE_EVERY,
    lane::{Lane, Load},
    marker::Mark,
};

const SCAN_ROWS: usize = 4000;
/// Each scan walks past the backlogs of hot and parked keys, so beside those it pays to take more at once.
const WIDE_SCAN_ROWS: usize = 16_000;
/// About what the payloads of a wide scan may take.
const WIDE_SCAN_BYTES: usize = 20 << 20;
/// A scan is wide only if the one before it was used up this quickly. Otherwise its messages would wait long in memory.
const QUICKLY: Duration = Duration::from_millis(1500);
/// The next scan begins when fewer lanes than this are running, so that the sink has work meanwhile.
const LANES: usize = 1000;
/// With this many messages behind others in lanes, a further key is given only a few, so that hot keys leave room for the others.
const ROOMY: usize = 4000;
const FEW: usize = 8;
const MANY: usize = 1000;
/// A sink that refuses this many is refusing everything, and each scan names every key that waits.
const MOST_FAILURES: usize = 10_000;
/// How often our own database is asked which keys may go on.
const TICK: Duration = Duration::from_millis(250);

/// What the failed messages mean for a scan.
#[derive(Default)]
struct Failed {
    waiting_keys: HashSet<String>,
    due_keys: HashSet<String>,
    /// The keys whose message is failing, and not yet parked.
    unparked_keys: HashSet<String>,
    ids: HashSet<String>,
}

struct Scanner<'a> {
    relay: &'a Arc<Relay>,
    marks: mpsc::Sender<Mark>,
    /// A task for each scan whose lanes have not all ended.
    batches: JoinSet<()>,
    /// When the last scan began and its payloads' mean size, if it was full.
    last_full_scan: Option<(Instant, usize)>,
    waiting_keys: HashSet<String>,
    /// None while there is reason to scan at once.
    next_poll: Option<Instant>,
    next_probe: Instant,
}

impl Relay {
    /// Returns when the relay is ending and its lanes have ended.
    pub(super) async fn keep_scanning(self: &Arc<Self>, marks: mpsc::Sender<Mark>, rest: &Rest) {
        let mut scanner = Scanner {
            relay: self,
            marks,
            batches: JoinSet::new(),
            last_full_scan: None,
            waiting_keys: HashSet::new(),
            next_poll: None,
            next_probe: Instant::now(),
        };
        self.ending.run_until_cancelled(scanner.run(rest)).await;
        while scanner.batches.join_next().await.is_some() {}
    }

    async fn failed(&self) -> Result<Failed> {
        let query = sqlx::query_as(
            "select id, key, state = 'replaying' or (next_try_at <= now()) is true, state = 'failing' from failed_messages
             where source = $1 and sink is not distinct from $2 and state <> 'discarded'",
        );
        let rows: Vec<(String, String, bool, bool)> =
            query.bind(self.outbox.name()).bind(self.named_sink()).fetch_all(&self.pool).await?;
        let mut failed = Failed::default();
        for (id, key, is_due, is_failing) in rows {
            failed.ids.insert(id);
            failed.unparked_keys.extend(is_failing.then(|| key.clone()));
            if is_due { &mut failed.due_keys } else { &mut failed.waiting_keys }.insert(key);
        }
        Ok(failed)
    }

    /// Brings what the gate and the evidence remember of keys into line with the messages that are still failing.
    fn follow_failures(&self, busy: &HashSet<String>, failed: &Failed) {
        let is_kept =
            |key: &str| busy.contains(key) || failed.waiting_keys.contains(key) || failed.due_keys.contains(key);
        self.evidence.lock().follow(is_kept, failed.unparked_keys.iter(), Instant::now());
        self.gate.retain(|key| busy.contains(key) || failed.unparked_keys.contains(key));
    }

    /// The oldest pending messages of `keys`, or of all keys but those.
    async fn scan(&self, keys: &[&str], is_wanted: bool, most: usize) -> Result<Vec<Queued>> {
        let messages = self.outbox.scan(self.named_sink(), keys, is_wanted, most).await?;
        // An id that a sequence fills may have been repeated by an import, and consumers would drop the second.
        let mut ids = HashSet::with_capacity(messages.len());
        let repeated = messages.iter().find(|message| !ids.insert((&message.heading.id, &message.event_id)));
        let fault = |message: &Queued| {
            format!("has two pending messages with the id {}. Give each its own.", clip(&message.heading.id, 100))
        };
        self.note_table_fault(Part::Scan, repeated.map(|message| self.outbox.sentence(&fault(message))))?;
        Ok(messages)
    }
}

impl Scanner<'_> {
    async fn run(&mut self, rest: &Rest) {
        loop {
            while self.batches.try_join_next().is_some() {}
            let outcome = self.look().await;
            if !self.relay.note(Part::Scan, &outcome) {
                self.next_poll = None;
                sleep(PAUSE_AFTER_FAULT).await;
            }
            let until_poll = self.next_poll.map_or(TICK, |at| at.saturating_duration_since(Instant::now()));
            tokio::select! {
                () = self.relay.alarm.notified() => self.next_poll = None,
                () = sleep(until_poll.min(TICK)).then(|()| rest.take()) => {}
            }
        }
    }

    async fn look(&mut self) -> Result<()> {
        let relay = self.relay;
        if !self.has_room() {
            self.next_poll = None;
            return Ok(());
        }
        if relay.table_faults.lock().contains_key(&Part::Marker) {
            return Ok(());
        }
        // In this order: a lane records its failure before it gives up its key, so the key is in one or the other.
        let mut busy = relay.lanes.lock().clone();
        let mut failed = relay.pool.with_timeout(relay.failed()).await?;
        if relay.evidence.lock().refusal_of_all().is_some() {
            self.hold_back_retries(&mut failed);
        }
        relay.follow_failures(&busy, &failed);
        let is_freed = !self.waiting_keys.is_subset(&failed.waiting_keys);
        self.waiting_keys.clone_from(&failed.waiting_keys);
        let is_swamped = failed.ids.len() >= MOST_FAILURES;

        let mut has_more = is_freed || self.next_poll.is_none_or(|at| at <= Instant::now());
        let mut has_old_key = is_freed || !failed.due_keys.is_subset(&busy);
        // A key that got its lane in this look sits out the rest of it, however quickly that lane ends.
        while has_more && self.has_room() {
            let began = Instant::now();
            let keys: Vec<&String> = if is_swamped {
                failed.due_keys.difference(&failed.waiting_keys).filter(|key| !busy.contains(*key)).collect()
            } else {
                busy.union(&failed.waiting_keys).collect()
            };
            let keys: Vec<&str> = keys.into_iter().map(String::as_str).collect();
            // The backlog of a key that has waited is the oldest, so it may fill the scan. Its lane takes no more than this.
            let most = if std::mem::take(&mut has_old_key) { MANY } else { self.rows_to_scan() };
            let messages = relay.scan(&keys, is_swamped, most).await?;
            has_more = messages.len() == most;
            self.last_full_scan = has_more.then(|| (began, payload_bytes(&messages) / most));
            self.next_poll = (!has_more).then(|| began + relay.outbox.settings.poll_every().duration());
            busy.extend(self.open_lanes(messages, &failed, began));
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

    fn load(&self) -> Load {
        *self.relay.load.lock()
    }

    /// Whether a scan may begin. A quick sink needs it to begin early, or it runs dry before the scan has ended.
    fn has_room(&self) -> bool {
        let most_lanes = LANES.max(2 * usize::from(self.relay.outbox.settings.max_in_flight.get()));
        let is_quick = self.last_full_scan.is_some_and(|(began, _)| began.elapsed() < QUICKLY);
        let load = self.load();
        load.lanes < most_lanes || (is_quick && load.messages < self.rows_to_scan() * 2 / 3)
    }

    fn rows_to_scan(&self) -> usize {
        let has_backlogs = !self.waiting_keys.is_empty() || self.load().behind() >= MANY / 2;
        match self.last_full_scan {
            Some((began, bytes)) if has_backlogs && began.elapsed() < QUICKLY => {
                (WIDE_SCAN_BYTES / bytes.max(1)).clamp(SCAN_ROWS, WIDE_SCAN_ROWS)
            }
            _ => SCAN_ROWS,
        }
    }

    /// While the sink refuses everything, one retry a second finds out when it stops. New messages are still tried once
    /// each, since those that it has had may all be at fault.
    fn hold_back_retries(&mut self, failed: &mut Failed) {
        let is_time = self.next_probe <= Instant::now();
        let probe = failed.due_keys.iter().filter(|_| is_time).choose(&mut rand::rng()).cloned();
        if probe.is_some() {
            self.next_probe = Instant::now() + PROBE_EVERY;
        }
        failed.waiting_keys.extend(failed.due_keys.extract_if(|key| Some(key) != probe.as_ref()));
    }

    /// Returns the keys.
    fn open_lanes(&mut self, messages: Vec<Queued>, failed: &Failed, found_at: Instant) -> Vec<String> {
        let share = if self.load().behind() < ROOMY { MANY } else { FEW };
        let mut queues = IndexMap::<String, Vec<Queued>>::with_capacity(messages.len());
        for mut message in messages {
            // Most keys have one message, and a list that grows by itself begins with room for four.
            let queue = queues.entry(message.heading.key.clone()).or_insert_with(|| Vec::with_capacity(1));
            if queue.len() < share {
                (message.has_failed, message.found_at) = (failed.ids.contains(&message.heading.id), Some(found_at));
                queue.push(message);
            }
        }
        let keys: Vec<String> = queues.keys().cloned().collect();
        self.relay.lanes.lock().extend(keys.iter().cloned());
        let lanes: Vec<Lane> = queues.into_iter().map(|(key, queue)| Lane { key, queue }).collect();
        self.relay.load.lock().add(&lanes);
        self.batches.spawn(self.relay.clone().run_lanes(lanes, self.marks.clone()));
        keys
    }
}

fn payload_bytes(messages: &[Queued]) -> usize {
    let bytes = |payload: &Document| match payload {
        Document::Text(text) => text.len(),
        Document::Binary(bytes) => bytes.len(),
    };
    messages.iter().filter_map(|message| message.payload.as_ref()).map(bytes).sum()
}
