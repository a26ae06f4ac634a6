//! The engine on real PostgreSQL, calling a real HTTP service.

#![allow(clippy::unwrap_used)]

mod accounts;
mod alerts;
mod attach;
mod bulk;
mod calls;
mod cases;
mod choreography;
mod clock;
mod config;
mod dashboard;
mod embedded;
mod erasing;
mod escalation;
mod flows;
mod foreign;
mod grants;
mod harness;
mod host;
mod inbound;
mod keys;
mod load;
mod mail;
mod nodes;
mod outbox;
mod pauses;
mod prepared;
mod privacy;
mod queue;
mod reaching;
mod retention;
mod rules;
mod sagas;
mod scenarios;
mod schema;
mod search;
mod services;
mod sharing;
mod sinks;
mod starting;
mod tables;
mod tls;
mod vacuum;
