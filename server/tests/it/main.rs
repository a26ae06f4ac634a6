//! Tests of the real binary. They need `DATABASE_URL`, a PostgreSQL server on which they may create databases.

#![allow(clippy::unwrap_used)]

mod api;
mod backup;
mod checkout;
mod commands;
mod embedded;
mod harness;
mod hostile;
mod observability;
mod overload;
mod pooler;
mod privacy;
mod recovery;
mod reloading;
mod secrets;
mod signing_in;
mod tls;
mod tokens;
mod two_phase;
mod upgrading;
