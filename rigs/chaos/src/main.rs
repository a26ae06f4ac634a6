//! Three nodes and the demo shop under load and faults, with operators at work. Afterwards the shop's own databases
//! must agree with all that sagadesk acknowledged.

mod check;
mod client;
mod customers;
mod database;
mod evidence;
mod faults;
mod http_link;
mod node;
mod operators;
mod site;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use clap::Parser;
use rand::{SeedableRng, rngs::StdRng};

use crate::{customers::Customers, evidence::Evidence, operators::Operators, site::Site};

const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Parser)]
#[command(name = "./run chaos faults", bin_name = "./run chaos faults")]
struct Options {
    #[arg(long, env = "SAGADESK_BIN", default_value = "target/release/sagadesk")]
    binary: PathBuf,
    #[arg(long, default_value_t = 100_000)]
    orders: usize,
    #[arg(long, default_value_t = 200)]
    faults: usize,
    /// Chooses the orders and the faults, though not how they interleave [default: a new one]
    #[arg(long)]
    seed: Option<u64>,
    /// Break what the guarantees rest on, so that the check must fail: commits are acknowledged before they are
    /// written, a repeated call gets another key, and a sink drops messages that it acknowledges
    #[arg(long)]
    sabotage: bool,
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    let mut folder = tempfile::Builder::new().prefix("sagadesk-chaos.").tempdir_in("/var/tmp")?;
    // Returning, rather than dying, stops the nodes and the databases.
    let outcome = tokio::select! {
        outcome = run(&options, folder.path()) => outcome,
        _ = tokio::signal::ctrl_c() => bail!("interrupted"),
    };
    if outcome.is_err() {
        folder.disable_cleanup(true);
        eprintln!("The logs and the databases are in {}.", folder.path().display());
    }
    outcome
}

async fn run(options: &Options, folder: &std::path::Path) -> Result<()> {
    let (seed, began) = (options.seed.unwrap_or_else(rand::random), Instant::now());
    println!("seed {seed}");
    let mut random = StdRng::seed_from_u64(seed);
    let site = Site::open(options, folder).await?;
    let (customers, operators) = (Customers::new(options.orders, &mut random), Operators::default());

    let trade = async {
        let faults = faults::inflict(&site, &customers, options.faults, &mut random);
        let ((), faults) = tokio::try_join!(customers.order(&site.client), faults)?;
        println!("faults: {faults:?}");
        println!(
            "acknowledgements of commits that were cut off: {}",
            site.desk.lost_commits() + site.shop.lost_commits()
        );
        site.settle(PATIENCE).await
    };
    tokio::select! { traded = trade => traded?, failed = operators.work(&site.client) => failed? }
    site.settle(PATIENCE).await?;

    let evidence = Evidence::gather(&site, customers, operators.acknowledged.into_inner()).await?;
    println!("{evidence}, in {} s", began.elapsed().as_secs());
    let violations = check::violations(&evidence);
    for (rule, found) in &violations {
        println!("{rule:?}: {}, such as {}", found.len(), found[0]);
    }
    ensure!(violations.is_empty(), "the guarantees did not hold");
    println!("no violation; the check found each of {} that were then planted", check::find_planted(&evidence)?);
    Ok(())
}
