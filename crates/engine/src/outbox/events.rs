//! Announces emitted confirms, and workflows that end or get stuck.

use model::{json::Json, machine::Emit, status::Status};
use serde_json::json;
use sqlx::PgConnection;

use super::{Announcement, announce};
use crate::{Engine, Error, Result, workflows::Write};

impl Engine {
    /// In the transaction of the writes. A status holds nothing of the payload, nor an error, which may quote it.
    pub(crate) async fn announce_writes(&self, connection: &mut PgConnection, writes: &[&Write]) -> Result<()> {
        let Some(sink) = &self.config.events else {
            let lost = "A workflow confirms with `emit`, but this node has no `events` sink. Configure one.";
            return if writes.iter().all(|write| write.emits.is_empty()) {
                Ok(())
            } else {
                Err(Error::Internal(lost.to_owned()))
            };
        };
        let confirm = |write: &Write, Emit { topic, step, forward_key, payload }: &Emit| {
            let mut fields = payload.object().unwrap_or_default();
            fields.insert(
                "sagadesk",
                Json::of(&json!({ "workflow": write.id, "step": step, "forward_key": forward_key })),
            );
            Announcement {
                sink: sink.clone(),
                topic: topic.clone(),
                key: write.header.key.clone(),
                payload: fields.into(),
            }
        };
        let confirms = writes.iter().flat_map(|write| write.emits.iter().map(|emit| confirm(write, emit)));
        let is_news = |write: &&&Write| {
            (write.status_changed || write.start.is_some())
                && (write.status == Status::Stuck || write.status.has_ended())
        };
        let event = |write: &&Write| Announcement {
            sink: sink.clone(),
            topic: format!("workflow.{}", write.status),
            key: write.header.key.clone(),
            payload: Json::of(&json!({
                "id": write.id,
                "flow": write.flow,
                "version": write.header.version,
                "key": write.header.key,
                "status": write.status,
                "step": write.step.as_ref().filter(|_| write.status == Status::Stuck),
                "revision": write.revision,
            })),
        };
        announce(connection, &confirms.chain(writes.iter().filter(is_news).map(event)).collect::<Vec<_>>()).await
    }
}
