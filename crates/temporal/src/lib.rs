//! Temporal's side of sagadesk: the client behind [`sources::temporal::Server`], and the worker that runs our flows.

mod activities;
mod connection;
mod history;
mod outline;
mod payloads;
#[cfg(test)]
mod replay_test;
mod run;
mod server;
mod worker;
mod workflow;

pub use server::open;
pub use worker::work;
