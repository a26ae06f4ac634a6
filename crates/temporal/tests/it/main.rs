//! Against a real Temporal server: a team's workflows on the desk, and our flows on Temporal.
#![allow(clippy::unwrap_used)]

extern crate engine as sagadesk_engine;

mod acting;
#[allow(dead_code, unused_imports, reason = "the engine's own tests use the rest")]
#[path = "../../../engine/tests/it/harness/mod.rs"]
mod harness;
mod host;
mod hosting;
mod reaching;
#[path = "../../../engine/tests/it/scenarios/mod.rs"]
mod scenarios;
mod server;
mod team;
mod watching;
