//! These tests need a PostgreSQL server, named by `DATABASE_URL`.

#![allow(clippy::unwrap_used)]

mod barrier;
mod consumer;
mod holds;
mod ledger;
mod outbox;
mod receiver;
mod sql;
mod two_phase;
mod web;
