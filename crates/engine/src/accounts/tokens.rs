//! Bearer tokens for the API.

use model::{
    access::{Caller, Right, Role},
    action::checked_reason,
    problem::Problem,
    view::Token,
};
use serde_json::json;

use super::{Accounts, checked_name, secret};
use crate::{Result, audit::NewRecord, error::stored};

impl Accounts {
    /// Returns the token, which cannot be read again. Two tokens may share a name, as they do during a rotation.
    pub async fn create_token(&self, caller: &Caller, name: &str, role: Role) -> Result<String> {
        caller.require(Right::Administer)?;
        let (name, token) = (checked_name(name)?, secret::generate("sagadesk"));
        let mut tx = self.pool.begin().await?;
        let insert = sqlx::query("insert into tokens (hash, name, role) values ($1, $2, $3)");
        insert.bind(secret::hash(&token)).bind(name).bind(role.to_string()).execute(&mut *tx).await?;
        NewRecord::new(caller, "create_token", format!("token {name}"))
            .detail(json!({ "role": role }))
            .insert(&mut tx)
            .await?;
        tx.commit().await?;
        Ok(token)
    }

    pub async fn tokens(&self, caller: &Caller) -> Result<Vec<Token>> {
        caller.require(Right::Administer)?;
        let rows = sqlx::query_as("select id, name, role, created_at from tokens order by lower(name), id")
            .fetch_all(&self.pool)
            .await?;
        let token =
            |(id, name, role, created_at): (_, _, String, _)| Ok(Token { id, name, role: stored(&role)?, created_at });
        rows.into_iter().map(token).collect()
    }

    pub async fn revoke_token(&self, caller: &Caller, id: i64, reason: &str) -> Result<()> {
        caller.require(Right::Administer)?;
        let (reason, mut tx) = (checked_reason(reason)?, self.pool.begin().await?);
        let revoke = sqlx::query_scalar("delete from tokens where id = $1 returning name").bind(id);
        let name: String =
            revoke.fetch_optional(&mut *tx).await?.ok_or_else(|| Problem::not_found(format!("token {id}")))?;
        NewRecord::new(caller, "revoke_token", format!("token {name}")).reason(Some(reason)).insert(&mut tx).await?;
        Ok(tx.commit().await?)
    }

    pub async fn bearer_of(&self, token: &str) -> Result<Option<Caller>> {
        let query = sqlx::query_as("select name, role from tokens where hash = $1");
        let bearer: Option<(String, String)> = query.bind(secret::hash(token)).fetch_optional(&self.pool).await?;
        bearer.map(|(name, role)| Ok(Caller { name, role: stored(&role)? })).transpose()
    }
}
