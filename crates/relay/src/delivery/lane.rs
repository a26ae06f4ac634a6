//! Delivers the messages of one key, one after another. A lane is a task, so its rare paths are boxed to keep it small.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use sources::{Delivery, Queued};
use store::{Fate, Heading, Refusal, Result, Stage};
use tokio::{
    sync::{OwnedSemaphorePermit, mpsc},
    task::JoinSet,
    time::sleep,
};

use super::{PAUSE_AFTER_FAULT, Part, Relay, blame::Blame, marker::Mark, read::Read};
use crate::sinks::Undelivered;

/// However long the back-off, a lane notices within this time that its sink is back.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// Before a message is parked on slight evidence, the others that are out get this long to show what the sink is doing.
const WAIT_FOR_OTHERS: Duration = Duration::from_secs(1);
/// How often a parked message is tried all the same, unless the sink has plainly refused it and no other.
const RETRY_PARKED: Duration = Duration::from_secs(60);

/// The oldest pending messages of one key, in order.
pub(super) struct Lane {
    pub key: String,
    pub queue: Vec<Queued>,
}

impl Lane {
    fn is_retry(&self) -> bool {
        self.queue.first().is_some_and(|message| message.has_failed)
    }
}

/// The lanes that have not ended, and how many messages they were given.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub lanes: usize,
    pub messages: usize,
}

impl Load {
    pub fn add(&mut self, lanes: &[Lane]) {
        self.lanes += lanes.len();
        self.messages += lanes.iter().map(|lane| lane.queue.len()).sum::<usize>();
    }

    /// How many of the messages wait behind another of their key.
    pub fn behind(self) -> usize {
        self.messages - self.lanes
    }

    fn remove(&mut self, messages: usize) {
        self.lanes -= 1;
        self.messages -= messages;
    }
}

/// What has become of a message so far.
#[derive(Clone, Copy, Default)]
struct Past {
    tries: u32,
    is_parked: bool,
}

impl Relay {
    /// Runs the lanes of one scan to their end. Each starts shortly before the sink has room for it, since a task that
    /// has waited among thousands is no longer in the CPU's cache. Those that retry a message do not wait behind the others.
    pub(super) async fn run_lanes(self: Arc<Self>, mut lanes: Vec<Lane>, marks: mpsc::Sender<Mark>) {
        let mut running = JoinSet::new();
        lanes.sort_by_key(|lane| !lane.is_retry());
        for lane in lanes {
            let starting = if lane.is_retry() { None } else { self.starting.clone().acquire_owned().await.ok() };
            while running.try_join_next().is_some() {}
            running.spawn(self.clone().run_lane(lane, starting, marks.clone()));
        }
        while running.join_next().await.is_some() {}
    }

    async fn run_lane(
        self: Arc<Self>,
        Lane { key, queue }: Lane,
        mut starting: Option<OwnedSemaphorePermit>,
        marks: mpsc::Sender<Mark>,
    ) {
        let (given, mut last) = (queue.len(), None);
        for (place, message) in (1..).zip(&queue) {
            let (delivery, outcome) = match self.deliver(message, starting.take()).await {
                Ok(delivery) => (delivery, Ok(())),
                Err(error) => (None, Err(error)),
            };
            if !self.note(Part::Lane, &outcome) {
                Box::pin(self.ending.run_until_cancelled(sleep(PAUSE_AFTER_FAULT))).await;
            }
            if delivery.is_none() || place == given {
                last = delivery;
                break;
            }
            if marks.send(Mark { delivery, ended: None }).await.is_err() {
                break;
            }
        }
        // The marker is gone only when the relay is ending.
        let _ = marks.send(Mark { delivery: last, ended: Some(key) }).await;
        // Not sooner, or scans would go on while nothing can be marked.
        self.load.lock().remove(given);
    }

    /// Returns nothing if the lane must end. While the sink is down, this waits for it.
    async fn deliver(&self, message: &Queued, mut starting: Option<OwnedSemaphorePermit>) -> Result<Option<Delivery>> {
        let (heading, mut was_tried) = (&message.heading, message.has_failed);
        loop {
            let Some(Ok(turn)) = self.ending.run_until_cancelled(self.gate.turn(was_tried)).await else {
                return Ok(None);
            };
            drop(starting.take());
            let Some(past) = self.past_of(message).await? else { return Ok(None) };
            let outgoing = match self.read(message).await? {
                Read::Ready(outgoing) => outgoing,
                Read::Gone => return Ok(None),
                Read::Unfit(cause) => {
                    return Box::pin(self.record(heading, &cause, past.tries, Fate::Park(None))).await.map(|()| None);
                }
            };
            if !self.assignment.is_sure() {
                self.ending.cancel();
                return Ok(None);
            }
            let began = Instant::now();
            let Err(answer) = self.sink.deliver(&outgoing.envelope).await else {
                self.gate.saw_answer();
                self.evidence.lock().saw_delivery(&heading.key, began, Instant::now());
                self.tally.lock().count(self.clock.now(), heading.created_at);
                self.delivered.increment(1);
                return Ok(Some(outgoing.delivery));
            };
            let failures = self.note_failure(&heading.key, &answer, began);
            drop((turn, outgoing));
            if Box::pin(self.set_aside(heading, &answer, past, failures)).await? {
                return Ok(None);
            }
            was_tried = true;
            Box::pin(self.ending.run_until_cancelled(sleep(self.back_off(failures).min(LONGEST_PAUSE)))).await;
        }
    }

