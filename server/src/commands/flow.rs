//! `sagadesk flow`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use super::{ConfigOption, check::Declared};
use crate::database::Location;

#[derive(clap::Subcommand)]
pub enum Flow {
    /// Make a flow the version that new workflows start on, even if it is an earlier one
    Load {
        /// The flow, in YAML or JSON
        file: PathBuf,
        #[command(flatten)]
        config: ConfigOption,
    },
    /// Take no more starts of a flow. Its open workflows go on, and loading it again undoes this
    Retire {
        /// The flow's name
        name: String,
    },
}

impl Flow {
    pub async fn run(self, location: &Location) -> anyhow::Result<()> {
        match self {
            Self::Load { file, config } => Self::load(location, file, config).await,
            Self::Retire { name } => {
                let open = location.with(async |pool| store::retire_flow(pool, &name).await).await?;
                Ok(writeln!(io::stdout(), "The flow {name:?} takes no more starts. Workflows still open: {open}.")?)
            }
        }
    }

    async fn load(location: &Location, file: PathBuf, config: ConfigOption) -> anyhow::Result<()> {
        let checked = Declared::read(config.file().as_deref())?.read_flow(&file)?;
        let version = location.with(async |pool| store::load_flow(pool, &checked).await).await?;
        let mut out = io::stdout();
        for warning in &checked.warnings {
            writeln!(out, "{}:{}: warning: {}", file.display(), warning.line, warning.message)?;
        }
        Ok(writeln!(out, "New workflows of {:?} start on version {version}.", checked.flow.name)?)
    }
}
