//! Benchmarks of a release binary on its embedded database. Figures go to standard output, and progress to standard error.

mod branches;
mod consoles;
mod growth;
mod history;
mod idle;
mod load;
mod mock;
mod mysql;
mod nats;
mod pages;
mod relay;
mod sagas;
mod site;
mod web;

use std::{path::PathBuf, time::Duration};

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(name = "./run bench", bin_name = "./run bench")]
struct Cli {
    /// Without one: sagas, consoles, nodes, relay and capture
    #[command(subcommand)]
    bench: Option<Bench>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    #[arg(long, env = "SAGADESK_BIN", global = true, default_value = "target/release/sagadesk")]
    binary: PathBuf,
    /// Where databases are made. It must be on a real disk, or fsync means nothing
    #[arg(long, global = true, default_value = "/var/tmp")]
    folder: PathBuf,
    /// The length of each measurement
    #[arg(long, global = true, default_value_t = 10)]
    seconds: u64,
    #[arg(long, global = true, default_value_t = 256)]
    in_flight: usize,
}

impl Options {
    fn window(&self) -> Duration {
        Duration::from_secs(self.seconds)
    }
}

#[derive(Subcommand)]
enum Bench {
    /// Four-step sagas a second, the time of one alone, memory, and bytes stored
    Sagas,
    /// What blocked workflows cost the healthy ones
    Blocked {
        #[arg(default_value_t = 100_000)]
        workflows: usize,
    },
    /// Calls side by side, and an order of many lines
    Branches,
    /// What ten times the steps, fixes, notes, early signals or distinct causes cost
    Growth,
    /// The statements of a node that has nothing to do
    Idle,
    /// Steady load with retention running
    Steady {
        #[arg(default_value_t = 30)]
        minutes: u64,
    },
    /// What open consoles cost the coordinator
    Consoles {
        #[arg(default_value_t = 200)]
        consoles: usize,
    },
    /// Two and three nodes, and taking over from a dead one
    Nodes,
    /// Messages a second to NATS and to a webhook, beside the bare SQL
    Relay,
    /// The time from commit to sink, with polling and with change data capture
    Capture,
    /// What watching a saga table costs the MariaDB server that MYSQL_URL names, and how soon a change shows
    Mysql {
        #[arg(default_value_t = 5_000_000)]
        finished: u64,
    },
    /// Pages' times as the history grows to each of these sizes
    Pages {
        #[arg(default_values_t = [1_000_000, 10_000_000])]
        workflows: Vec<i64>,
        #[arg(long, default_value_t = 50_000)]
        open_cases: i64,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Cli { bench, options } = &Cli::parse();
    let usual = [Bench::Sagas, Bench::Consoles { consoles: 200 }, Bench::Nodes, Bench::Relay, Bench::Capture];
    let all = async {
        for bench in bench.as_ref().map_or(&usual[..], std::slice::from_ref) {
            match bench {
                Bench::Sagas => sagas::rate(options).await?,
                Bench::Blocked { workflows } => sagas::beside_blocked(options, *workflows).await?,
                Bench::Branches => branches::cost(options).await?,
                Bench::Growth => growth::cost(options).await?,
                Bench::Idle => idle::statements(options).await?,
                Bench::Steady { minutes } => sagas::steady(options, *minutes).await?,
                Bench::Consoles { consoles } => consoles::cost(options, *consoles).await?,
                Bench::Nodes => sagas::nodes(options).await?,
                Bench::Relay => relay::rate(options).await?,
                Bench::Capture => relay::delay(options).await?,
                Bench::Mysql { finished } => mysql::watching(options, *finished).await?,
                Bench::Pages { workflows, open_cases } => pages::times(options, workflows, *open_cases).await?,
            }
        }
        Ok(())
    };
    // Returning, rather than dying, stops the nodes and removes their databases.
    tokio::select! {
        ended = all => ended,
        _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
    }
}

fn progress(what: impl Into<String>, length: u64) -> indicatif::ProgressBar {
    let what = what.into();
    eprintln!("{what}…");
    indicatif::ProgressBar::new(length).with_finish(indicatif::ProgressFinish::AndClear)
}

/// The least value that this share of them do not exceed.
fn percentile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(((values.len() as f64 * share).ceil() as usize).saturating_sub(1)).copied().unwrap_or(f64::NAN)
}
