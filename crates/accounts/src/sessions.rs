//! Signing in and out. The role is read with every request, so a change to it counts at once.

use model::{
    access::{Caller, Role},
    problem::{Problem, ProblemKind},
    text::storable,
};
use store::{NewRecord, Result, parse_word};

use super::{Accounts, password, secret};

/// How long a session lasts.
pub const SESSION_HOURS: i32 = 12;

impl Accounts {
    /// Signs in with a password, and returns the new session's secret.
    pub async fn sign_in(&self, name: &str, password: &str) -> Result<String> {
        self.sign_in_from(None, name, password).await
    }

    /// The same, from a browser with the secret that [`Accounts::remember_browser`] gave it.
    pub async fn sign_in_from(&self, browser: Option<&str>, name: &str, password: &str) -> Result<String> {
        let query = sqlx::query_as(
            "select name, role, password_hash from users where lower(name) = lower($1) and disabled_at is null",
        );
        let user: Option<(String, String, Option<String>)> =
            query.bind(storable(name.trim())).fetch_optional(&self.pool).await?;
        let counted_as = self.name_to_count(browser, name).await?;
        let is_right = self.try_password(&counted_as, password, user.as_ref().and_then(|user| user.2.clone())).await?;
        match user.filter(|_| is_right) {
            Some((name, role, _)) => self.begin_session(&Caller::new(name, parse_word(&role)?)).await,
            None => Err(Problem::new(ProblemKind::WrongPassword, "The name or the password is wrong.").into()),
        }
    }

    /// Signs in as `support-1`, `operator-1` or the like with no proof at all. Only the demo may call this.
    pub async fn sign_in_to_demo(&self, role: Role) -> Result<String> {
        let user = Caller::new(format!("{role}-1"), role);
        let insert = sqlx::query("insert into users (name, role) values ($1, $2) on conflict do nothing");
        insert.bind(&user.name).bind(role.to_string()).execute(&self.pool).await?;
        self.begin_session(&user).await
    }

    /// Ends all of the user's sessions, and returns the secret of a new one.
    pub async fn change_password(&self, user: &Caller, old: &str, new: &str) -> Result<String> {
        let query = sqlx::query_scalar("select password_hash from users where name = $1").bind(&user.name);
        let counted_as = format!("{}\nsigned in", user.name);
        if !self.try_password(&counted_as, old, query.fetch_one(&self.pool).await?).await? {
            return Err(Problem::new(ProblemKind::WrongPassword, "The present password is wrong.").into());
        }
        let hash = password::hash(new).await?;
        let mut tx = self.pool.begin().await?;
        let change = sqlx::query(
            "with ended as (delete from sessions where user_name = $1) update users set password_hash = $2 where name = $1",
        );
        change.bind(&user.name).bind(hash).execute(&mut *tx).await?;
        NewRecord::new(user, "set_password", format!("user {}", user.name)).commit_with(tx).await?;
        self.begin_session(user).await
    }

    /// Ends a session.
    pub async fn sign_out(&self, session: &str) -> Result<()> {
        sqlx::query("delete from sessions where hash = $1").bind(secret::hash(session)).execute(&self.pool).await?;
        Ok(())
    }

    /// Whose session this is, if it is still good.
    pub async fn user_of(&self, session: &str) -> Result<Option<Caller>> {
        let query = "select name, role from sessions join users on name = user_name 
                     where hash = $1 and expires_at > now() and disabled_at is null";
        let user: Option<(String, String)> =
            sqlx::query_as(query).bind(secret::hash(session)).fetch_optional(&self.pool).await?;
        user.map(|(name, role)| Ok(Caller::new(name, parse_word(&role)?))).transpose()
    }

    pub(super) async fn begin_session(&self, user: &Caller) -> Result<String> {
        let session = secret::generate("session");
        let mut tx = self.pool.begin().await?;
        sqlx::query(
            "with expired as (delete from sessions where user_name = $2 and expires_at < now())
             insert into sessions values ($1, $2, now() + make_interval(hours => $3))",
        )
        .bind(secret::hash(&session))
        .bind(&user.name)
        .bind(SESSION_HOURS)
        .execute(&mut *tx)
        .await?;
        NewRecord::new(user, "sign_in", format!("user {}", user.name)).commit_with(tx).await?;
        Ok(session)
    }
}
