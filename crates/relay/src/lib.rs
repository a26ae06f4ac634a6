//! Carries the messages of outboxes to sinks. A broker's client is slow to compile, so each has a crate of its own,
//! which implements [`sinks::Sink`].

mod attendant;
mod delivery;
mod review;
pub mod sinks;

pub use self::attendant::Attendant;
