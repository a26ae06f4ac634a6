//! `sagadesk demo`.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, bail, ensure};
use axum::Router;
use config::Config;
use engine::Engine;
use model::{
    access::{Caller, Role},
    view::NewToken,
};
use shop::Shop;
use tokio_util::sync::CancellationToken;

use super::CONFIG_FILE;
use crate::{
    database::{Database, Location},
    generation::Generation,
    health::Metrics,
    http,
    node::{self, Port, Ports},
    signals::Signals,
};

#[derive(clap::Args)]
pub struct Demo {
    /// The loopback address and port to serve on; port 0 picks a free one
    #[arg(long, default_value = node::USUAL_ADDRESS, value_name = "ADDR")]
    listen: String,
}

impl Demo {
    pub async fn run(self, location: &Location) -> anyhow::Result<()> {
        ensure!(
            location.database_url.is_none(),
            "The demo lets anyone sign in, so it runs only on an embedded database of its own.\n\
             Leave out --database-url and unset SAGADESK_DATABASE_URL."
        );
        let addresses = node::resolve("--listen", &self.listen).await?;
        ensure!(
            addresses.iter().all(|address| address.ip().is_loopback()),
            "The demo lets anyone sign in, so it listens only on loopback.\nUse --listen {}, or run `sagadesk serve`.",
            node::USUAL_ADDRESS
        );
        let port = Port::bind("--listen", &addresses).await?;
        let (folder, url) = (location.data_dir.join("demo"), port.url());

        let (mut signals, metrics, closing) =
            (Signals::listen_with_reloads()?, Metrics::record()?, CancellationToken::new());
        let start = async {
            let database = Database::embedded(&folder, store::database::LOGICAL_WAL).await?;
            let shop = Shop::open(database.options.clone(), closing.clone()).await?;
            write_files(&shop, &folder).with_context(|| format!("Cannot write in {}", folder.display()))?;
            let engine = Engine::launch(database.pool.clone(), Config::load(&folder.join(CONFIG_FILE))?).await?;
            let admin = Caller::command_line();
            for old in engine.desk.accounts.tokens(&admin).await?.iter().filter(|token| token.name == "shop") {
                engine.desk.accounts.revoke_token(&admin, old.id, "The demo was started again.").await?;
            }
            let token = engine.desk.accounts.create_token(&admin, &NewToken::new("shop", Role::Service)).await?;
            anyhow::Ok((database, engine, shop.trade(url.clone(), token)))
        };
        let Some(started) = signals.unless_stopped(start).await else { return Ok(()) };
        let (database, engine, office) = started?;

        let _ = write!(io::stdout(), "sagadesk is listening on {url}\nThe shop's back office is at {url}/shop\n");
        let console = http::router(engine.clone(), metrics, true, Some(office));
        let first = Generation::new(engine, console, Router::new());
        let reload = async || bail!("The demo writes its own configuration.");
        let served = database.keep_running(Ports { console: port, metrics: None }.serve(first, signals, reload)).await;
        // Only now, since the engine's last calls needed the shop's services.
        closing.cancel();
        served
    }
}

/// Written anew at each start, since the services take new ports.
fn write_files(shop: &Shop, folder: &Path) -> io::Result<()> {
    let flows = folder.join("flows");
    fs::create_dir_all(&flows)?;
    shop::FLOWS.iter().try_for_each(|(name, text)| fs::write(flows.join(name), text))?;
    fs::write(folder.join(CONFIG_FILE), shop.config())
}
