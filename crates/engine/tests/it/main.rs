//! The engine on real PostgreSQL, calling a real HTTP service.

#![allow(clippy::unwrap_used)]

mod accounts;
mod alerts;
mod amounts;
mod attach;
mod bulk;
mod calls;
mod cases;
mod causes;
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
mod nodes;
mod outbox;
mod pauses;
mod prepared;
mod privacy;
mod queue;
mod retention;
mod sagas;
mod scenarios;
mod schema;
mod search;
mod services;
mod sharing;
mod sinks;
mod starting;
mod support;
mod tls;
mod vacuum;
