//! A database in a temporary folder, the mock, and the nodes that run on them.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::SocketAddr,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::Arc,
};

use accounts::Accounts;
use anyhow::{Context, Result};
use http::{Method, header};
use model::access::{Caller, Role};
use serde_json::json;
use sqlx::{AssertSqlSafe, PgPool};
use store::database::Embedded;
use tempfile::TempDir;

use crate::{
    Options,
    mock::{self, Heard},
    web::{Connection, Proof},
};

const PASSWORD: &str = "only a benchmark";

pub struct Site {
    pub nodes: Vec<Node>,
    pub pool: PgPool,
    pub heard: Arc<Heard>,
    pub token: Proof,
    binary: PathBuf,
    mock: SocketAddr,
    database: Embedded,
    folder: TempDir,
}

/// Killed when dropped.
pub struct Node {
    pub address: SocketAddr,
    process: Child,
}

impl Site {
    /// `postgres` is further options for the database's server.
    pub async fn create(options: &Options, postgres: &str) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("sagadesk-bench.").tempdir_in(&options.folder)?;
        let database = Embedded::open(&folder.path().join("sagadesk-data"), postgres)?;
        let pool = PgPool::connect_lazy_with(database.options());
        store::database::migrate(&pool).await?;
        let token = Accounts::new(pool.clone())
            .create_token(&Caller::command_line(), &model::view::NewToken::new("bench", Role::Admin))
            .await?;
        let (binary, (mock, heard)) = (options.binary.canonicalize().context("--binary")?, mock::start().await?);
        let token = (header::AUTHORIZATION, format!("Bearer {token}"));
        Ok(Self { nodes: Vec::new(), pool, heard, token, binary, mock, database, folder })
    }

    /// With one node and the flow `order`.
    pub async fn open(options: &Options, settings: &str) -> Result<Self> {
        let mut site = Self::create(options, "").await?;
        site.add_node(settings)?;
        site.load_flow("order", "mock/charge", json!({})).await?;
        Ok(site)
    }

    /// In `settings`, `MOCK` stands for the mock's address and `DATABASE` for this database's.
    pub fn add_node(&mut self, settings: &str) -> Result<()> {
        let services = "services: { mock: { url: 'MOCK', max_in_flight: 1024 }, other: { url: 'MOCK' } }";
        let socket = fs::canonicalize(self.database.options().get_socket().context("the database has a socket")?)?;
        let config = format!("{services}\n{settings}").replace("MOCK", &format!("http://{}", self.mock));
        let config =
            config.replace("DATABASE", &format!("postgres://sagadesk@localhost/postgres?host={}", socket.display()));
        fs::write(self.folder.path().join("sagadesk.yaml"), config)?;
        let mut serve = Command::new(&self.binary);
        serve.args(["serve", "--listen", "127.0.0.1:0"]).current_dir(&self.folder).env("SAGADESK_LOG", "error");
        let mut process =
            serve.env_remove("SAGADESK_DATABASE_URL").env_remove("SAGADESK_DATA_DIR").stdout(Stdio::piped()).spawn()?;
        let greeting = BufReader::new(process.stdout.take().context("it has an output")?).lines().next();
        let greeting = greeting.context("the node did not start")??;
        let address = greeting.rsplit('/').next().unwrap_or_default().parse()?;
        self.nodes.push(Node { address, process });
        Ok(())
    }

    /// Four steps, of which the second calls `second` and has these further keys.
    pub async fn load_flow(&self, name: &str, second: &str, keys: serde_json::Value) -> Result<()> {
        let step = |(step, path): (&str, &str)| json!({ "name": step, "run": { "call": format!("POST {path}"), "save": { step: "$.ok" } }, "undo": format!("POST mock/{step}/undo") });
        let mut steps =
            [("reserve", "mock/reserve"), ("charge", second), ("ship", "mock/ship"), ("notify", "mock/notify")]
                .map(step);
        keys.as_object().into_iter().flatten().for_each(|(key, value)| steps[1][key] = value.clone());
        let flow = json!({ "name": name, "search": ["customer"], "steps": steps });
        self.connect().await?.send(Method::PUT, &format!("/api/v1/flows/{name}"), flow.to_string()).await.map(drop)
    }

    pub async fn connect(&self) -> Result<Connection> {
        Connection::open(self.nodes[0].address, &self.token).await
    }

    pub async fn sign_in(&self) -> Result<Proof> {
        let accounts = Accounts::new(self.pool.clone());
        accounts.add_user(&Caller::command_line(), "operator-1", Role::Operator, PASSWORD).await?;
        Ok((header::COOKIE, format!("sagadesk_session={}", accounts.sign_in("operator-1", PASSWORD).await?)))
    }

    pub async fn execute(&self, statements: &str) -> Result<()> {
        Ok(sqlx::raw_sql(AssertSqlSafe(statements)).execute(&self.pool).await.map(drop)?)
    }

    /// How much has been written to the database's log.
    pub async fn wal_bytes(&self) -> Result<f64> {
        self.number("pg_current_wal_lsn() - '0/0'").await
    }

    pub async fn number(&self, query: &str) -> Result<f64> {
        Ok(sqlx::query_scalar(AssertSqlSafe(format!("select ({query})::float8"))).fetch_one(&self.pool).await?)
    }
}

impl Node {
    /// The most that it has had resident, on Linux.
    pub fn peak_megabytes(&self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap_or_default();
        let kilobytes =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        kilobytes.unwrap_or(f64::NAN) / 1024.0
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
