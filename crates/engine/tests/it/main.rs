//! The engine on real PostgreSQL, calling a real HTTP service.

#![allow(clippy::unwrap_used)]

mod accounts;
mod actions;
mod alerts;
mod calls;
mod cases;
mod choreography;
mod config;
mod embedded;
mod escalation;
mod flows;
mod harness;
mod keys;
mod load;
mod nodes;
mod outbox;
mod privacy;
mod sagas;
mod search;
mod sinks;
mod starting;
mod tls;
mod undoing;
