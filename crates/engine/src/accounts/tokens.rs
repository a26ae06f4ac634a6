//! Bearer tokens for the API.

use std::time::{Duration, Instant};

use model::{
    access::{Caller, Right, Role},
    action::checked_reason,
    problem::Problem,
    view::Token,
};
use serde_json::json;

use super::{Accounts, checked_name, secret};
use crate::{Result, audit::NewRecord, error::stored};

/// How long a node goes on taking a token without asking the database.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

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

    /// Returns once no node takes the token any more.
    pub async fn revoke_token(&self, caller: &Caller, id: i64, reason: &str) -> Result<()> {
        caller.require(Right::Administer)?;
        let (reason, mut tx) = (checked_reason(reason)?, self.pool.begin().await?);
        let revoke = sqlx::query_scalar("delete from tokens where id = $1 returning name").bind(id);
        let name: String =
            revoke.fetch_optional(&mut *tx).await?.ok_or_else(|| Problem::not_found(format!("token {id}")))?;
        NewRecord::new(caller, "revoke_token", format!("token {name}")).reason(Some(reason)).insert(&mut tx).await?;
        tx.commit().await?;
        tokio::time::sleep(TRUSTED_FOR).await;
        Ok(())
    }

    pub async fn bearer_of(&self, token: &str) -> Result<Option<Caller>> {
        let (hash, asked_at) = (secret::hash(token).to_vec(), Instant::now());
        if let Some((caller, _)) = self.bearers.get(&hash).await.filter(|(_, at)| at.elapsed() < TRUSTED_FOR) {
            return Ok(Some(caller));
        }
        Box::pin(self.look_up_bearer(hash, asked_at)).await
    }

    async fn look_up_bearer(&self, hash: Vec<u8>, asked_at: Instant) -> Result<Option<Caller>> {
        let query = sqlx::query_as("select name, role from tokens where hash = $1");
        let Some((name, role)): Option<(String, String)> = query.bind(&hash).fetch_optional(&self.pool).await? else {
            return Ok(None);
        };
        let caller = Caller { name, role: stored(&role)? };
        self.bearers.insert(hash, (caller.clone(), asked_at)).await;
        Ok(Some(caller))
    }
}
