//! Messages that no workflow has taken. One that came early is offered again, ever less often, until it expires.

use model::{
    json::Json,
    problem::{Problem, ProblemKind},
    text::storable,
};
use sha2::{Digest, Sha256};
use store::{Error, Result};

use crate::{MESSAGE_BYTES, Message, Receiver, offer::Offered};

/// Anybody can send a message that cannot be verified yet, so few are kept, and only small ones.
const MOST_UNVERIFIED: i64 = 1000;
const UNVERIFIED_BYTES: usize = 64 << 10;

const KEEP: &str = "
    insert into inbound_messages (inbound, digest, flow, key, body, is_verified, refusal, next_try_at, expires_at)
    values ($1, $2, $3, $4, $5, $6, $7::text, case when $7 is null then now() end, $8)
    on conflict do nothing";

/// Taking a message's turn also keeps other nodes from it.
const DUE: &str = "
    with due as (
        update inbound_messages set next_try_at = now() + least(greatest((now() - received_at) / 60, '0.5s'), '1 minute')
        where id in (select id from inbound_messages where next_try_at <= now() order by next_try_at limit 500 for update skip locked)
        returning flow, key)
    select distinct flow, key from due where exists (select from workflows w where (w.flow, w.key) = (due.flow, due.key))";

impl Receiver {
    /// A condition that [`Self::tend_kept`] has work, or is about to.
    pub const HAS_KEPT_DUE: &str =
        "(select least(min(next_try_at), min(expires_at)) from inbound_messages) < now() + interval '2 seconds'";

    /// Keeps a message for its workflow or, with a `refusal`, for a person.
    pub(crate) async fn keep(&self, message: &Message<'_>, refusal: Option<String>) -> Result<()> {
        if !message.is_verified {
            let count =
                sqlx::query_scalar("select count(*) from inbound_messages where inbound = $1 and not is_verified");
            let count: i64 = count.bind(message.name).fetch_one(&self.pool).await?;
            if count >= MOST_UNVERIFIED || message.body.as_str().len() > UNVERIFIED_BYTES {
                let detail = "It cannot be verified yet, and there is no room to keep it. Send it again later.";
                return Err(Problem::new(ProblemKind::Busy, detail).into());
            }
        }
        let body = message.body.as_str().as_bytes();
        self.insert(message.name, message.key(), body, message.is_verified, refusal).await
    }

    /// Keeps what a broker delivered and is no message of ours, so that its topic can go on.
    pub(crate) async fn keep_unreadable(&self, name: &str, bytes: &[u8], cause: String) -> Result<()> {
        self.insert(name, None, &bytes[..bytes.len().min(MESSAGE_BYTES)], true, Some(cause)).await
    }

    async fn insert(
        &self,
        name: &str,
        key: Option<String>,
        body: &[u8],
        is_verified: bool,
        refusal: Option<String>,
    ) -> Result<()> {
        let inbound = &self.config.inbound[name];
        let insert = sqlx::query(KEEP).bind(name).bind(Sha256::digest(body).to_vec()).bind(&inbound.flow).bind(key);
        let insert = insert.bind(storable(&String::from_utf8_lossy(body))).bind(is_verified);
        let insert = insert.bind(refusal.as_deref().map(storable)).bind(inbound.keep_for.after(self.clock.now()));
        insert.execute(&self.pool).await?;
        Ok(())
    }

    /// Offers a workflow the messages that are kept for it, in the order that they came.
    pub(crate) async fn offer_kept(&self, flow: &str, key: &str) -> Result<()> {
        let query = sqlx::query_as(
            "select id, inbound, body, is_verified from inbound_messages m
             where flow = $1 and key = $2 and refusal is null
               and exists (select from workflows where flow = $1 and key = $2)
             order by id",
        );
        let rows: Vec<(i64, String, String, bool)> = query.bind(flow).bind(key).fetch_all(&self.pool).await?;
        for (id, name, body, is_verified) in rows {
            // Another node may have a configuration with this inbound.
            let Some(inbound) = self.config.inbound.get(&name).filter(|it| it.flow == flow) else { continue };
            let mut message = Message { name: &name, inbound, body: Json::parse(&body)?, is_verified };
            let remove = sqlx::query("delete from inbound_messages where id = $1").bind(id);
            let change = match self.offer(&mut message, key).await? {
                Offered::Early => continue,
                Offered::Taken => remove,
                Offered::Forged => {
                    self.reject(&message);
                    remove
                }
                Offered::Refused(cause) => sqlx::query(
                    "update inbound_messages set refusal = $2, next_try_at = null, is_verified = true, body = $3 where id = $1",
                )
                .bind(id)
                .bind(storable(&cause))
                .bind(message.body.as_str().to_owned()),
            };
            change.execute(&self.pool).await?;
        }
        Ok(())
    }

    /// Offers those that are due, and removes those that have expired.
    pub async fn tend_kept(&self) -> Result<()> {
        let mut outcome: Result<(), Error> = Ok(());
        for (flow, key) in sqlx::query_as::<_, (String, String)>(DUE).fetch_all(&self.pool).await? {
            outcome = outcome.and(self.offer_kept(&flow, &key).await);
        }
        let expire = sqlx::query_as(
            "with gone as (delete from inbound_messages where expires_at < now() returning inbound)
             select inbound, count(*) from gone group by 1",
        );
        let expired: Vec<(String, i64)> = expire.fetch_all(&self.pool).await?;
        for (inbound, messages) in expired {
            tracing::warn!(inbound, messages, "messages that no workflow took have expired");
        }
        outcome
    }
}
