//! A `sagadesk serve` that can be killed and frozen.

use std::{
    fs::File,
    ops::Range,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use chrono::{DateTime, Utc};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    sync::Mutex,
    time::sleep,
};

/// It changes whenever the node starts.
pub type Address = Arc<parking_lot::Mutex<String>>;

pub type Time = DateTime<Utc>;

const STARTS: usize = 120;

pub struct Node {
    pub address: Address,
    running: Mutex<Running>,
}

struct Running {
    process: Option<Child>,
    command: Command,
    log: PathBuf,
}

impl Node {
    pub async fn start(binary: &Path, folder: &Path, database_url: &str, number: usize) -> Result<Self> {
        let mut command = Command::new(binary);
        command.args(["serve", "--listen", "127.0.0.1:0", "--database-url", database_url]);
        command.current_dir(folder).stdout(Stdio::piped()).kill_on_drop(true);
        let mut running = Running { process: None, command, log: folder.join(format!("node-{number}.log")) };
        Ok(Self { address: Arc::new(running.start().await?.into()), running: running.into() })
    }

    pub async fn kill(&self, length: Duration) -> Result<()> {
        let mut running = self.running.lock().await;
        running.process()?.kill().await?;
        sleep(length).await;
        let address = running.start().await?;
        *self.address.lock() = address;
        Ok(())
    }

    /// Kills them all. Gives a time throughout which none was running.
    pub async fn kill_all(nodes: &[Self], length: Duration) -> Result<Range<Time>> {
        let mut all = Vec::new();
        for node in nodes {
            all.push((node, node.running.lock().await));
        }
        for (_, running) in &mut all {
            running.process()?.kill().await?;
        }
        let from = Utc::now();
        sleep(length).await;
        let outage = from..Utc::now();
        for (node, running) in &mut all {
            let address = running.start().await?;
            *node.address.lock() = address;
        }
        Ok(outage)
    }

    pub async fn freeze(&self, length: Duration) -> Result<()> {
        let mut running = self.running.lock().await;
        let id = Pid::from_raw(running.process()?.id().context("it is running")?.try_into()?);
        kill(id, Signal::SIGSTOP)?;
        sleep(length).await;
        Ok(kill(id, Signal::SIGCONT)?)
    }

    pub async fn check_alive(&self) -> Result<()> {
        self.running.lock().await.process().map(drop)
    }
}

impl Running {
    /// As a supervisor would, since a node does not start while its database is away.
    async fn start(&mut self) -> Result<String> {
        for _ in 0..STARTS {
            let mut process =
                self.command.stderr(File::options().create(true).append(true).open(&self.log)?).spawn()?;
            let greeting =
                BufReader::new(process.stdout.take().context("it has an output")?).lines().next_line().await?;
            if let Some((_, address)) = greeting.as_deref().and_then(|line| line.rsplit_once(' ')) {
                self.process = Some(process);
                return Ok(address.to_owned());
            }
            sleep(Duration::from_millis(500)).await;
        }
        bail!("a node does not start; see {}", self.log.display())
    }

    fn process(&mut self) -> Result<&mut Child> {
        let process = self.process.as_mut().context("it was started")?;
        match process.try_wait()? {
            Some(status) => bail!("a node ended by itself, with {status}; see {}", self.log.display()),
            None => Ok(process),
        }
    }
}
