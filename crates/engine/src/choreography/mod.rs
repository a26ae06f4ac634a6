//! Flows with no coordinator, followed by the events in their services' outboxes.

mod listen;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use model::{
    json::{Json, Object},
    time::Time,
    watch::{Expected, Heard, sighting_of_events},
};
use tokio::sync::Mutex;

use self::listen::Listener;
use crate::{
    Engine, Error, Result,
    config::Choreography,
    sources::Job,
    watched::{Findings, Watched},
};

const EVERY: Duration = Duration::from_secs(2);
const KEYS_AT_ONCE: i64 = 500;

struct Dance {
    settings: Choreography,
    steps: Vec<Expected>,
    watched: Watched,
    /// One for each source that an event comes from.
    listeners: Vec<Listener>,
}

impl Engine {
    pub(crate) async fn begin_watching_choreographies(&self) -> Result<()> {
        for settings in &self.config.choreographies {
            let steps = settings.expected().map_err(Error::Internal)?;
            let sources: BTreeSet<&str> =
                steps.iter().flat_map(Expected::names).filter_map(|event| Some(event.split_once('/')?.0)).collect();
            let listeners = sources.into_iter().map(|source| Listener::new(source, &steps)).collect();
            let watched = self.watched_flow(model::ids::EVENTS_SOURCE, &settings.flow, settings.content()).await?;
            let Some(first) = steps.first().and_then(|step| self.sources.get(step.event.split_once('/')?.0)) else {
                continue;
            };
            let dance =
                Arc::new(Mutex::new(Dance { settings: settings.clone(), steps: steps.clone(), watched, listeners }));
            self.every_on_one_node(&first.name, Job::WatchWorkflows, EVERY, move |engine| {
                let dance = dance.clone();
                async move {
                    let dance = &mut *dance.lock().await;
                    let outcome = engine.follow(dance).await;
                    engine
                        .record_look(
                            &dance.watched.source,
                            &dance.watched.flow.name,
                            outcome.map(|()| Findings::default()),
                        )
                        .await
                }
            });
        }
        Ok(())
    }

    async fn follow(&self, dance: &mut Dance) -> Result<()> {
        let now = self.now();
        let (mut fault, settings) = (None, &dance.settings);
        for listener in &mut dance.listeners {
            fault = fault.or(listener.listen(self, settings).await.err());
        }
        // An event is called missing only once every outbox has been asked for it by its key.
        let overdue = sqlx::query_scalar("select key from awaited where flow = $1 and due_at <= $2 limit $3");
        let mut asked: Vec<String> =
            overdue.bind(&settings.flow).bind(now).bind(KEYS_AT_ONCE).fetch_all(&self.pool).await?;
        for listener in &dance.listeners {
            if fault.is_none() && !asked.is_empty() {
                fault = listener.ask_for(self, settings, &asked).await.err();
            }
        }
        asked.retain(|_| fault.is_none());
        let due = sqlx::query_as(
            "select key, wakes from awaited where flow = $1 and (due_at is null or key = any($2)) limit $3",
        );
        for (key, wakes) in due.bind(&settings.flow).bind(&asked).bind(2 * KEYS_AT_ONCE).fetch_all(&self.pool).await? {
            let may_be_late = asked.contains(&key);
            self.assemble(dance, key, wakes, now, may_be_late).await?;
        }
        fault.map_or(Ok(()), Err)
    }

    /// Works a key's workflow out from its events, and notes when it next needs that.
    async fn assemble(&self, dance: &Dance, key: String, wakes: i64, now: Time, may_be_late: bool) -> Result<()> {
        let flow = &dance.settings.flow;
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
        let (sighting, late_at) = sighting_of_events(&dance.steps, &heard, payload.into(), as_of).unzip();
        let sighting = sighting.map(|mut sighting| {
            sighting.seen.at = now;
            sighting
        });
        let next = late_at.flatten().filter(|_| sighting.as_ref().is_some_and(|sighting| sighting.stop.is_none()));
        self.record_sighting(&dance.watched, &key, None, |_| sighting).await?;

        // An event heard meanwhile has counted another wake, and keeps the key due.
        let note = sqlx::query(
            "with put_off as (update awaited set due_at = $4 where (flow, key, wakes) = ($1, $2, $3) and $4 is not null)
             delete from awaited where (flow, key, wakes) = ($1, $2, $3) and $4 is null",
        );
        note.bind(flow).bind(&key).bind(wakes).bind(next).execute(&self.pool).await?;
        Ok(())
    }
}
