//! Limits the guessing of passwords, over all nodes. A name that nobody has is limited alike, so a refusal tells nothing.

use model::{
    problem::{Problem, ProblemKind},
    text::storable,
};

use super::{Accounts, password};
use crate::Result;

const TRIES: i32 = 10;
pub const LOCK_SECONDS: i32 = 300;

impl Accounts {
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
