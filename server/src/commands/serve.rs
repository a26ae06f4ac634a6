//! `sagadesk serve`.

use std::{
    io::{self, Write},
    path::Path,
    sync::Arc,
};

use config::Config;
use engine::Engine;
use relay::sinks::{Brokers, Sinks};
use sources::temporal::Namespaces;

use super::ConfigOption;
use crate::{
    database::{Database, Location},
    generation::Generation,
    health::{self, Metrics},
    http,
    node::{self, Port, Ports},
    signals::Signals,
};

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    config: ConfigOption,
    /// The host and port to serve on; port 0 picks a free one
    #[arg(long, default_value = node::USUAL_ADDRESS, value_name = "ADDR")]
    listen: String,
    /// Also serve /metrics on this address, with no token and even while the database is away
    #[arg(long, value_name = "ADDR")]
    metrics_listen: Option<String>,
    /// Pause every node first: no call goes out and no deadline runs until someone resumes. For a restored copy
    #[arg(long)]
    paused: bool,
}

impl Serve {
    pub async fn run(self, location: &Location) -> anyhow::Result<()> {
        // Whatever can be refused without the database is, so that a mistake creates and changes nothing.
        let file = self.config.file();
        let settings = Settings::read(file.as_deref())?;
        let port = Port::bind("--listen", &node::resolve("--listen", &self.listen).await?).await?;
        let metrics_port = match &self.metrics_listen {
            Some(address) => {
                Some(Port::bind("--metrics-listen", &node::resolve("--metrics-listen", address).await?).await?)
            }
            None => None,
        };

        let (mut signals, metrics) = (Signals::listen_with_reloads()?, Metrics::record()?);
        let start = async {
            let database = location.open().await?;
            if self.paused {
                store::pause_before_launch(&database.pool).await?;
            }
            let first = settings.launch(&database, &metrics).await?;
            let desk = &first.engine.desk;
            let setup_secret = desk.accounts.setup_secret().await?.filter(|_| desk.config.takes_passwords());
            anyhow::Ok((database, first, setup_secret))
        };
        let Some(started) = signals.unless_stopped(start).await else { return Ok(()) };
        let (database, first, setup_secret) = started?;

        let mut greeting = greeting(&port, &first.engine.desk.config, setup_secret);
        if let Some(port) = &metrics_port {
            greeting += &format!("Its metrics are at http://{}/metrics\n", port.address);
        }
        // A node keeps running though nobody reads its output.
        let _ = io::stdout().write_all(greeting.as_bytes());
        // A file that has gone missing is a mistake, and not an empty configuration.
        let reload = async || {
            Settings::read(file.clone().or_else(|| self.config.file()).as_deref())?.launch(&database, &metrics).await
        };
        database.keep_running(Ports { console: port, metrics: metrics_port }.serve(first, signals, reload)).await
    }
}

/// The configuration, with the clients that it describes. None of them has connected yet.
struct Settings {
    config: Config,
    sinks: Sinks,
    namespaces: Namespaces,
}

impl Settings {
    fn read(file: Option<&Path>) -> anyhow::Result<Self> {
        let config = file.map(Config::load).transpose()?.unwrap_or_default();
        let sinks = Sinks::open(&config, brokers())?;
        let namespaces =
            Namespaces::open(&config, cfg_select! { feature = "temporal" => Some(temporal::open), _ => None })?;
        log_warnings(&config);
        Ok(Self { config, sinks, namespaces })
    }

    async fn launch(self, database: &Database, metrics: &Metrics) -> anyhow::Result<Arc<Generation>> {
        let engine = Engine::launch_all(database.pool.clone(), self.config, self.sinks, self.namespaces).await?;
        let console = http::router(engine.clone(), metrics.clone(), false, None);
        Ok(Generation::new(engine.clone(), console, health::metrics_router(engine, metrics.clone())))
    }
}

fn brokers() -> Brokers {
    Brokers {
        nats: cfg_select! { feature = "nats" => Some(nats::open), _ => None },
        amqp: cfg_select! { feature = "amqp" => Some(amqp::open), _ => None },
        kafka: cfg_select! { feature = "kafka" => Some(kafka::open), _ => None },
    }
}

fn log_warnings(config: &Config) {
    config.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    for checked in &config.flow_files {
        for warning in &checked.warnings {
            tracing::warn!(flow = checked.flow.name, line = warning.line, "{}", warning.message.replace('\n', " "));
        }
    }
}

fn greeting(port: &Port, config: &Config, setup_secret: Option<String>) -> String {
    let base = config.public_url.as_ref().map_or_else(|| port.url(), |url| url.join(""));
    let setup =
        setup_secret.map(|secret| format!("Create the admin with this one-time link: {base}/setup?secret={secret}\n"));
    format!("sagadesk is listening on http://{}\n{}", port.address, setup.unwrap_or_default())
}
