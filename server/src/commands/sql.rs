//! `sagadesk sql`.

use std::io::{self, Write};

pub fn run() -> anyhow::Result<()> {
    Ok(io::stdout().write_all(participant::SQL.as_bytes())?)
}
