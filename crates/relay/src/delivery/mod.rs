//! Carries one outbox's messages to one sink.
//!
//! The scan gives each key that has pending messages a lane. A lane delivers its messages one after another, and the
//! marker records them in groups. A key gets no second lane until the marks of its first are committed, so every lane
//! starts at its key's oldest pending message.

mod blame;
mod gate;
mod lane;
mod log;
mod marker;
mod read;
mod scan;
mod tally;

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use sources::{Outbox, down};
use store::{Assignment, Clock, Failures, Pool, Rest, Result, Store};
use tokio::sync::{Notify, Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

pub(crate) use self::tally::Tally;
use self::{blame::Evidence, gate::Gate, lane::Load};
use crate::sinks::Sink;

/// How long an ending relay waits for the deliveries in flight. Those still out are sent again.
const GRACE: Duration = Duration::from_secs(20);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(1);

/// The parts of a relay that can be at fault, the gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Scan,
    Marker,
    Lane,
    Log,
}

/// What the scan, the lanes and the marker of one outbox and sink share.
pub(super) struct Relay {
    pool: Pool,
    clock: Arc<Clock>,
    failures: Arc<Failures>,
    outbox: Arc<Outbox>,
    sink_name: String,
    sink: Arc<dyn Sink>,
    assignment: Assignment,
    ending: CancellationToken,
    gate: Gate,
    evidence: Mutex<Evidence>,
    /// A permit for each byte of the large payloads that may be in memory.
    large_bytes: Semaphore,
    /// What the table has done that the catalogue did not foretell, by the part that met it.
    table_faults: Mutex<BTreeMap<Part, String>>,
    /// The keys that have a lane, or marks that are not yet committed.
    lanes: Mutex<HashSet<String>>,
    load: Mutex<Load>,
    /// A permit for each lane that may wait at the gate for its first turn.
    starting: Arc<Semaphore>,
    alarm: Notify,
    faults: Mutex<BTreeMap<Part, Option<String>>>,
    pub tally: Mutex<Tally>,
    delivered: metrics::Counter,
}

impl Relay {
    pub fn new(
        store: &Store,
        outbox: &Arc<Outbox>,
        (sink_name, sink): (&str, Arc<dyn Sink>),
        assignment: &Assignment,
        ending: &CancellationToken,
    ) -> Self {
        let max_in_flight = usize::from(outbox.settings.max_in_flight.get());
        Self {
            pool: store.pool.clone(),
            clock: store.clock.clone(),
            failures: store.failures.clone(),
            outbox: outbox.clone(),
            sink_name: sink_name.to_owned(),
            sink,
            assignment: assignment.clone(),
            ending: ending.clone(),
            gate: Gate::new(max_in_flight),
            evidence: Mutex::default(),
            large_bytes: Semaphore::new(read::LARGE_BYTES_IN_FLIGHT.max(outbox.max_message_bytes())),
            table_faults: Mutex::default(),
            lanes: Mutex::default(),
            load: Mutex::default(),
            starting: Arc::new(Semaphore::new(2 * max_in_flight)),
            alarm: Notify::new(),
            faults: Mutex::default(),
            tally: Mutex::default(),
            delivered: metrics::counter!("sagadesk_messages_delivered_total", "source" => outbox.name().to_owned()),
        }
    }

    /// Relays until `ending` is cancelled and the deliveries in flight have ended.
    pub async fn run(self: Arc<Self>, rest: &Rest) {
        let (marks, to_mark) = mpsc::channel(marker::QUEUE);
        let out_of_time = async {
            self.ending.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            _ = async { tokio::join!(self.keep_scanning(marks, rest), self.keep_marking(to_mark)) } => {}
            () = out_of_time => {}
            () = self.keep_following_log(), if self.outbox.settings.capture == model::view::Capture::Cdc => {}
        }
    }

    /// Has the relay scan without waiting for its next poll.
    pub fn wake(&self) {
        self.alarm.notify_one();
    }

    /// Whether it has tried a first scan.
    pub fn has_looked(&self) -> bool {
        self.faults.lock().contains_key(&Part::Scan)
    }

    /// The gravest fault that any of its parts has now.
    pub fn fault(&self) -> Option<String> {
        self.faults.lock().values().find_map(Clone::clone)
    }

    /// The fault of the table that has stopped the relay, with the remedy.
    pub fn stopped_by(&self) -> Option<String> {
        self.table_faults.lock().values().next().cloned()
    }

    /// Keeps whether the part has met a fault of the table, and gives that as an error.
    fn note_table_fault(&self, part: Part, fault: Option<String>) -> Result<()> {
        let mut faults = self.table_faults.lock();
        faults.remove(&part);
        let Some(fault) = fault else { return Ok(()) };
        faults.insert(part, fault.clone());
        Err(down(self.outbox.name(), fault))
    }

    /// What the sink says, while it takes nothing.
    pub fn sink_error(&self) -> Option<String> {
        let error = self.gate.error().or_else(|| self.evidence.lock().refusal_of_all().cloned())?;
        Some(if self.outbox.is_own() { format!("{}: {error}", self.sink_name) } else { error })
    }

    /// Keeps how the part's latest work went, and returns whether it went well.
    pub fn note(&self, part: Part, outcome: &Result<()>) -> bool {
        self.faults.lock().insert(part, outcome.as_ref().err().map(ToString::to_string));
        outcome.is_ok()
    }

    /// What the rows of this relay have in their `sink` column.
    fn named_sink(&self) -> Option<&str> {
        self.outbox.is_own().then_some(&self.sink_name)
    }
}
