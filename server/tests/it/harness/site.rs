use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

use super::{Node, PATIENCE, block_until, database::TestDatabase};

/// An empty folder to run `sagadesk` in. Dropping it stops any embedded cluster that was left running there.
pub struct Site {
    folder: TempDir,
    database: Option<TestDatabase>,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Site {
    /// Commands here use the embedded database.
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), database: None }
    }

    pub async fn with_database() -> Self {
        Self { folder: TempDir::new().unwrap(), database: Some(TestDatabase::create().await) }
    }

    pub fn database_url(&self) -> &str {
        &self.database.as_ref().unwrap().url
    }

    pub async fn execute(&self, statements: &'static str) {
        sqlx::raw_sql(statements)
            .execute(&mut PgConnection::connect(self.database_url()).await.unwrap())
            .await
            .unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sagadesk"));
        command.args(arguments).current_dir(&self.folder);
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("SAGADESK_") || name == "RUST_LOG") {
            command.env_remove(name);
        }
        command.envs(self.database.iter().map(|database| ("SAGADESK_DATABASE_URL", &database.url)));
        command
    }

    pub async fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command(arguments), "").await
    }

    pub async fn token(&self, name: &str, role: &str) -> String {
        self.run(&["token", "create", name, "--role", role]).await.succeeded().trim().to_owned()
    }

    pub async fn serve(&self) -> Node {
        Node::start(self.command(&["serve"])).await
    }

    /// The embedded clusters that are running anywhere in this folder.
    pub fn clusters(&self) -> Vec<Pid> {
        postmasters(self.folder.path())
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        for postmaster in self.clusters() {
            let _ = kill(postmaster, Signal::SIGQUIT);
        }
        block_until(|| self.clusters().is_empty());
    }
}

fn postmasters(folder: &Path) -> Vec<Pid> {
    if folder.join("PG_VERSION").exists() {
        let text = fs::read_to_string(folder.join("postmaster.pid")).unwrap_or_default();
        let pid = text.lines().next().and_then(|line| line.parse().ok()).filter(|pid| *pid > 0).map(Pid::from_raw);
        return pid.filter(|pid| kill(*pid, None).is_ok()).into_iter().collect();
    }
    fs::read_dir(folder).into_iter().flatten().flatten().flat_map(|entry| postmasters(&entry.path())).collect()
}

impl Outcome {
    pub async fn of(command: Command, input: &str) -> Self {
        let mut command = tokio::process::Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
        let output = tokio::time::timeout(PATIENCE, child.wait_with_output()).await.expect("the command ends").unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Its standard output.
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn failed_saying(self, phrases: &[&str]) -> Self {
        assert_eq!(self.code, Some(1), "{self:#?}");
        assert!(phrases.iter().all(|phrase| self.stderr.contains(phrase)), "wanted {phrases:?} in {self:#?}");
        self
    }
}
