use std::{
    fs,
    process::{Child, Command, ExitStatus, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tempfile::NamedTempFile;

use super::{block_until, eventually};

/// A running `sagadesk serve` or `sagadesk demo`, on a free port. Dropping it ends the process.
pub struct Node {
    pub url: String,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Node {
    /// Returns once the node has printed its address.
    pub async fn start(command: Command) -> Self {
        let mut node = Self::spawn(command);
        node.url = eventually("the node's address", async || {
            assert!(node.is_running(), "the node ended while starting");
            Some(node.stdout().split_once('\n')?.0.strip_prefix("sagadesk is listening on ")?.to_owned())
        })
        .await;
        node
    }

    /// Returns at once, with no `url`.
    pub fn spawn(mut command: Command) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.args(["--listen", "127.0.0.1:0"]).stdin(Stdio::null());
        let child = command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        Self { url: String::new(), child, stdout, stderr }
    }

    pub fn stdout(&self) -> String {
        fs::read_to_string(&self.stdout).unwrap()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap_or_default()).into_owned()
    }

    /// The most that it has had resident.
    pub fn peak_megabytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        kilobytes.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub fn signal(&mut self, signal: Signal) {
        // The id of a process that has been waited for may be another's by now.
        if self.is_running() {
            let _ = kill(Pid::from_raw(self.child.id() as i32), signal);
        }
    }

    pub async fn ended(&mut self) -> ExitStatus {
        eventually("the node to end", async || self.child.try_wait().unwrap()).await
    }

    pub async fn stop(&mut self) {
        self.signal(Signal::SIGTERM);
        assert!(self.ended().await.success());
    }

    pub async fn kill(&mut self) {
        self.signal(Signal::SIGKILL);
        self.ended().await;
    }
}

impl Drop for Node {
    /// Asks rather than kills, so that a cluster which the node is still starting is stopped too.
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The log of the node at {}:\n{}", self.url, self.log());
        }
        for signal in [Signal::SIGCONT, Signal::SIGTERM, Signal::SIGINT] {
            self.signal(signal);
        }
        if !block_until(|| !self.is_running()) {
            let _ = (self.child.kill(), self.child.wait());
        }
    }
}
