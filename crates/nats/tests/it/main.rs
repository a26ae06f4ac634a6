//! The sink against a real nats-server.

#![allow(clippy::unwrap_used)]

mod connecting;
mod delivering;
mod relaying;
mod server;
