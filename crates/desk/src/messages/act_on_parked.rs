//! Retrying or discarding all of an outbox's parked messages at once.

use model::{
    access::{Caller, Right},
    action::checked_reason,
    problem::{Problem, ProblemKind},
    text::storable,
    view::{MessageAction, ParkedOutcome, ParkedRequest},
};
use serde_json::json;
use store::{Failure, NewRecord, Result, failures};

use super::Messages;

impl Messages {
    /// Each message gets its own audit record, as if it had been acted on alone.
    pub async fn act_on_parked(&self, caller: &Caller, source: &str, request: ParkedRequest) -> Result<ParkedOutcome> {
        caller.require(Right::Act)?;
        let outbox = self.outboxes.get(source)?;
        let reason = checked_reason(&request.reason)?;
        let action = request.action;
        if action == MessageAction::Replay {
            return Err(Problem::invalid("A parked message takes `retry` or `discard`.").into());
        }
        if !outbox.source.config.writable {
            let detail = format!("The source {source} is only watched. Actions need `writable: true`.");
            return Err(Problem::new(ProblemKind::NotOpen, detail).into());
        }
        let mut tx = self.pool.begin().await?;
        let parked = sqlx::query_as(
            "select * from failed_messages where source = $1 and state = 'parked' and parked_at <= $2
               and topic = coalesce($3, topic) order by id for update",
        );
        let parked = parked.bind(source).bind(request.parked_by).bind(request.topic.as_deref().map(storable));
        let parked: Vec<Failure> = parked.fetch_all(&mut *tx).await?;
        for Failure { heading, .. } in &parked {
            match action {
                MessageAction::Discard => failures::discard(&mut tx, source, &heading.id).await?,
                _ => failures::retry(&mut tx, source, &heading.id).await?,
            };
            let detail = json!({ "source": source, "message": heading.id, "topic": heading.topic, "key": heading.key });
            let record = NewRecord::new(caller, action.into(), format!("message {source} {}", heading.id));
            record.reason(reason.clone()).detail(detail).insert(&mut tx).await?;
        }
        tx.commit().await?;

        let ids: Vec<String> = parked.into_iter().map(|failure| failure.heading.id).collect();
        if action == MessageAction::Discard
            && let Err(error) = outbox.finish_discarding(&self.failures, &ids).await
        {
            tracing::warn!(source, %error, "discarded messages are not yet marked in their source");
        }
        Ok(ParkedOutcome { messages: ids.len() as i64 })
    }
}
