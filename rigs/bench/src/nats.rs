//! A NATS server whose one stream keeps `order.>` in files.

use std::process::Stdio;

use anyhow::{Context, Result};
use async_nats::jetstream::{self, stream};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStderr, Command},
};

use crate::Options;

/// Killed when dropped.
pub struct Nats {
    pub address: String,
    stream: stream::Stream,
    _process: Child,
    /// The server would die of writing to it closed.
    _log: Lines<BufReader<ChildStderr>>,
    _folder: TempDir,
}

impl Nats {
    pub async fn start(options: &Options) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("sagadesk-bench.").tempdir_in(&options.folder)?;
        let mut command = Command::new("nats-server");
        // Debian keeps it off most users' PATH.
        command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH")?));
        command.args(["--addr", "127.0.0.1", "--port", "-1", "--jetstream", "--store_dir"]).arg(folder.path());
        let mut process = command.stderr(Stdio::piped()).kill_on_drop(true).spawn().context("nats-server")?;
        let mut log = BufReader::new(process.stderr.take().context("it has a log")?).lines();
        let address = loop {
            let line = log.next_line().await?.context("nats-server did not start")?;
            if let Some((_, address)) = line.split_once("Listening for client connections on ") {
                break address.to_owned();
            }
        };
        let orders = stream::Config { name: "orders".into(), subjects: vec!["order.>".into()], ..Default::default() };
        let stream = jetstream::new(async_nats::connect(&address).await?).create_stream(orders).await?;
        Ok(Self { address, stream, _process: process, _log: log, _folder: folder })
    }

    pub async fn messages(&self) -> Result<u64> {
        Ok(self.stream.get_info().await?.state.messages)
    }
}
