//! `sagadesk worker`.

use std::path::Path;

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
        work(location, || self.read(&file)).await
    }

    /// The configuration, and the name of the source to work for.
    fn read(&self, file: &Path) -> anyhow::Result<(Config, String)> {
        let config = Config::load(file)?;
        let names: Vec<&str> = config.temporal.keys().map(String::as_str).collect();
        let source = match (self.source.as_deref(), names.as_slice()) {
            (_, []) => bail!("The configuration has no Temporal source. Declare one under `sources`."),
            (None, &[only]) => only.to_owned(),
            (Some(name), _) if names.contains(&name) => name.to_owned(),
            _ => bail!("Name the Temporal source with --source: {}.", names.join(" or ")),
        };
        sources::temporal::Namespaces::open(
            &config,
            cfg_select! { feature = "temporal" => Some(temporal::open), _ => None },
        )?;
        Ok((config, source))
    }
}

/// After a reload the next worker begins when the last has finished its calls. Tasks wait in Temporal meanwhile.
#[cfg(feature = "temporal")]
async fn work(location: &Location, read: impl Fn() -> anyhow::Result<(Config, String)>) -> anyhow::Result<()> {
    use crate::{
        node::note_reload,
        signals::{Asked, Signals},
    };
    let (settings, mut signals) = (read()?, Signals::listen_with_reloads()?);
    let Some(database) = signals.unless_stopped(location.open()).await.transpose()? else { return Ok(()) };
    let launch = async |(config, source): (Config, String)| {
        anyhow::Ok(engine::launch_worker(database.pool.clone(), config.into(), &source).await?)
    };
    let mut next = Some(launch(settings).await?);
    while let Some(node) = next.take() {
        let stop = tokio_util::sync::CancellationToken::new();
        let follow_signals = async {
            while let Asked::Reload = signals.next().await {
                let launched = async { launch(read()?).await }.await;
                let replaced = launched.map(|worker| next.replace(worker));
                if let Ok(replaced) = &replaced {
                    stop.cancel();
                    if let Some(unused) = replaced {
                        unused.shutdown().await;
                    }
                }
                note_reload(replaced.map(drop));
            }
            tracing::info!("stopping once the calls in flight are answered");
            stop.cancel();
            if let Some(unused) = next.take() {
                unused.shutdown().await;
            }
            signals.unless_stopped(std::future::pending::<()>()).await;
        };
        tokio::select! {
            ended = temporal::work(node.clone(), stop.cancelled()) => ended?,
            error = node.until_outdated() => return Err(error.into()),
            () = follow_signals => tracing::warn!("stopping at once; calls in flight will be sent again under their keys"),
        }
        node.shutdown().await;
    }
    Ok(())
}

#[cfg(not(feature = "temporal"))]
async fn work(_: &Location, read: impl Fn() -> anyhow::Result<(Config, String)>) -> anyhow::Result<()> {
    read().map(drop)
}
