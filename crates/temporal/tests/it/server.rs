//! `temporal server start-dev` on loopback.

use std::{
    process::{Child, Command, Stdio},
    sync::LazyLock,
    time::Duration,
};

use sink_rig::free_port;
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions, Url};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::harness::eventually;

/// Timers fire sooner, histories are continued sooner, and pages are shorter than by default.
const SETTINGS: [&str; 5] = [
    r#"history.timerProcessorMaxTimeShift="20ms""#,
    "limit.historyCount.suggestContinueAsNew=80",
    "frontend.visibilityMaxPageSize=5",
    "frontend.historyMaxPageSize=10",
    "frontend.enableServerVersionCheck=false",
];

/// Tests keep apart on it by their task queues.
pub static SHARED: LazyLock<Server> = LazyLock::new(|| Server::start(free_port()));

/// Ends when its standard input closes, so also when the tests' process does.
pub struct Server {
    pub port: u16,
    keeper: Child,
}

impl Server {
    pub fn start(port: u16) -> Self {
        Self::start_with(port, &[])
    }

    pub fn start_with(port: u16, settings: &[&str]) -> Self {
        assert!(
            Command::new("temporal").arg("--version").output().is_ok(),
            "temporal is missing; `./run tools` installs it"
        );
        let keeper = Command::new("sh")
            .args([
                "-c",
                r#"temporal server start-dev --headless --ip 127.0.0.1 "$@" & read -r _; kill -9 $!; wait"#,
                "sh",
            ])
            .args(["--port", &port.to_string()])
            .args(SETTINGS.iter().chain(settings).flat_map(|setting| ["--dynamic-config-value", setting]))
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Self { port, keeper: keeper.unwrap() }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Waits until the server has its namespace.
    pub async fn client(&self) -> Client {
        let options = ConnectionOptions::new(self.url().parse::<Url>().unwrap()).identity("tests").build();
        let connection =
            eventually(async || Connection::connect(options.clone()).await.map_err(|error| error.to_string())).await;
        let client = Client::new(connection, ClientOptions::new("default").build()).unwrap();
        eventually(async || client.count_workflows("", Default::default()).await.map_err(|error| error.to_string()))
            .await;
        client
    }

    /// Runs a command of Temporal's own CLI, and returns what it printed.
    pub async fn cli(&self, arguments: &[&str]) -> String {
        let mut command = tokio::process::Command::new("temporal");
        let output =
            command.args(arguments).args(["--address", &format!("127.0.0.1:{}", self.port)]).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.keeper.wait();
    }
}

/// Runs a worker on a thread and runtime of its own. Dropping the guard kills it where it stands.
pub fn apart<F: Future<Output = ()>>(work: impl FnOnce() -> F + Send + 'static) -> DropGuard {
    let killed = CancellationToken::new();
    let guard = killed.clone().drop_guard();
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(killed.run_until_cancelled(work()));
        runtime.shutdown_timeout(Duration::ZERO);
    });
    guard
}
