//! What an admin does to users. Sessions read the user with every request, so each change counts at once.

use model::{
    access::{Caller, Right},
    action::checked_reason,
    problem::{Problem, ProblemKind},
    text::storable,
    view::{User, UserAction, UserRequest},
};
use serde_json::json;
use store::{NewRecord, Result, parse_word};

use super::{Accounts, checked_role, password};

impl Accounts {
    /// Every user, by name.
    pub async fn users(&self, caller: &Caller) -> Result<Vec<User>> {
        caller.require(Right::Administer)?;
        let query = sqlx::query_as(
            "select name, role, disabled_at is not null, identity is not null, created_at from users order by lower(name)",
        );
        let user = |(name, role, is_disabled, is_external, created_at): (_, String, _, _, _)| {
            Ok(User { name, role: parse_word(&role)?, is_disabled, is_external, created_at })
        };
        query.fetch_all(&self.pool).await?.into_iter().map(user).collect()
    }

    /// Sets a user's role or password, or disables or enables them.
    pub async fn act_on_user(&self, caller: &Caller, name: &str, request: UserRequest) -> Result<()> {
        caller.require(Right::Administer)?;
        let action = request.action;
        let reason = checked_reason(&request.reason)?;
        let needed = |what: &str| Problem::invalid(format!("{action} needs `{what}`. Add it."));
        let (mut role, mut hash) = (None, None);
        match action {
            UserAction::SetRole => role = Some(checked_role(request.role.ok_or_else(|| needed("role"))?)?),
            UserAction::SetPassword => {
                hash = Some(password::hash(&request.password.ok_or_else(|| needed("password"))?).await?)
            }
            UserAction::Disable | UserAction::Enable => {}
        }
        let mut tx = self.pool.begin().await?;
        // Two admins who disable each other at once take turns.
        let admins = "select count(*) from (select from users where role = 'admin' and disabled_at is null order by name for update) a";
        let admins_before: i64 = sqlx::query_scalar(admins).fetch_one(&mut *tx).await?;
        let change = sqlx::query_scalar(
            "update users set role = coalesce($2, role), password_hash = coalesce($3, password_hash),
                 disabled_at = case $4 when 'disable' then coalesce(disabled_at, now()) when 'enable' then null else disabled_at end
             where lower(name) = lower($1) returning name",
        );
        let change = change.bind(storable(name)).bind(role.map(<&str>::from)).bind(&hash).bind(action.to_string());
        let name: String =
            change.fetch_optional(&mut *tx).await?.ok_or_else(|| Problem::not_found(format!("user {name:?}")))?;
        if admins_before > 0 && sqlx::query_scalar::<_, i64>(admins).fetch_one(&mut *tx).await? == 0 {
            return Err(Problem::new(ProblemKind::LastAdmin, "This is the last admin. Make another first.").into());
        }
        if matches!(action, UserAction::Disable | UserAction::SetPassword) {
            sqlx::query("delete from sessions where user_name = $1").bind(&name).execute(&mut *tx).await?;
        }
        let record = NewRecord::new(caller, action.into(), format!("user {name}")).reason(reason);
        record.detail(json!({ "role": role })).commit_with(tx).await?;
        self.forget_tries(&name).await
    }
}
