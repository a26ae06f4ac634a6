//! `sagadesk sql`.

use std::io::{self, Write};

pub fn run(is_for_mysql: bool) -> anyhow::Result<()> {
    let sql = if is_for_mysql { participant::MYSQL } else { participant::SQL };
    Ok(io::stdout().write_all(sql.as_bytes())?)
}
