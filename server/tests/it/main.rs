//! Tests of the real binary. They need `DATABASE_URL`, a PostgreSQL server on which they may create databases.

#![allow(clippy::unwrap_used)]

mod api;
mod commands;
mod embedded;
mod harness;
mod observability;
mod recovery;
mod two_phase;
mod upgrading;
