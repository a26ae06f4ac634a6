//! These tests need a PostgreSQL server, named by `DATABASE_URL`.

#![allow(clippy::unwrap_used)]

mod barrier;
mod ledger;
mod receiver;
mod sql;
mod web;
