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
use sources::Outbox;
use store::{NewRecord, Result, failures};

use super::Messages;

impl Messages {
    /// Carries the action out, and returns the message as it left it.
    pub async fn act(&self, caller: &Caller, source: &str, id: &str, request: MessageRequest) -> Result<Message> {
        caller.require(Right::Act)?;
        let reason = checked_reason(&request.reason)?;
        let action = request.action;
        let outbox = self.outboxes.get(source)?;
        let message = self.show(caller, source, id).await?;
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
        let record = NewRecord::new(caller, action.into(), subject.clone()).reason(reason).detail(detail);
        if action == MessageAction::Replay {
            let failure = |replayed: &Result<()>| {
                let error = replayed.as_ref().err()?.to_string();
                Some(NewRecord::new(caller, "replay_failed", subject).detail(json!({ "error": error })))
            };
            record.around(tx, &self.pool, outbox.make_pending(id), failure).await?;
        } else {
            record.commit_with(tx).await?;
        }
        if action == MessageAction::Discard
            && let Err(error) = outbox.finish_discarding(&self.failures, &[id.to_owned()]).await
        {
            tracing::warn!(source, id, %error, "a discarded message is not yet marked in its source");
            return Ok(Message { state: MessageState::Discarded, actions: Vec::new(), ..message });
        }
        self.show(caller, source, id).await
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
