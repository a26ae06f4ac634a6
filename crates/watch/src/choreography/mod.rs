//! Flows with no coordinator, followed by the events in their services' outboxes.

mod listen;

use std::{collections::BTreeSet, sync::Arc};

use config::Choreography;
use model::{
    action::WhyNot,
    ids::EVENTS_SOURCE,
    json::{Json, Object},
    time::Time,
    watch::{Expected, Heard, sighting_of_events},
};
use sources::Outboxes;
use store::{Acted, Clock, Error, Instruction, Pool, Result, Run, Store, Stored};

use self::listen::Listener;
use crate::{
    Sightings,
    sightings::{Findings, Watched},
};

const KEYS_AT_ONCE: i64 = 500;

/// Keeps the workflows of one choreography in step with its events.
pub struct ChoreographyWatcher {
    pool: Pool,
    clock: Arc<Clock>,
    sightings: Arc<Sightings>,
    /// The source of its first event, which its job goes by.
    pub source: String,
    settings: Choreography,
    steps: Vec<Expected>,
    watched: Watched,
    /// One for each source that an event comes from.
    listeners: Vec<Listener>,
}

/// The runner of choreographies, which refuses every action: there is nothing to send one to.
pub struct Choreographies;

#[async_trait::async_trait]
impl Run for Choreographies {
    async fn act(self: Arc<Self>, stored: &Stored, Instruction { request, .. }: Instruction<'_>) -> Result<Acted> {
        Err(stored.allows(request.action).err().unwrap_or(WhyNot::OnlyWatched).refusal_of(request.action).into())
    }
}

impl ChoreographyWatcher {
    /// Stores its flow.
    pub async fn open(
        store: &Store,
        sightings: &Arc<Sightings>,
        outboxes: &Outboxes,
        settings: &Choreography,
    ) -> Result<Self> {
        let steps = settings.expected().map_err(Error::Internal)?;
        let sources: Vec<&str> =
            steps.iter().flat_map(Expected::names).filter_map(|event| Some(event.split_once('/')?.0)).collect();
        let listener = |source: &&str| Ok(Listener::new(store, outboxes.get(source)?, &steps));
        Ok(Self {
            pool: store.pool.clone(),
            clock: store.clock.clone(),
            sightings: sightings.clone(),
            source: sources.first().copied().unwrap_or_default().to_owned(),
            listeners: BTreeSet::from_iter(&sources).into_iter().map(listener).collect::<Result<_>>()?,
            watched: sightings.watched_flow(EVENTS_SOURCE, &settings.flow, settings.content()).await?,
            settings: settings.clone(),
            steps,
        })
    }

    /// Looks at its outboxes once, and stores how that went.
    pub async fn watch(&mut self) -> Result<()> {
        let outcome = self.follow().await.map(|()| Findings::default());
        self.sightings.record_look(EVENTS_SOURCE, &self.settings.flow, outcome).await
    }

    async fn follow(&mut self) -> Result<()> {
        let now = self.clock.now();
        let (mut fault, settings) = (None, &self.settings);
        for listener in &mut self.listeners {
            fault = fault.or(listener.listen(settings).await.err());
        }
        // An event is called missing only once every outbox has been asked for it by its key.
        let overdue = sqlx::query_scalar("select key from awaited where flow = $1 and due_at <= $2 limit $3");
        let mut asked: Vec<String> =
            overdue.bind(&settings.flow).bind(now).bind(KEYS_AT_ONCE).fetch_all(&self.pool).await?;
        for listener in &self.listeners {
            if fault.is_none() && !asked.is_empty() {
                fault = listener.ask_for(settings, &asked).await.err();
            }
        }
        asked.retain(|_| fault.is_none());
        let due = sqlx::query_as(
            "select key, wakes from awaited where flow = $1 and (due_at is null or key = any($2)) limit $3",
        );
        for (key, wakes) in due.bind(&settings.flow).bind(&asked).bind(2 * KEYS_AT_ONCE).fetch_all(&self.pool).await? {
            let may_be_late = asked.contains(&key);
            self.assemble(key, wakes, now, may_be_late).await?;
        }
        fault.map_or(Ok(()), Err)
    }

    /// Works a key's workflow out from its events, and notes when it next needs that.
    async fn assemble(&self, key: String, wakes: i64, now: Time, may_be_late: bool) -> Result<()> {
        let flow = &self.settings.flow;
        let events =
            sqlx::query_as("select event, at, payload from heard_events where flow = $1 and key = $2 order by at");
        let events: Vec<(String, Time, String)> = events.bind(flow).bind(&key).fetch_all(&self.pool).await?;
        let mut payload = Object::default();
        events
            .iter()
            .filter_map(|(.., text)| Json::parse(text).ok().filter(|json| !json.is_too_deep())?.object())
            .for_each(|fields| payload.extend(fields));
        let heard: Vec<Heard> = events.into_iter().map(|(event, at, _)| Heard { event, at }).collect();
        let as_of = if may_be_late { now } else { Time::default() };
        let (sighting, late_at) = sighting_of_events(&self.steps, &heard, payload.into(), as_of).unzip();
        let sighting = sighting.map(|mut sighting| {
            sighting.seen.at = now;
            sighting
        });
        let next = late_at.flatten().filter(|_| sighting.as_ref().is_some_and(|sighting| sighting.stop.is_none()));
        self.sightings.record_sighting(&self.watched, &key, None, |_| sighting).await?;

        // An event heard meanwhile has counted another wake, and keeps the key due.
        let note = sqlx::query(
            "with put_off as (update awaited set due_at = $4 where (flow, key, wakes) = ($1, $2, $3) and $4::timestamptz is not null)
             delete from awaited where (flow, key, wakes) = ($1, $2, $3) and $4 is null",
        );
        note.bind(flow).bind(&key).bind(wakes).bind(next).execute(&self.pool).await?;
        Ok(())
    }
}
