//! `sagadesk worker`.

use anyhow::{Context, bail};
use config::Config;

use super::ConfigOption;
use crate::database::Location;

#[derive(clap::Args)]
pub struct Worker {
    #[command(flatten)]
    config: ConfigOption,
    /// The Temporal source to work for [default: the only one]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
}

impl Worker {
    pub async fn run(self, location: &Location) -> anyhow::Result<()> {
        let file = self.config.file().context("A worker needs the configuration. Name it with --config.")?;
        let config = Config::load(&file)?;
        let names: Vec<&str> = config.temporal.keys().map(String::as_str).collect();
        let source = match (self.source.as_deref(), names.as_slice()) {
            (_, []) => bail!("The configuration has no Temporal source. Declare one under `sources`."),
            (None, &[only]) => only.to_owned(),
            (Some(name), _) if names.contains(&name) => name.to_owned(),
            _ => bail!("Name the Temporal source with --source: {}.", names.join(" or ")),
        };
        work(location, config, &source).await
    }
}

#[cfg(feature = "temporal")]
async fn work(location: &Location, config: Config, source: &str) -> anyhow::Result<()> {
    let mut signals = crate::signals::Signals::listen()?;
    let Some(database) = signals.unless_stopped(location.open()).await.transpose()? else { return Ok(()) };
    let node = engine::launch_worker(database.pool.clone(), config.into(), source).await?;
    let stop = tokio_util::sync::CancellationToken::new();
    let two_signals = async {
        signals.next().await;
        tracing::info!("stopping once the calls in flight are answered");
        stop.cancel();
        signals.next().await;
    };
    tokio::select! {
        ended = temporal::work(node.clone(), stop.cancelled()) => ended?,
        () = two_signals => tracing::warn!("stopping at once; calls in flight will be sent again under their keys"),
    }
    node.shutdown().await;
    Ok(())
}

#[cfg(not(feature = "temporal"))]
async fn work(_: &Location, config: Config, _: &str) -> anyhow::Result<()> {
    Ok(sources::temporal::Namespaces::open(&config, None).map(drop)?)
}
