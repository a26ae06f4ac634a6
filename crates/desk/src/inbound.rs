//! How each webhook and broker's topic is doing, and the messages that no workflow has taken.

use std::sync::Arc;

use config::{Config, inbound::Origin};
use model::{
    access::{Caller, Right},
    action::checked_reason,
    problem::Problem,
    time::Time,
    view::{InboundAction, InboundHealth, InboundMessage, InboundRequest, Page},
};
use serde_json::json;
use store::{Job, Jobs, NewRecord, Pool, Result};

const PAGE: usize = 50;

const HEALTH: &str = "
    select coalesce(sum(accepted), 0)::int8, coalesce(sum(rejected), 0)::int8,
           (select count(*) from inbound_messages where inbound = $1),
           (select count(*) from inbound_messages
            where inbound = $1 and is_verified and (refusal is not null or received_at < now() - interval '1 minute'))
    from inbound_counts where inbound = $1 and at > now() - interval '1 day'";

/// What staff see and do about the configured inbounds.
pub struct Inbounds {
    pub(crate) pool: Pool,
    pub(crate) config: Arc<Config>,
    pub(crate) jobs: Arc<Jobs>,
}

impl Inbounds {
    /// Each inbound's counts, and why it is down if it is.
    pub async fn list(&self, caller: &Caller) -> Result<Vec<InboundHealth>> {
        caller.require(Right::Read)?;
        let mut all = Vec::new();
        for (name, inbound) in &self.config.inbound {
            let (accepted, rejected, kept, overdue) = sqlx::query_as(HEALTH).bind(name).fetch_one(&self.pool).await?;
            let (from, down) = match &inbound.origin {
                Origin::Webhook(_) => (format!("POST /inbound/{name}"), None),
                Origin::Broker(it) => {
                    (format!("{}: {}", it.sink, it.topic), self.jobs.heartbeat(name, Job::ReadInbound).await?.error)
                }
            };
            let (name, flow) = (name.clone(), inbound.flow.clone());
            all.push(InboundHealth { name, flow, from, accepted, rejected, kept, overdue, down });
        }
        Ok(all)
    }

    /// The messages that no workflow has taken, newest first. `after` is the `next` of the page before.
    pub async fn messages(&self, caller: &Caller, after: Option<&str>) -> Result<Page<InboundMessage>> {
        caller.require(Right::Read)?;
        let wrong = |_| Problem::invalid("`after` is not a cursor. Pass the `next` of the page before.");
        let after: i64 = after.filter(|after| !after.is_empty()).map_or(Ok(i64::MAX), str::parse).map_err(wrong)?;
        let query = sqlx::query_as(
            "select id, inbound, flow, key, received_at, expires_at, is_verified, refusal, left(body, 4000)
             from inbound_messages where id < $1 order by id desc limit $2",
        );
        type Row = (i64, String, String, Option<String>, Time, Time, bool, Option<String>, String);
        let message = |(id, inbound, flow, key, received_at, expires_at, is_verified, refusal, body): Row| {
            let body = is_verified.then(|| caller.sight_of(body));
            InboundMessage { id, inbound, flow, key, received_at, expires_at, is_verified, refusal, body }
        };
        let rows = query.bind(after).bind(PAGE as i64 + 1).fetch_all(&self.pool).await?;
        Ok(Page::cut(rows.into_iter().map(message).collect(), PAGE, |message| message.id.to_string()))
    }

    /// Removes a message that a person has dealt with.
    pub async fn act(&self, caller: &Caller, id: i64, request: InboundRequest) -> Result<()> {
        caller.require(Right::Act)?;
        let InboundRequest { action: InboundAction::Discard, reason } = request;
        let reason = checked_reason(&reason)?;
        let mut tx = self.pool.begin().await?;
        let remove = sqlx::query_as("delete from inbound_messages where id = $1 returning inbound, flow, key");
        let removed: Option<(String, String, Option<String>)> = remove.bind(id).fetch_optional(&mut *tx).await?;
        let (inbound, flow, key) = removed.ok_or_else(|| Problem::not_found(format!("inbound message {id}")))?;
        let record = NewRecord::new(caller, "discard", format!("inbound {inbound} {id}")).reason(reason);
        record.detail(json!({ "flow": flow, "key": key })).commit_with(tx).await
    }
}
