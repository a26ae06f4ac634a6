//! Announces emitted confirms, and workflows that end or get stuck.

use std::time::Duration;

use model::{json::Json, machine::Emit, status::Status};
use serde_json::json;
use sqlx::PgConnection;

use super::{Announcement, announce};
use crate::{Engine, Result, workflows::Write};

impl Engine {
    /// In the transaction of the writes. A status holds nothing of the payload, nor an error, which may quote it.
    pub(crate) async fn announce_writes(&self, connection: &mut PgConnection, writes: &[&Write]) -> Result<()> {
        // A node with no `events` sink leaves a confirm unaddressed, for a node that has one.
        let sink = &self.config.events.clone().unwrap_or_default();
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
            self.config.events.is_some()
                && (write.status_changed || write.start.is_some())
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

    /// Each is written anew, since the relay looks for messages by the order of their ids.
    pub(crate) fn begin_addressing_confirms(&self) {
        if self.config.events.is_none() {
            return;
        }
        self.every(Duration::from_secs(2), "addressing confirms", |engine| async move {
            let address = sqlx::query(
                "with taken as (delete from announcements where sink = '' and published_at is null returning *)
                 insert into announcements (event_id, sink, topic, key, payload, created_at)
                 select event_id, $1, topic, key, payload, created_at from taken order by id",
            );
            address.bind(&engine.config.events).execute(&engine.pool).await?;
            Ok(())
        });
    }
}
