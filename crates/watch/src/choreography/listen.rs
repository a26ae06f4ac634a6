//! Copies a choreography's events from one outbox, the first of each kind for each key.

use std::{collections::HashSet, sync::Arc};

use config::Choreography;
use model::{json::Json, limits, watch::Expected};
use sources::{Document, Event, Events, Outbox};
use store::{Clock, Pool, Result, Store};

const AT_ONCE: usize = 200;
const PAYLOAD_BYTES: usize = 64 << 10;

pub(super) struct Listener {
    pool: Pool,
    clock: Arc<Clock>,
    outbox: Arc<Outbox>,
    topics: Vec<String>,
    /// The ids that the last look found, which have all been copied.
    copied: HashSet<String>,
}

impl Listener {
    pub fn new(store: &Store, outbox: &Arc<Outbox>, steps: &[Expected]) -> Self {
        let events = steps.iter().flat_map(Expected::names);
        let topics = events.filter_map(|event| event.strip_prefix(outbox.name())?.strip_prefix('/')).map(str::to_owned);
        let (pool, clock) = (store.pool.clone(), store.clock.clone());
        Self { pool, clock, outbox: outbox.clone(), topics: topics.collect(), copied: HashSet::new() }
    }

    /// Copies the events that are new.
    pub async fn listen(&mut self, flow: &Choreography) -> Result<()> {
        let (source, now) = (self.outbox.name(), self.clock.now());
        let last =
            sqlx::query_as("select settled, pending, pending_at from outbox_marks where flow = $1 and source = $2");
        let last = last.bind(&flow.flow).bind(source).fetch_optional(&self.pool).await?;
        let (ids, progress) = self.outbox.recent_ids(&self.topics, last, now).await?;

        let new: Vec<String> = ids.iter().filter(|id| !self.copied.contains(*id)).cloned().collect();
        for ids in new.chunks(AT_ONCE) {
            self.copy(flow, Events::WithIds(ids)).await?;
        }
        self.copied = ids.into_iter().collect();
        let keep = sqlx::query(
            "insert into outbox_marks values ($1, $2, $3, $4, $5)
             on conflict (flow, source) do update set settled = $3, pending = $4, pending_at = $5",
        );
        let keep = keep.bind(&flow.flow).bind(source).bind(progress.settled).bind(progress.pending);
        keep.bind(progress.pending_at).execute(&self.pool).await?;
        Ok(())
    }

    /// Finds events that are older than our first look, or that took very long to commit.
    pub async fn ask_for(&self, flow: &Choreography, keys: &[String]) -> Result<()> {
        self.copy(flow, if flow.key.is_some() { Events::Mentioning(keys) } else { Events::WithKeys(keys) }).await
    }

    async fn copy(&self, flow: &Choreography, which: Events<'_>) -> Result<()> {
        let now = self.clock.now();
        let most = if flow.key.is_some() { self.outbox.max_message_bytes() } else { PAYLOAD_BYTES };
        let row = |event: Event| {
            let payload = event.payload.and_then(Document::text);
            let key = match &flow.key {
                Some(path) => model::text::storable(&Json::parse(payload.as_deref()?).ok()?.at(path)?.scalar_text()?),
                None => event.key,
            };
            let payload = payload.filter(|payload| payload.len() <= PAYLOAD_BYTES).unwrap_or_default();
            (key.len() <= limits::KEY_BYTES)
                .then(|| (key, format!("{}/{}", self.outbox.name(), event.topic), event.at.unwrap_or(now), payload))
        };
        let rows = self.outbox.events(&self.topics, which, most, row).await?;
        let (keys, names, times, payloads): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = rows.into_iter().flatten().collect();
        let insert = sqlx::query(
            "with heard as (
                 insert into heard_events select $1, * from unnest($2::text[], $3::text[], $4::timestamptz[], $5::text[]) order by 4
                 on conflict do nothing returning key)
             insert into awaited as a (flow, key) select distinct $1, key from heard
             on conflict (flow, key) do update set due_at = null, wakes = a.wakes + 1",
        );
        insert.bind(&flow.flow).bind(keys).bind(names).bind(times).bind(payloads).execute(&self.pool).await?;
        Ok(())
    }
}
