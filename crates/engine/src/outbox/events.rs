//! Announces workflows that end or get stuck.

use model::{json::Json, status::Status};
use serde_json::json;
use sqlx::PgConnection;

use super::{Announcement, announce};
use crate::{Engine, Result, workflows::Write};

impl Engine {
    /// In the transaction of the writes. An event holds nothing of the payload, nor an error, which may quote it.
    pub(crate) async fn announce_writes(&self, connection: &mut PgConnection, writes: &[&Write]) -> Result<()> {
        let Some(sink) = &self.config.events else { return Ok(()) };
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
        announce(connection, &writes.iter().filter(is_news).map(event).collect::<Vec<_>>()).await
    }
}
