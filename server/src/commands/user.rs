//! `sagadesk user`.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use accounts::Accounts;
use anyhow::{Context, ensure};
use model::access::{Caller, Role};

use crate::database::Location;

const ROLES: [Role; 4] = [Role::Support, Role::Operator, Role::Manager, Role::Admin];
/// More than the longest password takes, so that one over the limit is refused rather than cut.
const LINE_BYTES: u64 = 4096;

#[derive(clap::Subcommand)]
pub enum User {
    /// Add a user. The password comes from a prompt, or from the first line of standard input
    Add {
        name: String,
        #[arg(long, ignore_case = true, value_parser = super::one_of(&ROLES))]
        role: Role,
    },
}

impl User {
    pub async fn run(self, location: &Location) -> anyhow::Result<()> {
        let Self::Add { name, role } = self;
        let password = if io::stdin().is_terminal() { prompted_password()? } else { piped_password()? };
        location
            .with(async |pool| Accounts::new(pool).add_user(&Caller::command_line(), &name, role, &password).await)
            .await?;
        Ok(writeln!(io::stdout(), "Added {} as {role}.", name.trim())?)
    }
}

fn prompted_password() -> anyhow::Result<String> {
    let password = rpassword::prompt_password("Password: ")?;
    ensure!(password == rpassword::prompt_password("Once more: ")?, "The passwords differ, so nobody was added.");
    Ok(password)
}

fn piped_password() -> anyhow::Result<String> {
    let line = io::stdin().lock().take(LINE_BYTES).lines().next();
    let line = line.context("Standard input is empty.\nSend the password as its first line.")?;
    let line = line.context("The password cannot be read from standard input")?;
    Ok(line.trim_start_matches('\u{feff}').to_owned())
}
