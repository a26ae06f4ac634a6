//! What is watched, and how it stands against the thresholds.

use model::{
    access::Caller,
    ids::OWN_SOURCE,
    time::{Span, Time},
    view::{AlertKind, Heartbeat, IdempotencyHealth, OutboxHealth},
};
use store::Result;

use super::Alerts;

pub(super) struct Reading {
    pub kind: AlertKind,
    pub source: String,
    pub value: i64,
    pub threshold: i64,
    /// Whose transaction it is, or what is wrong with a table.
    pub detail: Option<String>,
}

impl Reading {
    /// Whether it has passed its threshold.
    pub fn fires(&self) -> bool {
        self.value > self.threshold
    }
}

/// The oldest transaction that keeps vacuum from freeing our rows, which slows every commit. PostgreSQL hides another
/// role's start from a role without `pg_read_all_stats`.
const OLDEST_TRANSACTION: &str = "
    select xact_start, concat('pid ', pid, ', user ', usename, ', application ' || nullif(application_name, ''), ', ', state)
    from pg_stat_activity
    where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()
      and xact_start is not null and coalesce(backend_xmin, backend_xid) is not null and query !~* '^\\s*vacuum'
    union all select prepared, format('prepared as %L, user %s', gid, owner) from pg_prepared_xacts where database = current_database()
    order by 1 limit 1";

/// A kind, its value, its threshold and any detail; `None` for what a source does not have.
type Gauge = Option<(AlertKind, i64, i64, Option<String>)>;

fn level(kind: AlertKind, value: i64, threshold: i64) -> Gauge {
    Some((kind, value, threshold, None))
}

/// Fires while there is any fault, and names the first.
fn faults<'a>(kind: AlertKind, faults: impl IntoIterator<Item = &'a String>) -> Gauge {
    let faults: Vec<&String> = faults.into_iter().collect();
    Some((kind, faults.len() as i64, 0, faults.first().map(|fault| (*fault).clone())))
}

struct Meter<'a> {
    limits: &'a config::Alerts,
    now: Time,
}

impl Meter<'_> {
    fn age(&self, kind: AlertKind, since: Option<Time>, limit: Span) -> Gauge {
        let seconds = since.map_or(0, |since| (self.now - since).num_seconds().max(0));
        level(kind, seconds, limit.duration().as_secs() as i64)
    }

    fn silence(&self, kind: AlertKind, heartbeat: Option<&Heartbeat>, limit: Span) -> Gauge {
        let beat = heartbeat?;
        let (kind, age, limit, _) = self.age(kind, beat.at.or(Some(beat.since)), limit)?;
        Some((kind, age, limit, beat.error.clone()))
    }

    fn outbox(&self, health: &OutboxHealth) -> Vec<Gauge> {
        let (limits, slot) = (self.limits, health.slot.as_ref());
        // A relay that waits for its table to be changed has one alert already.
        let working = Heartbeat { at: Some(self.now), ..Heartbeat::default() };
        let is_explained =
            health.relay.as_ref().is_some_and(|relay| relay.error.is_some() && relay.error == health.unfit);
        let relay = if is_explained { Some(&working) } else { health.relay.as_ref() };
        vec![
            faults(AlertKind::OutboxDown, &health.down),
            faults(AlertKind::OutboxUnfit, &health.unfit),
            self.age(AlertKind::OldestUnpublished, health.oldest_pending_at, limits.oldest_unpublished),
            // What fills the disk is the WAL retained, which can be more than the lag.
            slot.and_then(|slot| {
                level(AlertKind::SlotLag, slot.retained_bytes.max(slot.lag_bytes), limits.slot_lag.0 as i64)
            }),
            self.silence(AlertKind::RelaySilent, relay, limits.relay_silent),
            self.silence(AlertKind::CleanUpSilent, health.clean_up.as_ref(), limits.housekeeping_silent),
        ]
    }

    fn idempotency(&self, health: &IdempotencyHealth) -> Vec<Gauge> {
        vec![
            faults(AlertKind::IdempotencyDown, &health.down),
            faults(AlertKind::IdempotencyUnfit, &health.unfit),
            level(AlertKind::IdempotencySize, health.bytes, self.limits.idempotency_size.0 as i64),
            // A team's own expiry job has no heartbeat, but the keys that it leaves behind show that it has stopped.
            self.age(AlertKind::ExpiredKeys, health.oldest_expired_at, self.limits.expired_keys),
            self.silence(AlertKind::ExpirySilent, health.expiry.as_ref(), self.limits.housekeeping_silent),
        ]
    }
}

