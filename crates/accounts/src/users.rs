//! Adding users, the first admin among them.

use model::{
    access::{Caller, Right, Role},
    problem::{Problem, ProblemKind},
};
use serde_json::json;
use sqlx::PgConnection;
use store::{NewRecord, Result};

use super::{Accounts, checked_name, password, secret};

const NO_ADMIN: &str = "select not exists (select from users where role = 'admin')";

impl Accounts {
    /// Adds a user who signs in with a password.
    pub async fn add_user(&self, caller: &Caller, name: &str, role: Role, password: &str) -> Result<()> {
        caller.require(Right::Administer)?;
        let hash = password::hash(password).await?;
        let mut tx = self.pool.begin().await?;
        insert_user(&mut tx, caller, name, role, &hash).await?;
        Ok(tx.commit().await?)
    }

    /// A secret with which to create an admin, while there is none.
    pub async fn setup_secret(&self) -> Result<Option<String>> {
        if !sqlx::query_scalar::<_, bool>(NO_ADMIN).fetch_one(&self.pool).await? {
            return Ok(None);
        }
        let secret = secret::generate("setup");
        let insert = sqlx::query("insert into setup_links values ($1, now() + interval '1 day')");
        insert.bind(secret::hash(&secret)).execute(&self.pool).await?;
        Ok(Some(secret))
    }

    /// Refuses a link that could no longer create the admin.
    pub async fn check_setup_link(&self, secret: &str) -> Result<()> {
        let is_good =
            sqlx::query_scalar("select exists (select from setup_links where hash = $1 and expires_at > now())");
        let is_good: bool = is_good.bind(secret::hash(secret)).fetch_one(&self.pool).await?;
        let is_needed: bool = sqlx::query_scalar(NO_ADMIN).fetch_one(&self.pool).await?;
        if is_good && is_needed { Ok(()) } else { Err(spent_link().into()) }
    }

    /// Creates the first admin and signs them in. Every setup link is spent by it.
    pub async fn set_up(&self, secret: &str, name: &str, password: &str) -> Result<String> {
        let hash = password::hash(password).await?;
        let mut tx = self.pool.begin().await?;
        let spend = sqlx::query_scalar("delete from setup_links returning hash = $1 and expires_at > now()");
        let matches: Vec<bool> = spend.bind(secret::hash(secret)).fetch_all(&mut *tx).await?;
        if !matches.contains(&true) || !sqlx::query_scalar::<_, bool>(NO_ADMIN).fetch_one(&mut *tx).await? {
            return Err(spent_link().into());
        }
        let admin = Caller::new(checked_name(name)?.to_owned(), Role::Admin);
        insert_user(&mut tx, &admin, name, Role::Admin, &hash).await?;
        tx.commit().await?;
        self.begin_session(&admin).await
    }
}

fn spent_link() -> Problem {
    let detail = "This link is spent or has expired. Sign in, or start the server again for a new one.";
    Problem::new(ProblemKind::SpentLink, detail)
}

async fn insert_user(connection: &mut PgConnection, caller: &Caller, name: &str, role: Role, hash: &str) -> Result<()> {
    let name = checked_name(name)?;
    let role = super::checked_role(role)?;
    let insert =
        sqlx::query("insert into users (name, role, password_hash) values ($1, $2, $3) on conflict do nothing");
    if insert.bind(name).bind(role.to_string()).bind(hash).execute(&mut *connection).await?.rows_affected() == 0 {
        return Err(Problem::new(
            ProblemKind::NameTaken,
            format!("There is a user {name:?} already. Choose another name."),
        )
        .into());
    }
    NewRecord::new(caller, "add_user", format!("user {name}")).detail(json!({ "role": role })).insert(connection).await
}
