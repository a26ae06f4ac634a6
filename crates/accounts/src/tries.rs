//! Limits the guessing of passwords, over all nodes. A name that nobody has is limited alike, so a refusal tells nothing.

use model::{
    problem::{Problem, ProblemKind},
    text::storable,
};
use store::Result;

use super::{Accounts, password, secret};

const TRIES: i32 = 10;
/// How long a name is locked after too many wrong passwords.
pub const LOCK_SECONDS: i32 = 300;

impl Accounts {
    /// Marks the browser that has just begun this session as its user's, and returns the secret for it to keep.
    pub async fn remember_browser(&self, browser: Option<&str>, session: &str) -> Result<String> {
        // A new secret each time, which takes over the old one's users, so that one planted in a browser is of no use.
        let renewed = secret::generate("browser");
        let remember = sqlx::query(
            "with old as (delete from known_browsers where hash = $1 or seen_at < now() - interval '1 year' returning *)
             insert into known_browsers (hash, user_name)
             select $2::bytea, user_name from old where hash = $1 union select $2, user_name from sessions where hash = $3",
        );
        let remember = remember.bind(browser.map(secret::hash)).bind(secret::hash(&renewed));
        remember.bind(secret::hash(session)).execute(&self.pool).await?;
        Ok(renewed)
    }

    /// A browser that has signed in under a name has tries of its own, which no stranger can use up.
    pub(super) async fn name_to_count(&self, browser: Option<&str>, name: &str) -> Result<String> {
        let name = storable(name.trim()).replace('\n', " ");
        let is_known = sqlx::query_scalar(
            "select exists (select from known_browsers where hash = $1 and lower(user_name) = lower($2))",
        );
        let is_known: bool = is_known.bind(browser.map(secret::hash)).bind(&name).fetch_one(&self.pool).await?;
        Ok(browser.filter(|_| is_known).map_or(name.clone(), |browser| format!("{name}\n{browser}")))
    }

    /// The try is counted first, so that many at once get no more than many in turn.
    pub(super) async fn try_password(&self, name: &str, password: &str, hash: Option<String>) -> Result<bool> {
        let count = sqlx::query_scalar(
            "with spent as (
                 delete from password_tries where name in (
                     select name from password_tries where until < now() and name <> tried_name($1) for update skip locked))
             insert into password_tries as t values (tried_name($1), 1, now() + make_interval(secs => $2))
             on conflict (name) do update set tries = case when t.until < now() then 1 else t.tries + 1 end,
                                              until = case when t.until < now() then excluded.until else t.until end
             returning tries",
        );
        let name = storable(name.trim());
        let tries: i32 = count.bind(&name).bind(LOCK_SECONDS).fetch_one(&self.pool).await?;
        if tries > TRIES {
            let detail = "Too many wrong passwords were given for this name. Try again in five minutes.";
            return Err(Problem::new(ProblemKind::TooManyTries, detail).into());
        }
        let is_right = password::verify(password, hash).await?;
        if is_right {
            self.forget_tries(&name).await?;
        }
        Ok(is_right)
    }

    pub(super) async fn forget_tries(&self, name: &str) -> Result<()> {
        let forget = sqlx::query("delete from password_tries where name = tried_name($1)");
        Ok(forget.bind(name).execute(&self.pool).await.map(drop)?)
    }
}
