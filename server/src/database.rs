//! The database that a command works on: a server named by a URL, or else the embedded one.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow};
use config::DatabaseUrl;
use sqlx::{PgPool, postgres::PgConnectOptions};
use store::database::Embedded;

use crate::signals::Signals;

const CONNECT_WITHIN: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Location {
    /// A PostgreSQL server, as postgres://USER:PASSWORD@HOST/DATABASE. Without it the embedded database is used
    #[arg(long, global = true, env = "SAGADESK_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    pub database_url: Option<String>,
    /// Where the embedded database is kept
    #[arg(long, global = true, env = "SAGADESK_DATA_DIR", default_value = "sagadesk-data", value_name = "FOLDER")]
    pub data_dir: PathBuf,
}

/// A migrated database. Dropping it stops the embedded cluster, unless another process is using that.
pub struct Database {
    pub pool: PgPool,
    pub options: PgConnectOptions,
    embedded: Option<Arc<Embedded>>,
}

impl Location {
    pub async fn open(&self) -> anyhow::Result<Database> {
        match &self.database_url {
            Some(url) => Database::connect(parse(url)?, None).await,
            None => Database::embedded(&self.data_dir, "").await,
        }
    }

    /// Opens the database for one short piece of work.
    pub async fn with<T>(&self, work: impl AsyncFnOnce(PgPool) -> store::Result<T>) -> anyhow::Result<T> {
        let all = async {
            let database = self.open().await?;
            let result = work(database.pool.clone()).await;
            database.pool.close().await;
            Ok(result?)
        };
        Signals::listen()?.unless_stopped(all).await.context("Stopped by a signal.")?
    }
}

impl Database {
    /// Safe to cancel: the runtime waits for the blocking task, which then drops the cluster that it started.
    pub async fn embedded(directory: &Path, settings: &'static str) -> anyhow::Result<Self> {
        let owned = directory.to_owned();
        let embedded = tokio::task::spawn_blocking(move || Embedded::open(&owned, settings)).await?;
        let embedded =
            embedded.with_context(|| format!("The embedded database in {} cannot start", directory.display()))?;
        Self::connect(embedded.options(), Some(embedded)).await
    }

    /// Does `work`, and meanwhile starts the embedded cluster again whenever it has stopped.
    pub async fn keep_running<T>(&self, work: impl Future<Output = T>) -> T {
        let watch = async {
            while let Some(embedded) = self.embedded.clone() {
                tokio::time::sleep(LOOK_EVERY).await;
                let started = tokio::task::spawn_blocking(move || embedded.start_if_stopped()).await;
                match started.unwrap_or_else(|error| Err(error.into())) {
                    Ok(true) => tracing::warn!("the embedded database had stopped, and was started again"),
                    Ok(false) => {}
                    Err(error) => tracing::error!(%error, "the embedded database has stopped, and cannot start yet"),
                }
            }
            std::future::pending().await
        };
        tokio::select! { result = work => result, never = watch => never }
    }

    async fn connect(options: PgConnectOptions, embedded: Option<Embedded>) -> anyhow::Result<Self> {
        let remedy = match embedded {
            Some(_) => "Its log is postgres/server.log in the data directory.",
            None => "Check --database-url or SAGADESK_DATABASE_URL, and that the server is running.",
        };
        let unusable = |cause: String| anyhow!("The database cannot be used: {cause}\n{remedy}");
        let pool = match tokio::time::timeout(CONNECT_WITHIN, store::database::connect(options.clone())).await {
            Ok(Ok(pool)) => pool,
            Ok(Err(store::Error::Database(error))) => return Err(unusable(error.to_string())),
            Ok(Err(error)) => return Err(error.into()),
            Err(_) => return Err(unusable(format!("it gave no answer in {CONNECT_WITHIN:?}"))),
        };
        store::database::migrate(&pool).await?;
        Ok(Self { pool, options, embedded: embedded.map(Arc::new) })
    }
}

/// An empty URL is an error too: it is usually a variable that a deployment failed to fill, and the embedded database
/// would hide that.
fn parse(url: &str) -> anyhow::Result<PgConnectOptions> {
    let url = DatabaseUrl::parse(url).map_err(|cause| anyhow!("--database-url or SAGADESK_DATABASE_URL: {cause}"))?;
    Ok(url.0)
}
