//! Our own outbox.

use std::{sync::Arc, time::Duration};

use model::{ids::OWN_SOURCE, json::Json, time::Span};
use sqlx::{PgConnection, PgPool};

use super::Outbox;
use crate::{
    Engine, Result,
    config::{self, DatabaseUrl, TableName},
    sources::{Job, Source},
};

const KEEP_FOR: Span = Span::seconds(7 * 86_400);
const CLEAN_EVERY: Duration = Duration::from_secs(30);
const CLEAN_BATCH: i64 = 5000;

pub(crate) struct Announcement {
    pub sink: String,
    pub topic: String,
    pub key: String,
    pub payload: Json,
}

/// Enqueues in the caller's transaction. Callers that care for the order within a key must take turns by it.
pub(crate) async fn announce(connection: &mut PgConnection, announcements: &[Announcement]) -> Result<()> {
    if announcements.is_empty() {
        return Ok(());
    }
    let column = |value: fn(&Announcement) -> &str| announcements.iter().map(value).collect::<Vec<_>>();
    sqlx::query(
        "insert into announcements (sink, topic, key, payload)
         select * from unnest($1::text[], $2::text[], $3::text[], $4::text[])",
    )
    .bind(column(|a| &a.sink))
    .bind(column(|a| &a.topic))
    .bind(column(|a| &a.key))
    .bind(column(|a| a.payload.as_str()))
    .execute(connection)
    .await?;
    Ok(())
}

/// Our database, as a source with that outbox.
pub(super) fn source(pool: &PgPool) -> Arc<Source> {
    let mut outbox = config::Outbox::default();
    outbox.table = TableName { schema: None, name: "announcements".to_owned() };
    outbox.keep_for = Some(KEEP_FOR);
    let postgres = DatabaseUrl((*pool.connect_options()).clone());
    let config = config::Source { writable: true, outbox: Some(outbox), ..config::Source::at(postgres) };
    Arc::new(Source::new(OWN_SOURCE, &config))
}

impl Engine {
    pub(super) fn begin_cleaning_own_outbox(&self, outbox: &Outbox) {
        self.every_on_one_node(&outbox.source.name, Job::CleanUp, CLEAN_EVERY, |engine| async move {
            while engine.in_time(engine.remove_old_announcements()).await? == CLEAN_BATCH {}
            Ok(())
        });
    }

    /// The condition is repeated on the row itself, so that a message which has just been replayed stays.
    async fn remove_old_announcements(&self) -> Result<i64> {
        let remove = sqlx::query_scalar(
            "with removed as (
                 delete from announcements
                 where id in (select id from announcements where published_at < $1 limit $2) and published_at < $1
                 returning id::text),
             forgotten as (delete from failed_messages where source = $3 and id in (table removed))
             select count(*) from removed",
        );
        Ok(remove.bind(KEEP_FOR.before(self.now())).bind(CLEAN_BATCH).bind(OWN_SOURCE).fetch_one(&self.pool).await?)
    }
}
