//! `sagadesk slot`.

use std::io::{self, Write};

use anyhow::Context;
use config::Config;

use super::ConfigOption;

#[derive(clap::Subcommand)]
pub enum Slot {
    /// Drop the slot of a source that no longer has `capture: cdc`, which frees its WAL
    Drop {
        source: String,
        #[command(flatten)]
        config: ConfigOption,
    },
}

impl Slot {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self::Drop { source, config } = self;
        let file = config.file().context("There is no sagadesk.yaml here.\nName the configuration with --config.")?;
        let slot = sources::drop_slot(&Config::load(&file)?, &source).await?;
        Ok(writeln!(io::stdout(), "Dropped the slot {}, which held {} bytes of WAL.", slot.name, slot.retained_bytes)?)
    }
}
