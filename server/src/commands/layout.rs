//! `sagadesk layout`.

use std::io::{self, Write};

use anyhow::anyhow;
use config::layout::Layout;

pub fn run(name: &str) -> anyhow::Result<()> {
    Ok(io::stdout().write_all(Layout::text(name).map_err(|message| anyhow!(message))?.as_bytes())?)
}