impl Alerts {
    pub(super) async fn readings(&self) -> Result<Vec<Reading>> {
        let (meter, caller) = (Meter { limits: &self.config.alerts, now: self.clock.now() }, Caller::command_line());
        // A watched workflow whose case a person has closed is in no queue, so nobody could clear an alert about it.
        let stuck = sqlx::query_as(
            "select count(*), min(stuck_at) from open_workflows o
             where stuck_at is not null and not is_branch(id) and not exists (select from cases where id = o.case_id and closed_at is not null)",
        );
        let (count, oldest): (i64, Option<Time>) = stuck.fetch_one(&self.pool).await?;
        let transaction = sqlx::query_as::<_, (Time, String)>(OLDEST_TRANSACTION).fetch_optional(&self.pool).await?;
        let (open_since, blocker) = transaction.unzip();
        let mut by_source = vec![(
            OWN_SOURCE.to_owned(),
            vec![
                level(AlertKind::Stuck, count, meter.limits.stuck.into()),
                meter.age(AlertKind::OldestStuck, oldest, meter.limits.oldest_stuck),
                meter
                    .age(AlertKind::OldestTransaction, open_since, meter.limits.oldest_transaction)
                    .map(|(kind, age, limit, _)| (kind, age, limit, blocker)),
            ],
        )];
        by_source.extend(
            self.messages.outboxes(&caller).await?.iter().map(|health| (health.source.clone(), meter.outbox(health))),
        );
        by_source.extend(
            self.keys.tables(&caller).await?.iter().map(|health| (health.source.clone(), meter.idempotency(health))),
        );
        for flows in self.watches.list(&caller).await?.chunk_by(|a, b| a.source == b.source) {
            let down = faults(AlertKind::WatchDown, flows.iter().flat_map(|flow| &flow.down));
            let unfit = faults(AlertKind::WatchUnfit, flows.iter().flat_map(|flow| &flow.unfit));
            by_source.push((flows[0].source.clone(), vec![down, unfit]));
        }
        for health in self.inbound.list(&caller).await? {
            let unmatched = level(AlertKind::InboundUnmatched, health.overdue, 0);
            by_source.push((health.name, vec![unmatched, faults(AlertKind::InboundDown, &health.down)]));
        }
        for (service, workflows) in self.missing_services().await? {
            by_source.push((service, vec![level(AlertKind::MissingService, workflows, 0)]));
        }
        let readings = by_source.into_iter().flat_map(|(source, gauges)| {
            gauges.into_iter().flatten().map(move |(kind, value, threshold, detail)| Reading {
                kind,
                source: source.clone(),
                value,
                threshold,
                detail,
            })
        });
        Ok(readings.chain(self.refusal_shares().await?).collect())
    }

    /// Sets a gauge for each reading, and one that says whether it fires.
    pub async fn measure_readings(&self) -> Result<()> {
        let mut readings = self.readings().await?;
        // A service that is no longer missing has no reading, and its gauges would keep their last values.
        for service in self.config.service_names() {
            let kind = AlertKind::MissingService;
            readings.insert(0, Reading { kind, source: service.to_owned(), value: 0, threshold: 0, detail: None });
        }
        for reading in readings {
            let kind: &'static str = reading.kind.into();
            let unit = match reading.kind.unit() {
                model::view::Unit::Seconds => "_seconds",
                model::view::Unit::Bytes => "_bytes",
                model::view::Unit::Count => "",
            };
            metrics::gauge!(format!("sagadesk_{kind}{unit}"), "source" => reading.source.clone())
                .set(reading.value as f64);
            metrics::gauge!("sagadesk_alert", "kind" => kind, "source" => reading.source.clone())
                .set(u8::from(reading.fires()));
        }
        Ok(())
    }

    /// How many workflows are waiting for each missing service.
    async fn missing_services(&self) -> Result<Vec<(String, i64)>> {
        let query = sqlx::query_as(
            r#"select cause::json ->> 'service', count(*) from open_workflows where cause like '%"why":"no_service"%' and not is_branch(id) group by 1"#,
        );
        Ok(query.fetch_all(&self.pool).await?)
    }
}
