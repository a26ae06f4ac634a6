//! These tests need a PostgreSQL server, named by `DATABASE_URL`.

#![allow(clippy::unwrap_used)]

mod office;
mod open_shop;
mod services;
mod sinks;
