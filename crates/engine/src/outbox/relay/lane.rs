//! Delivers the messages of one key, one after another. A lane is a task, so its rare paths are boxed to keep it small.

use std::{borrow::Cow, sync::Arc, time::Duration};

use model::json::Json;
use sqlx::AssertSqlSafe;
use tokio::{sync::mpsc, time::sleep};

use super::{PAUSE_AFTER_FAULT, Part, Relay, marker::Mark};
use crate::{
    Result,
    outbox::{
        BRIEF,
        failures::{Refusal, Stage},
        table::Heading,
    },
    sinks::{Envelope, Undelivered},
};

/// However long the back-off, a lane notices within this time that its sink is back.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(sqlx::FromRow)]
pub(super) struct Queued {
    #[sqlx(flatten)]
    pub heading: Heading,
    pub event_id: String,
    /// None for a large one.
    pub payload: Option<String>,
    #[sqlx(skip)]
    pub has_failed: bool,
}

impl Relay {
    pub(super) async fn run_lane(self: Arc<Self>, key: String, queue: Vec<Queued>, marks: mpsc::Sender<Mark>) {
        for message in queue {
            let outcome = self.deliver(&message).await;
            let is_delivered = matches!(outcome, Ok(true));
            if !self.note(Part::Lane, &outcome.map(drop)) {
                self.ending.run_until_cancelled(sleep(PAUSE_AFTER_FAULT)).await;
            }
            if !is_delivered || marks.send(Mark::Delivered(message.heading.id)).await.is_err() {
                break;
            }
        }
        self.gate.forget(&key);
        // The marker is gone only when the relay is ending.
        let _ = marks.send(Mark::LaneEnded(key)).await;
    }

    /// Returns whether the lane may go on. While the sink is down, this waits for it.
    async fn deliver(&self, message: &Queued) -> Result<bool> {
        let heading = &message.heading;
        let (mut downs, mut last_down) = (0, None);
        loop {
            let Some(Ok(turn)) = self.ending.run_until_cancelled(self.gate.turn(downs > 0)).await else {
                return Ok(false);
            };
            let Some(tries) = self.tries_so_far(message).await? else { return Ok(false) };
            let Some(envelope) = self.envelope(message).await? else { return Ok(false) };
            if !self.hold.is_sure() {
                self.ending.cancel();
                return Ok(false);
            }
            let began = std::time::Instant::now();
            let cause = match self.sink.deliver(&envelope).await {
                Ok(()) => {
                    self.gate.saw_delivery(began);
                    self.tally.lock().count(self.engine.now(), heading.created_at);
                    self.delivered.increment(1);
                    return Ok(true);
                }
                Err(Undelivered::Refused(cause)) => {
                    self.gate.saw_refusal();
                    cause
                }
                // The sink took another message between two tries of this one, so the fault is this message's.
                Err(Undelivered::Down(cause)) if last_down.is_some_and(|at| self.gate.has_worked_since(at)) => cause,
                Err(Undelivered::Down(cause)) => {
                    self.gate.saw_down(&heading.key, cause);
                    (downs, last_down) = (downs + 1, Some(std::time::Instant::now()));
                    drop((turn, envelope));
                    self.ending.run_until_cancelled(sleep(self.back_off(downs).min(LONGEST_PAUSE))).await;
                    continue;
                }
            };
            metrics::counter!("sagadesk_messages_refused_total", "source" => self.outbox.name().to_owned())
                .increment(1);
            let (tries, sink) = (tries + 1, self.named_sink());
            let refusal = Refusal { heading, sink, cause: &cause, tries, back_off: self.back_off(tries) };
            return Box::pin(self.engine.in_time(self.engine.record_refusal(&self.outbox, refusal)))
                .await
                .map(|()| false);
        }
    }

    /// None if a person has given the message up since the scan.
    async fn tries_so_far(&self, message: &Queued) -> Result<Option<u32>> {
        if !message.has_failed {
            return Ok(Some(0));
        }
        let failure = Box::pin(self.engine.in_time(self.engine.failures(self.outbox.name(), &[&message.heading.id])))
            .await?
            .pop();
        let failure = failure.filter(|failure| matches!(failure.state, Stage::Failing | Stage::Replaying));
        Ok(failure.map(|failure| failure.tries as u32))
    }

    /// None if the row has gone since the scan.
    async fn envelope(&self, Queued { heading, event_id, payload, .. }: &Queued) -> Result<Option<Envelope>> {
        let payload = match payload {
            Some(payload) => Some(Cow::from(payload)),
            None => Box::pin(self.large_payload(&heading.id)).await?.map(Cow::from),
        };
        Ok(payload.map(|payload| Envelope {
            id: event_id.clone(),
            source: self.outbox.name().to_owned(),
            topic: heading.topic.clone(),
            key: heading.key.clone(),
            time: heading.created_at,
            // A column of text may hold what is not JSON, which goes out as a JSON string.
            payload: Json::parse(&payload).unwrap_or_else(|_| Json::of(&payload)),
        }))
    }

    async fn large_payload(&self, id: &str) -> Result<Option<String>> {
        let table = self.outbox.table().await?;
        let select = format!("select {}::text from {} where {}", table.payload, table.name, table.is_among("$1"));
        let query = sqlx::query_scalar(AssertSqlSafe(select)).bind([id]);
        self.outbox.within(BRIEF, async |connection| Ok(query.fetch_optional(connection).await?)).await
    }

    fn back_off(&self, tries: u32) -> Duration {
        let retry = self.outbox.settings.retry;
        let doubled = retry.first.duration().saturating_mul(1 << (tries - 1).min(30));
        doubled.min(retry.max.duration()).mul_f64(rand::random_range(0.5..=1.0))
    }
}
