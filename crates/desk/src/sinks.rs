//! The configured sinks, and sending one a test notice.

use std::sync::Arc;

use config::Config;
use model::{
    access::{Caller, Right},
    json::Json,
    problem::Problem,
    text::storable,
    time::Time,
    view::SinkState,
};
use serde_json::json;
use store::{Announcement, Courier, NewRecord, Pool, Result, topics};
use uuid::Uuid;

/// Lists and tests sinks.
pub struct SinkStates {
    pub(crate) pool: Pool,
    pub(crate) config: Arc<Config>,
    pub(crate) courier: Arc<dyn Courier>,
}

impl SinkStates {
    /// Each sink, with its last test.
    pub async fn list(&self, caller: &Caller) -> Result<Vec<SinkState>> {
        caller.require(Right::Administer)?;
        let tests: Vec<(String, Time, Option<String>)> =
            sqlx::query_as("select sink, at, error from sink_tests").fetch_all(&self.pool).await?;
        let state = |(name, sink): (&String, &config::sink::Sink)| {
            let (tested_at, error) =
                tests.iter().find(|test| test.0 == *name).map(|(_, at, error)| (*at, error.clone())).unzip();
            SinkState { name: name.clone(), kind: sink.kind().to_owned(), tested_at, error: error.flatten() }
        };
        Ok(self.config.sinks.iter().map(state).collect())
    }

    /// Sends a test notice now. It skips the outbox, so that it is tried once and the answer can be shown.
    pub async fn test(&self, caller: &Caller, name: &str) -> Result<()> {
        caller.require(Right::Administer)?;
        if !self.config.sinks.contains_key(name) {
            return Err(Problem::not_found(format!("sink {name:?}")).into());
        }
        let text = format!("A test notice from sagadesk, sent by {}. Nothing is wrong.", caller.name);
        let payload = Json::of(&json!({ "text": text, "url": self.config.link("/settings"), "path": "/settings" }));
        let id = Uuid::now_v7();
        let (sink, topic, key) = (name.to_owned(), topics::TEST.to_owned(), format!("test/{id}"));
        let error = self.courier.deliver_now(Announcement { id: Some(id), sink, topic, key, payload }).await.err();

        let mut tx = self.pool.begin().await?;
        let keep = "insert into sink_tests (sink, error) values ($1, $2) on conflict (sink) do update set at = now(), error = $2";
        sqlx::query(keep).bind(name).bind(error.as_deref().map(storable)).execute(&mut *tx).await?;
        let record = NewRecord::new(caller, "test_sink", format!("sink {name}"));
        record.detail(json!({ "delivered": error.is_none() })).commit_with(tx).await
    }
}
