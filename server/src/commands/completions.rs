//! `sagadesk completions`.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

pub fn run(shell: Shell) -> anyhow::Result<()> {
    // The generator panics if its reader has gone, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::Cli::command(), "sagadesk", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
