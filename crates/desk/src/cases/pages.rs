//! Follows up the notices that opened an incident in PagerDuty: acknowledged on Take, and resolved when nothing is left.

use config::sink::Sink;
use model::json::Json;
use serde_json::json;
use sqlx::PgConnection;
use store::{Announcement, Result, announce, topics};

use super::Cases;

impl Cases {
    /// Remembers those of these notices that go to PagerDuty.
    pub(super) async fn note_pages(&self, tx: &mut PgConnection, sent: &[Announcement]) -> Result<()> {
        let pages = sent.iter().filter(|it| matches!(self.config.sinks.get(&it.sink), Some(Sink::PagerDuty(_))));
        let (keys, sinks): (Vec<&str>, Vec<&str>) = pages.map(|it| (&*it.key, &*it.sink)).unzip();
        if !keys.is_empty() {
            let insert =
                sqlx::query("insert into pages (message_key, sink) select * from unnest($1::text[], $2::text[])");
            insert.bind(keys).bind(sinks).execute(tx).await?;
        }
        Ok(())
    }
}

/// Acknowledges each incident that this case is part of. One about an approval waits for the decision.
pub(super) async fn acknowledge_pages(tx: &mut PgConnection, case: i64) -> Result<()> {
    let taken = sqlx::query_as(
        "update pages set is_acknowledged = true
         where not is_acknowledged and message_key in (select message_key from notices where case_id = $1 and level > 0)
         returning message_key, sink",
    );
    let pages = taken.bind(case).fetch_all(&mut *tx).await?;
    follow_up(tx, topics::CASE_TAKEN, pages).await
}

/// Resolves each incident whose notices are all gone.
pub(super) async fn resolve_pages(tx: &mut PgConnection) -> Result<()> {
    let ended = "delete from pages p where not exists (select from notices where message_key = p.message_key)
                 returning message_key, sink";
    let pages = sqlx::query_as(ended).fetch_all(&mut *tx).await?;
    follow_up(tx, topics::CASES_CLOSED, pages).await
}

async fn follow_up(tx: &mut PgConnection, topic: &str, pages: Vec<(String, String)>) -> Result<()> {
    let message =
        |(key, sink)| Announcement { id: None, sink, topic: topic.to_owned(), key, payload: Json::of(&json!({})) };
    let messages: Vec<Announcement> = pages.into_iter().map(message).collect();
    announce(tx, messages.iter().collect()).await
}
