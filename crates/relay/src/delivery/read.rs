//! Reading a message when its turn has come, within a bound on the bytes that are in memory.

use std::time::Duration;

use bytesize::ByteSize;
use model::json::Json;
use sources::{Delivery, Document, Queued, Reread, fingerprint};
use store::{Error, Result};
use tokio::sync::SemaphorePermit;

use super::Relay;
use crate::sinks::Envelope;

/// The large payloads that a relay has out at once take this much together, or as much as the largest allowed.
pub(super) const LARGE_BYTES_IN_FLIGHT: usize = 32 << 20;
/// A payload up to this size needs no share of that.
const MEDIUM_BYTES: usize = 64 << 10;
/// A message that has waited longer since the scan is read again, since it may have been cancelled or corrected.
const SCAN_LASTS: Duration = Duration::from_secs(5);

pub(super) enum Read<'a> {
    Ready(Outgoing<'a>),
    /// Why no sink could be sent it.
    Unfit(String),
    /// Its row is no longer as the scan found it.
    Gone,
}

pub(super) struct Outgoing<'a> {
    pub envelope: Envelope,
    /// What to mark once the sink has taken it.
    pub delivery: Delivery,
    _bytes: Option<SemaphorePermit<'a>>,
}

impl Relay {
    pub(super) async fn read(&self, message: &Queued) -> Result<Read<'_>> {
        match &message.payload {
            Some(payload) if message.found_at.is_some_and(|at| at.elapsed() < SCAN_LASTS) => {
                Ok(self.outgoing(message, payload, None))
            }
            _ => Box::pin(self.read_again(message)).await,
        }
    }

    async fn read_again(&self, Queued { heading, version, .. }: &Queued) -> Result<Read<'_>> {
        let limit = self.outbox.max_message_bytes();
        let (mut room, mut permit) = (MEDIUM_BYTES.min(limit), None);
        loop {
            let Some(Reread { message, bytes }) = self.outbox.reread(&heading.id, version, room).await? else {
                return Ok(Read::Gone);
            };
            if let Some(payload) = &message.payload {
                return Ok(self.outgoing(&message, payload, permit));
            }
            room = bytes as usize;
            if room > limit {
                let (size, limit) = (ByteSize(room as u64), self.outbox.settings.max_message_size);
                return Ok(Read::Unfit(format!(
                    "the payload has {size}, over the outbox's `max_message_size` of {limit}"
                )));
            }
            drop(permit.take());
            let bytes = self.large_bytes.acquire_many(room as u32).await;
            permit = Some(bytes.map_err(|closed| Error::Internal(closed.to_string()))?);
        }
    }

    fn outgoing<'a>(&self, message: &Queued, payload: &Document, bytes: Option<SemaphorePermit<'a>>) -> Read<'a> {
        let Document::Text(payload) = payload else {
            return Read::Unfit("the payload is bytes that are not UTF-8 text, and messages go out as JSON".to_owned());
        };
        let envelope = Envelope {
            id: message.event_id.clone(),
            source: self.outbox.name().to_owned(),
            topic: message.heading.topic.clone(),
            key: message.heading.key.clone(),
            time: message.heading.created_at,
            // A column of text may hold what is not JSON, which goes out as a JSON string.
            payload: Json::parse(payload).unwrap_or_else(|_| Json::of(payload)),
        };
        let delivery = Delivery {
            id: message.heading.id.clone(),
            version: message.version.clone(),
            bytes: payload.len(),
            fingerprint: fingerprint(&message.heading, &message.event_id, payload),
        };
        Read::Ready(Outgoing { envelope, delivery, _bytes: bytes })
    }
}
