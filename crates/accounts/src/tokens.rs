//! Bearer tokens for the API.

use std::time::{Duration, Instant};

use model::{
    access::{Caller, Right, Role},
    action::checked_reason,
    flow::{NAME_REMEDY, is_name},
    problem::{Problem, ProblemKind},
    text::{clip, storable},
    time::Span,
    view::{NewToken, Token},
};
use serde_json::json;
use store::{NewRecord, Result, parse_word};

use super::{Accounts, checked_name, secret};

/// How long a node goes on taking a token without asking the database.
const TRUSTED_FOR: Duration = Duration::from_secs(1);

impl Accounts {
    /// Makes a token, which cannot be read again. Two tokens may share a name, as they do during a rotation.
    pub async fn create_token(&self, caller: &Caller, new: &NewToken) -> Result<String> {
        caller.require(Right::Administer)?;
        let name = checked_name(&new.name)?;
        let token = secret::generate("sagadesk");
        check_limits(new)?;
        let mut tx = self.pool.begin().await?;
        let insert = sqlx::query(
            "insert into tokens (hash, name, role, made_by, flows, form, expires_at)
             values ($1, $2, $3, $4, $5, $6, now() + make_interval(secs => $7)) on conflict (form) do nothing",
        );
        let maker = caller.made_by.as_ref().map_or(caller.name.as_str(), |_| caller.person());
        let insert = insert.bind(secret::hash(&token)).bind(name).bind(new.role.to_string()).bind(maker);
        let insert = insert.bind(&new.flows).bind(new.form.as_deref().map(storable));
        let seconds = new.expires.map(|span| span.duration().as_secs_f64());
        if insert.bind(seconds).execute(&mut *tx).await?.rows_affected() == 0 {
            let detail = "This form has made its token already, and that cannot be shown again.";
            return Err(Problem::new(ProblemKind::NameTaken, detail).about("form").into());
        }
        let detail =
            json!({ "role": new.role, "flows": new.flows, "expires": new.expires.map(|span| span.to_string()) });
        NewRecord::new(caller, "create_token", format!("token {name}")).detail(detail).commit_with(tx).await?;
        Ok(token)
    }

    /// Every token, by name, without its secret.
    pub async fn tokens(&self, caller: &Caller) -> Result<Vec<Token>> {
        caller.require(Right::Administer)?;
        let query = sqlx::query_as(
            "select id, name, role, created_at, made_by, flows, expires_at from tokens order by lower(name), id",
        );
        let token = |(id, name, role, created_at, made_by, flows, expires_at): (_, _, String, _, _, _, _)| {
            Ok(Token { id, name, role: parse_word(&role)?, created_at, made_by, flows, expires_at })
        };
        query.fetch_all(&self.pool).await?.into_iter().map(token).collect()
    }

    /// Deletes a token, and returns once no node takes it any more.
    pub async fn revoke_token(&self, caller: &Caller, id: i64, reason: &str) -> Result<()> {
        caller.require(Right::Administer)?;
        let reason = checked_reason(reason)?;
        let mut tx = self.pool.begin().await?;
        let revoke = sqlx::query_scalar("delete from tokens where id = $1 returning name").bind(id);
        let name: String =
            revoke.fetch_optional(&mut *tx).await?.ok_or_else(|| Problem::not_found(format!("token {id}")))?;
        NewRecord::new(caller, "revoke_token", format!("token {name}")).reason(reason).commit_with(tx).await?;
        tokio::time::sleep(TRUSTED_FOR).await;
        Ok(())
    }

    /// Whose token this is, if it is still good.
    pub async fn bearer_of(&self, token: &str) -> Result<Option<Caller>> {
        let (hash, asked_at) = (secret::hash(token).to_vec(), Instant::now());
        if let Some((caller, _)) = self.bearers.get(&hash).await.filter(|(_, at)| at.elapsed() < TRUSTED_FOR) {
            return Ok(Some(caller));
        }
        Box::pin(self.look_up_bearer(hash, asked_at)).await
    }

    async fn look_up_bearer(&self, hash: Vec<u8>, asked_at: Instant) -> Result<Option<Caller>> {
        let query = sqlx::query_as(
            "select name || case when lower(name) in (select lower(name) from users) then $2 else '' end, role, made_by, flows
             from tokens where hash = $1 and (expires_at <= now()) is not true",
        );
        let row: Option<(String, String, String, Vec<String>)> =
            query.bind(&hash).bind(Caller::TOKEN_MARK).fetch_optional(&self.pool).await?;
        let Some((name, role, made_by, flows)) = row else { return Ok(None) };
        let caller = Caller { name, role: parse_word(&role)?, made_by: Some(made_by), flows };
        self.bearers.insert(hash, (caller.clone(), asked_at)).await;
        Ok(Some(caller))
    }
}

fn check_limits(NewToken { role, flows, expires, .. }: &NewToken) -> Result<(), Problem> {
    if !flows.is_empty() && *role != Role::Service {
        return Err(Problem::invalid("Only a token with the role service can be narrowed to flows."));
    }
    if let Some(flow) = flows.iter().find(|flow| !is_name(flow)) {
        return Err(Problem::invalid(format!("{:?} cannot name a flow. {NAME_REMEDY}", clip(flow, 80))));
    }
    if expires.is_some_and(|span| span < Span::seconds(1)) {
        return Err(Problem::invalid("The token would expire at once. Give it a time such as 90d."));
    }
    Ok(())
}
