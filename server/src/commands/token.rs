//! `sagadesk token`.

use std::io::{self, Write};

use engine::accounts::Accounts;
use model::access::{Caller, Role};
use strum::VariantArray;

use crate::database::Location;

#[derive(clap::Subcommand)]
pub enum Token {
    /// Create a token and print it. It cannot be shown again
    Create {
        /// What the timeline and the audit record call its bearer
        name: String,
        #[arg(long, ignore_case = true, value_parser = super::one_of(Role::VARIANTS))]
        role: Role,
    },
}

impl Token {
    pub async fn run(self, location: &Location) -> anyhow::Result<()> {
        let Self::Create { name, role } = self;
        let create = async |pool| Accounts::new(pool).create_token(&Caller::command_line(), &name, role).await;
        let token = location.with(create).await?;
        Ok(writeln!(io::stdout(), "{token}")?)
    }
}
