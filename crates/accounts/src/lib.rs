//! Users, their sessions, and tokens.

mod claims;
mod manage;
mod oidc;
mod password;
mod secret;
mod sessions;
mod tokens;
mod tries;
mod users;

use model::{
    access::Role,
    limits,
    problem::{Problem, ProblemKind},
};
use sqlx::PgPool;
use store::{Pool, Result};

pub use self::{
    oidc::{Attempt, Callback},
    sessions::SESSION_HOURS,
    tries::LOCK_SECONDS,
};

/// Users, sessions and tokens. It needs only the database, so that commands can use it without running a node.
#[derive(Clone)]
pub struct Accounts {
    pool: Pool,
    /// By the token's hash.
    bearers: moka::future::Cache<Vec<u8>, (model::access::Caller, std::time::Instant)>,
}

impl Accounts {
    pub fn new(pool: PgPool) -> Self {
        Self { pool: pool.into(), bearers: moka::future::Cache::new(1000) }
    }
}

fn checked_role(role: Role) -> Result<Role, Problem> {
    match role {
        Role::Service => Err(Problem::invalid("The role service is for programs. Create a token with it instead.")),
        _ => Ok(role),
    }
}

fn checked_name(name: &str) -> Result<&str, Problem> {
    let name = name.trim();
    let is_allowed = |c: char| c.is_alphanumeric() || "-_.@+'’#&= ".contains(c);
    if (1..=limits::NAME_CHARS).contains(&name.chars().count()) && name.chars().all(is_allowed) {
        return Ok(name);
    }
    Err(Problem::new(
        ProblemKind::InvalidName,
        "A name is 1 to 64 letters, digits, spaces and - _ . @ + ' # & =. Choose another.",
    ))
}
