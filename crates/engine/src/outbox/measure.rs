//! An outbox's figures: taken by the node that holds it, and read by any.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use model::{
    access::{Caller, Right},
    time::Time,
    view::OutboxHealth,
};
use sqlx::{AssertSqlSafe, PgConnection};

use super::{
    Catalogued, LONG, Outbox,
    relay::{Pace, Relay, Tally},
    table::OutboxTable,
};
use crate::{
    Engine, Result,
    sources::{Job, Kind, Subject},
};

const EVERY: Duration = Duration::from_secs(2);
/// Of an outbox that another relay delivers, the pace is read from this many of its newest rows.
const NEWEST_ROWS: usize = 10_000;

impl Engine {
    pub async fn outboxes(&self, caller: &Caller) -> Result<Vec<OutboxHealth>> {
        caller.require(Right::Read)?;
        let mut all = Vec::new();
        for outbox in &self.outboxes {
            let (source, settings, is_relayed) = (outbox.name(), &outbox.settings, !outbox.sinks.is_empty());
            let measured = self.measurement::<OutboxHealth>(source, Subject::Outbox).await?;
            let failures = sqlx::query_as(
                "select count(*) filter (where state = 'parked'), count(*) filter (where state = 'failing'),
                        (select last_error from failed_messages where source = $1 and state = 'failing' order by next_try_at desc limit 1),
                        max(parked_at)
                 from failed_messages where source = $1",
            );
            let (parked, failing, refusal, last_parked_at): (i64, i64, Option<String>, Option<Time>) =
                failures.bind(source).fetch_one(&self.pool).await?;
            all.push(OutboxHealth {
                source: source.to_owned(),
                measured_at: measured.at,
                down: measured.down,
                relay_to: is_relayed.then(|| outbox.sinks.join(", ")),
                capture: settings.capture,
                poll_ms: settings.poll_every().duration().as_millis() as u64,
                parked,
                last_parked_at,
                failing,
                refusal: refusal.map(|error| caller.sight_of(error)),
                relay: if is_relayed { Some(self.heartbeat(source, Job::Relay).await?) } else { None },
                clean_up: match settings.keep_for {
                    Some(_) => Some(self.heartbeat(source, Job::CleanUp).await?),
                    None => None,
                },
                sink_error: measured.figures.sink_error.clone().map(|error| caller.sight_of(error)),
                ..measured.figures
            });
        }
        Ok(all)
    }

    pub(super) async fn keep_measuring(&self, outbox: &Outbox, relays: &[Arc<Relay>]) {
        loop {
            let began = Instant::now();
            let figures = self.figures(outbox, relays).await;
            let mut outcome = self.store_measurement(outbox.name(), Subject::Outbox, &figures).await;
            if figures.is_ok() {
                outcome = outcome.and(self.in_time(self.review_failures(outbox)).await);
            }
            if let Err(error) = outcome {
                tracing::warn!(source = outbox.name(), %error, "measuring an outbox failed");
            }
            // Counting a large backlog takes a while, and must not become the source's main work.
            let rest = if figures.is_ok() { (began.elapsed() * 4).clamp(EVERY, LONG) } else { EVERY };
            tokio::time::sleep(rest).await;
        }
    }

    async fn figures(&self, outbox: &Outbox, relays: &[Arc<Relay>]) -> Result<OutboxHealth> {
        let Catalogued { table, why_not_relay, .. } = outbox.read_catalogue().await?;
        let name = &table.name;
        let measure = async |connection: &mut PgConnection| {
            let backlog = backlog(connection, &table).await?;
            let pace =
                if relays.is_empty() { watched_pace(connection, &table).await? } else { Some(self.pace(relays)) };
            let why_not_clean = match outbox.settings.keep_for.filter(|_| !outbox.is_own()) {
                Some(_) => table.why_not_clean(connection).await?,
                None => None,
            };
            let strays =
                (backlog.unknown > 0).then(|| {
                    name.sentence(&format!(
                    "has messages that are not known to be pending, delivered or cancelled: {}. Add their status to \
                     `statuses`{}.",
                    backlog.unknown,
 if table.marks.delivered_at.is_some() { ", or correct the pending rows that have a time of delivery" } else { "" }
                ))
                });
            let stopped = relays.iter().find_map(|relay| relay.stopped_by());
            Ok(OutboxHealth {
                unfit: why_not_relay.or(stopped).or(why_not_clean).or(strays),
                pending: backlog.pending,
                oldest_pending_at: backlog.oldest_pending_at,
                delay_ms: pace.as_ref().and_then(|pace| pace.median_delay_ms),
                delivered_last_minute: pace.map(|pace| pace.deliveries),
                bytes: name.bytes(connection).await?,
                sink_error: relays.iter().find_map(|relay| relay.sink_error()),
                slot: super::slot::measure(connection, outbox.name()).await?,
                ..OutboxHealth::default()
            })
        };
        outbox.within(LONG, measure).await
    }

    fn pace(&self, relays: &[Arc<Relay>]) -> Pace {
        let tallies: Vec<_> = relays.iter().map(|relay| relay.tally.lock()).collect();
        Tally::pace(&tallies.iter().map(|tally| &**tally).collect::<Vec<_>>(), self.now())
    }
}

#[derive(Default, sqlx::FromRow)]
struct Backlog {
    /// None where the table does not say.
    pending: Option<i64>,
    oldest_pending_at: Option<Time>,
    /// Messages with a status that means nothing to us.
    unknown: i64,
}

async fn backlog(connection: &mut PgConnection, table: &OutboxTable) -> Result<Backlog> {
    let OutboxTable { name, created_at, marks, .. } = table;
    let (is_pending, Some(is_unsettled)) = (&marks.is_pending, &marks.is_unsettled) else {
        return Ok(Backlog::default());
    };
    let select = format!(
        "select count(*) filter (where {is_pending}) as pending, min({created_at}) filter (where {is_pending}) as oldest_pending_at,
                count(*) filter (where ({is_pending}) is not true) as unknown
         from {name} where {is_unsettled}"
    );
    Ok(sqlx::query_as(AssertSqlSafe(select)).fetch_one(connection).await?)
}

/// None where the table does not say.
async fn watched_pace(connection: &mut PgConnection, table: &OutboxTable) -> Result<Option<Pace>> {
    let OutboxTable { name, id, created_at, delivered_at, marks, .. } = table;
    // Only an id that is a number leads to the newest rows through an index that is sure to be there.
    if id.kind() != Kind::Number {
        return Ok(None);
    }
    let is_delivered = &marks.is_delivered;
    let select = format!(
        "select count(*) filter (where is_recent) as deliveries,
             percentile_cont(0.5) within group (order by 1000 * date_part('epoch', delivered - created))
                 filter (where is_recent) as median_delay_ms
         from (select {created_at} as created, {delivered_at} as delivered, {is_delivered} as is_delivered from {name} m
               order by m.{id} desc limit {NEWEST_ROWS}) newest,
              lateral (select is_delivered and delivered > now() - interval '1 minute') as delivery(is_recent)
         having bool_and(delivered is not null) filter (where is_delivered) is not false"
    );
    // A mark that is no time, such as a boolean, gives no row.
    let pace = sqlx::query_as(AssertSqlSafe(select)).fetch_optional(connection).await?;
    Ok(pace.filter(|_| marks.delivered_at.is_some()))
}
