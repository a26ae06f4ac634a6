//! Where messages go.

use futures::future::BoxFuture;
use model::{json::Json, time::Time};

/// A message on its way out, in the terms of CloudEvents.
#[derive(Clone, Debug)]
pub struct Envelope {
    /// The same at every delivery and replay, and unique within the source. Consumers drop repeats by it.
    pub id: String,
    /// The name of the source.
    pub source: String,
    pub topic: String,
    pub key: String,
    pub time: Option<Time>,
    pub payload: Json,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undelivered {
    /// The sink answered, and would not take this message.
    #[error("{0}")]
    Refused(String),
    /// The sink is away, or says nothing about this message in particular.
    #[error("{0}")]
    Down(String),
}

pub trait Sink: Send + Sync {
    /// Succeeds only on the sink's acknowledgement, and ends within a bounded time. Calls may overlap; the relay never
    /// has two messages of one key out at once.
    fn deliver<'a>(&'a self, envelope: &'a Envelope) -> BoxFuture<'a, Result<(), Undelivered>>;
}
