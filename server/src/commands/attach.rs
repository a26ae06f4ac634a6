//! `sagadesk attach`.

use std::io::{self, Write};

#[derive(clap::Args)]
pub struct Attach {
    /// The team's database, as postgres://USER:PASSWORD@HOST/DATABASE or mysql://…. PGPASSWORD can give PostgreSQL's password
    #[arg(value_name = "DATABASE_URL")]
    url: String,
}

impl Attach {
    pub async fn run(self) -> anyhow::Result<()> {
        let url = self.url.try_into().map_err(|cause| anyhow::anyhow!("DATABASE_URL: {cause}"))?;
        Ok(io::stdout().write_all(attach::attach(url).await?.as_bytes())?)
    }
}
