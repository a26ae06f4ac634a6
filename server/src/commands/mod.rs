//! The command line, with a file for each command.

mod attach;
mod check;
mod completions;
mod demo;
mod flow;
mod init;
mod layout;
mod migrate;
mod profile;
mod rehearse;
mod serve;
mod slot;
mod sql;
mod token;
mod user;
mod worker;

use std::path::PathBuf;

use clap::{
    Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use model::access::Role;

use crate::{database::Location, logs};

const CONFIG_FILE: &str = "sagadesk.yaml";

#[derive(Parser)]
#[command(name = "sagadesk", version, about)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Options of every command")]
    database: Location,
    /// How logs are written to standard error. SAGADESK_LOG filters them
    #[arg(long, global = true, env = "SAGADESK_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    log_format: logs::Format,
}

#[derive(Subcommand)]
enum Command {
    /// Run the console with a demo shop and live orders
    Demo(demo::Demo),
    /// Run the coordinator, the API and the console
    Serve(serve::Serve),
    /// Run the flows that name a Temporal source as their engine
    Worker(worker::Worker),
    /// Write a commented sagadesk.yaml and a first flow in this folder
    Init,
    /// Validate flows and print their steps
    Check(check::Check),
    /// Flows in the database
    #[command(subcommand)]
    Flow(flow::Flow),
    /// Drive every failure path of a flow against test services
    Rehearse(rehearse::Rehearse),
    /// Find a database's saga, outbox and idempotency tables, and print the configuration that watches them
    Attach(attach::Attach),
    /// Print the SQL that a service's database needs to receive calls safely
    Sql {
        /// For MySQL or MariaDB, rather than PostgreSQL
        #[arg(long)]
        mysql: bool,
    },
    /// Print the settings that a table's `layout` stands for
    Layout {
        /// Such as eventuate or masstransit
        name: String,
    },
    /// Print the settings that a service's `profile` stands for
    Profile {
        /// adyen, stripe or toss
        name: String,
    },
    /// Bring the database's schema up to date
    Migrate,
    /// Replication slots in sources
    #[command(subcommand)]
    Slot(slot::Slot),
    /// People who sign in to the console
    #[command(subcommand)]
    User(user::User),
    /// Tokens for the API
    #[command(subcommand)]
    Token(token::Token),
    /// Print the script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub async fn run(self) -> anyhow::Result<()> {
        logs::start(self.log_format)?;
        match self.command {
            Command::Demo(demo) => demo.run(&self.database).await,
            Command::Serve(serve) => serve.run(&self.database).await,
            Command::Worker(worker) => worker.run(&self.database).await,
            Command::Init => init::run(),
            Command::Check(check) => check.run(),
            Command::Flow(flow) => flow.run(&self.database).await,
            Command::Rehearse(rehearse) => rehearse.run().await,
            Command::Attach(attach) => attach.run().await,
            Command::Profile { name } => profile::run(&name),
            Command::Sql { mysql } => sql::run(mysql),
            Command::Layout { name } => layout::run(&name),
            Command::Completions { shell } => completions::run(shell),
            Command::Migrate => migrate::run(&self.database).await,
            Command::Slot(slot) => slot.run().await,
            Command::User(user) => user.run(&self.database).await,
            Command::Token(token) => token.run(&self.database).await,
        }
    }
}

#[derive(clap::Args)]
pub struct ConfigOption {
    /// The configuration [default: sagadesk.yaml, if this folder has one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl ConfigOption {
    fn file(&self) -> Option<PathBuf> {
        // A link that leads nowhere is a configuration that cannot be read, rather than none.
        self.config.clone().or_else(|| Some(PathBuf::from(CONFIG_FILE)).filter(|file| file.symlink_metadata().is_ok()))
    }
}

fn one_of(roles: &[Role]) -> impl TypedValueParser<Value = Role> + use<> {
    PossibleValuesParser::new(roles.iter().map(<&'static str>::from))
        .try_map(|name| name.to_lowercase().parse::<Role>())
}
