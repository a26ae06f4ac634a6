//! The `sagadesk` binary: its commands, the HTTP API, and the process around an engine.

#[cfg(test)]
mod access_test;
mod admission;
mod api;
mod body;
mod commands;
mod connections;
mod console;
mod database;
mod generation;
mod headers;
mod health;
mod http;
mod logs;
mod node;
mod signals;
mod webhooks;

use std::{io, process::ExitCode};

use clap::Parser;

use crate::commands::Cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

// Nothing here may call `process::exit`: the embedded database is stopped by a destructor.
#[tokio::main]
async fn main() -> ExitCode {
    match Cli::parse().run().await {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all it wants, as in `sagadesk sql | head`.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            logs::last_words(&error);
            ExitCode::FAILURE
        }
    }
}
