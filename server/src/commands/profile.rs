//! `sagadesk profile`.

use std::io::{self, Write};

use anyhow::anyhow;

pub fn run(name: &str) -> anyhow::Result<()> {
    let text = config::profile(name).map_err(|message| anyhow!(message))?;
    Ok(io::stdout().write_all(text.as_bytes())?)
}
