//! The engine on real PostgreSQL, calling a real HTTP service.

#![allow(clippy::unwrap_used)]

mod accounts;
mod actions;
mod alerts;
mod approvals;
mod attach;
mod bulk;
mod calls;
mod cases;
mod choreography;
mod config;
mod dashboard;
mod embedded;
mod escalation;
mod flows;
mod harness;
mod keys;
mod load;
mod nodes;
mod outbox;
mod pauses;
mod privacy;
mod sagas;
mod search;
mod sinks;
mod starting;
mod strategies;
mod tls;
mod undoing;
