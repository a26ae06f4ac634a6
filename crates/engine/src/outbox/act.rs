//! Retrying, replaying and discarding a message.
//!
//! The audit record is committed before the source is written to, so a crash between the two databases hides nothing.

use model::{
    access::{Caller, Right},
    action::checked_reason,
    problem::{Problem, ProblemKind},
    view::{Message, MessageAction, MessageRequest, MessageState},
};
use serde_json::json;

use super::{BRIEF, Outbox, failures};
use crate::{Engine, Result, audit::NewRecord};

impl Engine {
    /// Returns the message as the action left it.
    pub async fn act_on_message(
        &self,
        caller: &Caller,
        source: &str,
        id: &str,
        request: MessageRequest,
    ) -> Result<Message> {
        caller.require(Right::Act)?;
        let (reason, action) = (checked_reason(&request.reason)?, request.action);
        let (outbox, message) = (self.outbox(source)?, self.message(caller, source, id).await?);
        check(outbox, &message, &request)?;
        let (id, subject) = (message.id.as_str(), format!("message {source} {}", message.id));
        let detail = json!({
            "source": source, "message": id, "topic": message.topic, "key": message.key, "past_keys": message.is_past_keys,
        });

        let mut tx = self.pool.begin().await?;
        let is_still_open = match action {
            MessageAction::Retry => failures::retry(&mut tx, source, id).await?,
            MessageAction::Discard => failures::discard(&mut tx, source, id).await?,
            MessageAction::Replay if message.state == MessageState::Delivered => true,
            MessageAction::Replay => failures::replay_discarded(&mut tx, source, id).await?,
        };
        if !is_still_open {
            let detail = "The message has just changed, and nothing was done. Look at it again.";
            return Err(Problem::new(ProblemKind::NotOpen, detail).into());
        }
        NewRecord::new(caller, action.into(), subject.clone())
            .reason(Some(reason))
            .detail(detail)
            .insert(&mut tx)
            .await?;
        tx.commit().await?;

        match action {
            MessageAction::Retry => {}
            MessageAction::Discard => {
                if let Err(error) = self.finish_discarding(outbox, &[id.to_owned()]).await {
                    tracing::warn!(source, id, %error, "a discarded message is not yet marked in its source");
                    return Ok(Message { state: MessageState::Discarded, actions: Vec::new(), ..message });
                }
            }
            MessageAction::Replay => {
                if let Err(error) = make_pending(outbox, id).await {
                    let record =
                        NewRecord::new(caller, "replay_failed", subject).detail(json!({ "error": error.to_string() }));
                    record.commit(&self.pool).await?;
                    return Err(error);
                }
            }
        }
        self.message(caller, source, id).await
    }
}

fn check(outbox: &Outbox, message: &Message, request: &MessageRequest) -> Result<(), Problem> {
    let (action, state) = (request.action, <&str>::from(message.state));
    if !outbox.source.config.writable {
        let detail = format!("The source {} is only watched. Actions need `writable: true`.", outbox.name());
        return Err(Problem::new(ProblemKind::NotOpen, detail));
    }
    if !message.actions.contains(&action) {
        let states = if action == MessageAction::Replay { "delivered or discarded" } else { "failing or parked" };
        let detail =
            format!("The message is {state}, and {action} is not open to it now. It is for one that is {states}.");
        return Err(Problem::new(ProblemKind::NotOpen, detail));
    }
    if message.is_past_keys && !request.past_keys {
        let keys_last = outbox.settings.keys_last.to_string();
        let detail = format!(
            "Consumers remember a message for {keys_last}, so they may act on this one again. \
             Send `past_keys: true` to replay it all the same."
        );
        return Err(Problem::new(ProblemKind::PastKeys, detail).about(keys_last));
    }
    Ok(())
}

async fn make_pending(outbox: &Outbox, id: &str) -> Result<()> {
    let table = outbox.table().await?;
    let unmark = async |connection: &mut sqlx::PgConnection| {
        if outbox.settings.capture == model::view::Capture::Cdc {
            // The slot hears only of inserts, so this is what wakes the relay.
            sqlx::query("select pg_logical_emit_message(true, 'sagadesk', '')::text").execute(&mut *connection).await?;
        }
        table.mark_pending(connection, id).await
    };
    let is_there = outbox.within(BRIEF, unmark).await?;
    Ok(is_there.then_some(()).ok_or_else(|| Problem::not_found(format!("message {id:?} in {}", outbox.name())))?)
}