    /// Tells the gate, before the turn is given to another. Returns how many of the message's tries have failed.
    fn note_failure(&self, key: &str, answer: &Undelivered, began: Instant) -> u32 {
        if let Undelivered::Refused(cause) = answer {
            self.evidence.lock().saw_refusal(key, cause);
        }
        let failures = self.evidence.lock().saw_failure(key, began, Instant::now());
        let is_sinks_fault = self.blame(key, answer) == Blame::Sink;
        // One full queue or stream is busy for its own messages alone. A `Retry-After` is kept for all.
        if let Undelivered::Busy(_, rest) = answer
            && (is_sinks_fault || rest.is_some())
        {
            self.gate.saw_busy(rest.unwrap_or_default());
        }
        match answer {
            Undelivered::Refused(_) => self.gate.saw_answer(),
            _ if is_sinks_fault => self.gate.saw_down(key, answer.to_string()),
            _ => {}
        }
        failures
    }

    fn blame(&self, key: &str, answer: &Undelivered) -> Blame {
        if self.gate.is_down() { Blame::Sink } else { self.evidence.lock().blame(key, answer) }
    }

    /// Backs the message off or parks it, which frees its lane for other keys. Returns false if the sink said nothing
    /// of this message, which then waits in its lane.
    async fn set_aside(&self, heading: &Heading, answer: &Undelivered, past: Past, failures: u32) -> Result<bool> {
        let Past { tries, is_parked } = past;
        let is_last_try = tries + 1 >= self.outbox.settings.tries.get().into();
        let mut blame = self.blame(&heading.key, answer);
        if is_last_try && blame == Blame::LikelyMessage {
            self.ending.run_until_cancelled(sleep(WAIT_FOR_OTHERS)).await;
            blame = self.blame(&heading.key, answer);
        }
        let (tries, fate) = match (blame, answer) {
            (Blame::Message, Undelivered::Refused(_)) if is_last_try => (tries + 1, Fate::Park(None)),
            _ if is_parked => (tries, Fate::Park(Some(RETRY_PARKED))),
            (Blame::Sink, Undelivered::Down(_) | Undelivered::Busy(..)) => return Ok(false),
            (Blame::Sink, Undelivered::Failed(_)) => (tries, Fate::BackOff(self.back_off(failures).min(LONGEST_PAUSE))),
            (Blame::Sink, _) | (_, Undelivered::Busy(..)) => (tries, Fate::BackOff(self.back_off(failures))),
            _ if is_last_try => (tries + 1, Fate::Park(Some(RETRY_PARKED))),
            _ => (tries + 1, Fate::BackOff(self.back_off(tries + 1))),
        };
        metrics::counter!("sagadesk_messages_refused_total", "source" => self.outbox.name().to_owned()).increment(1);
        self.record(heading, &answer.to_string(), tries, fate).await.map(|()| true)
    }

    async fn record(&self, heading: &Heading, cause: &str, tries: u32, fate: Fate) -> Result<()> {
        let refusal = Refusal { heading, sink: self.named_sink(), cause, tries, fate };
        self.pool.with_timeout(self.failures.record_refusal(self.outbox.name(), refusal)).await
    }

    /// None if a person has given the message up since the scan.
    async fn past_of(&self, message: &Queued) -> Result<Option<Past>> {
        if !message.has_failed {
            return Ok(Some(Past::default()));
        }
        let ids = [message.heading.id.as_str()];
        let failure =
            Box::pin(self.pool.with_timeout(self.failures.find_failures(self.outbox.name(), &ids))).await?.pop();
        Ok(failure
            .filter(|failure| failure.is_tried())
            .map(|failure| Past { tries: failure.tries as u32, is_parked: failure.state == Stage::Parked }))
    }

    fn back_off(&self, tries: u32) -> Duration {
        self.outbox.settings.retry.wait_after(tries).mul_f64(rand::random_range(0.5..=1.0))
    }
}
