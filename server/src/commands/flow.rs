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
}

impl Flow {
    pub async fn run(self, location: &Location) -> anyhow::Result<()> {
        let Self::Load { file, config } = self;
        let checked = Declared::read(config.file().as_deref())?.read_flow(&file)?;
        let version = location.with(async |pool| store::load_flow(pool, &checked).await).await?;
        let mut out = io::stdout();
        for warning in &checked.warnings {
            writeln!(out, "{}:{}: warning: {}", file.display(), warning.line, warning.message)?;
        }
        Ok(writeln!(out, "New workflows of {:?} start on version {version}.", checked.flow.name)?)
    }
}
