//! `sagadesk migrate`.

use std::io::{self, Write};

use crate::database::Location;

pub async fn run(location: &Location) -> anyhow::Result<()> {
    // Opening a database migrates it.
    location.with(async |_| Ok(())).await?;
    Ok(writeln!(io::stdout(), "The schema is up to date.")?)
}
