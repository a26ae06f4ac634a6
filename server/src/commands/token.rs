//! `sagadesk token`.

use std::io::{self, Write};

use accounts::Accounts;
use model::{
    access::{Caller, Role},
    time::Span,
    view::NewToken,
};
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
        /// Let a service's token reach only this flow. Repeat it for several
        #[arg(long = "flow", value_name = "FLOW")]
        flows: Vec<String>,
        /// How long it lasts, such as 90d. For ever, by default
        #[arg(long, value_name = "TIME")]
        expires: Option<Span>,
    },
}

impl Token {
    pub async fn run(self, location: &Location) -> anyhow::Result<()> {
        let Self::Create { name, role, flows, expires } = self;
        let new = NewToken { flows, expires, ..NewToken::new(name, role) };
        let create = async |pool| Accounts::new(pool).create_token(&Caller::command_line(), &new).await;
        let token = location.with(create).await?;
        Ok(writeln!(io::stdout(), "{token}")?)
    }
}
