//! What is watched, and how it stands against the thresholds.

use model::{
    access::Caller,
    ids::OWN_SOURCE,
    time::{Span, Time},
    view::{AlertKind, Heartbeat, IdempotencyHealth, OutboxHealth},
};

use crate::{Engine, Result, config::Alerts};

pub(super) struct Reading {
    pub kind: AlertKind,
    pub source: String,
    pub value: i64,
    pub threshold: i64,
    pub blocker: Option<String>,
}

impl Reading {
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

/// A kind, its value and its threshold; `None` for what a source does not have.
type Gauge = Option<(AlertKind, i64, i64)>;

struct Meter<'a> {
    limits: &'a Alerts,
    now: Time,
}

impl Meter<'_> {
    fn age(&self, kind: AlertKind, since: Option<Time>, limit: Span) -> Gauge {
        let seconds = since.map_or(0, |since| (self.now - since).num_seconds().max(0));
        Some((kind, seconds, limit.duration().as_secs() as i64))
    }

    fn silence(&self, kind: AlertKind, heartbeat: Option<&Heartbeat>, limit: Span) -> Gauge {
        heartbeat.and_then(|beat| self.age(kind, beat.at.or(Some(beat.since)), limit))
    }

    fn outbox(&self, health: &OutboxHealth) -> Vec<Gauge> {
        let (limits, slot) = (self.limits, health.slot.as_ref());
        vec![
            Some((AlertKind::OutboxDown, health.down.is_some().into(), 0)),
            self.age(AlertKind::OldestUnpublished, health.oldest_pending_at, limits.oldest_unpublished),
            // What fills the disk is the WAL retained, which can be more than the lag.
            slot.map(|slot| (AlertKind::SlotLag, slot.retained_bytes.max(slot.lag_bytes), limits.slot_lag.0 as i64)),
            self.silence(AlertKind::RelaySilent, health.relay.as_ref(), limits.relay_silent),
            self.silence(AlertKind::CleanUpSilent, health.clean_up.as_ref(), limits.housekeeping_silent),
        ]
    }

    fn idempotency(&self, health: &IdempotencyHealth) -> Vec<Gauge> {
        vec![
            Some((AlertKind::IdempotencyDown, health.down.is_some().into(), 0)),
            Some((AlertKind::IdempotencySize, health.bytes, self.limits.idempotency_size.0 as i64)),
            // A team's own expiry job has no heartbeat, but the keys that it leaves behind show that it has stopped.
            self.age(AlertKind::ExpiredKeys, health.oldest_expired_at, self.limits.expired_keys),
            self.silence(AlertKind::ExpirySilent, health.expiry.as_ref(), self.limits.housekeeping_silent),
        ]
    }
}

impl Engine {
    pub(super) async fn readings(&self) -> Result<Vec<Reading>> {
        let (meter, caller) = (Meter { limits: &self.config.alerts, now: self.now() }, Caller::command_line());
        // A watched workflow whose case a person has closed is in no queue, so nobody could clear an alert about it.
        let stuck = sqlx::query_as(
            "select count(*), min(stuck_at) from open_workflows o
             where stuck_at is not null and not exists (select from cases where id = o.case_id and closed_at is not null)",
        );
        let (count, oldest): (i64, Option<Time>) = stuck.fetch_one(&self.pool).await?;
        let transaction = sqlx::query_as::<_, (Time, String)>(OLDEST_TRANSACTION).fetch_optional(&self.pool).await?;
        let (open_since, blocker) = transaction.unzip();
        let mut by_source = vec![(
            OWN_SOURCE.to_owned(),
            vec![
                Some((AlertKind::Stuck, count, meter.limits.stuck.into())),
                meter.age(AlertKind::OldestStuck, oldest, meter.limits.oldest_stuck),
                meter.age(AlertKind::OldestTransaction, open_since, meter.limits.oldest_transaction),
            ],
        )];
        by_source
            .extend(self.outboxes(&caller).await?.iter().map(|health| (health.source.clone(), meter.outbox(health))));
        by_source.extend(
            self.idempotency(&caller).await?.iter().map(|health| (health.source.clone(), meter.idempotency(health))),
        );
        for flows in self.watches(&caller).await?.chunk_by(|a, b| a.source == b.source) {
            let down = flows.iter().filter(|flow| flow.down.is_some()).count() as i64;
            by_source.push((flows[0].source.clone(), vec![Some((AlertKind::WatchDown, down, 0))]));
        }
        for (service, workflows) in self.missing_services().await? {
            by_source.push((service, vec![Some((AlertKind::MissingService, workflows, 0))]));
        }
        let blocker = &blocker;
        let readings = by_source.into_iter().flat_map(|(source, gauges)| {
            gauges.into_iter().flatten().map(move |(kind, value, threshold)| Reading {
                kind,
                source: source.clone(),
                value,
                threshold,
                blocker: blocker.clone().filter(|_| kind == AlertKind::OldestTransaction),
            })
        });
        Ok(readings.collect())
    }

    /// Sets a gauge for each reading, and one that says whether it fires.
    pub(crate) async fn measure_readings(&self) -> Result<()> {
        let mut readings = self.readings().await?;
        // A service that is no longer missing has no reading, and its gauges would keep their last values.
        for service in self.config.service_names() {
            let kind = AlertKind::MissingService;
            readings.insert(0, Reading { kind, source: service.to_owned(), value: 0, threshold: 0, blocker: None });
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
}
