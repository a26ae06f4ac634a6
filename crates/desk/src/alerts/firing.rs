//! Starting and stopping alerts, each announced once however many nodes are watching.

use std::time::Duration;

use model::{
    access::{Caller, Right},
    json::Json,
    time::Time,
    view::{Alert, AlertKind},
};
use serde_json::json;
use store::{Announcement, Result, announce, parse_word, topics};

use super::Alerts;

type Row = (String, String, i64, i64, Time, Option<String>);
/// Whether it started, and its row.
type Change = (bool, String, String, i64, i64, Time, Option<String>);

fn alert((kind, source, value, threshold, started_at, detail): Row) -> Result<Alert> {
    let kind = parse_word(&kind)?;
    let (blocker, cause) = if kind == AlertKind::OldestTransaction { (detail, None) } else { (None, detail) };
    Ok(Alert { kind, source, value, threshold, started_at, blocker, cause })
}

impl Alerts {
    /// The alerts that are firing, oldest first.
    pub async fn list(&self, caller: &Caller) -> Result<Vec<Alert>> {
        caller.require(Right::Read)?;
        let query = sqlx::query_as(
            "select kind, source, value, threshold, started_at, blocker from alerts order by started_at, kind, source",
        );
        query.fetch_all(&self.pool).await?.into_iter().map(alert).collect()
    }

    /// How long the next check can wait while nothing happens here. What is outside can fail at any time.
    pub fn longest_rest(&self) -> Duration {
        let config::Config { sources, temporal, inbound, alerts, .. } = &*self.config;
        if !sources.is_empty() || !temporal.is_empty() || !inbound.is_empty() {
            return Duration::ZERO;
        }
        let shortest = [alerts.oldest_stuck, alerts.oldest_transaction, alerts.oldest_unpublished];
        shortest.map(|limit| limit.duration() / 4).into_iter().fold(Duration::from_secs(30), Duration::min)
    }

    /// Starts and stops alerts by the present readings.
    pub async fn check(&self) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        // The readings are taken under the lock, or an older one could undo what a newer one began.
        let lock = sqlx::query_scalar("select pg_try_advisory_xact_lock(hashtext('sagadesk.alerts'))");
        let has_turn: bool = lock.fetch_one(&mut *tx).await?;
        if !has_turn {
            return Ok(());
        }
        let readings = self.readings().await?;
        let firing = readings.iter().filter(|reading| reading.fires());
        let (kinds, sources, values, thresholds): (Vec<&str>, Vec<&str>, Vec<i64>, Vec<i64>) = firing
            .clone()
            .map(|reading| (<&str>::from(reading.kind), reading.source.as_str(), reading.value, reading.threshold))
            .collect();
        let details: Vec<Option<&str>> = firing.map(|reading| reading.detail.as_deref()).collect();
        let changes: Vec<Change> = sqlx::query_as(
            "with firing as (select * from unnest($1::text[], $2::text[], $3::int8[], $4::int8[], $5::text[]) as f(kind, source, value, threshold, blocker)),
             stopped as (delete from alerts where (kind, source) not in (select kind, source from firing) returning *),
             kept as (update alerts a set value = f.value, threshold = f.threshold, blocker = f.blocker from firing f where (a.kind, a.source) = (f.kind, f.source)),
             started as (insert into alerts select kind, source, value, threshold, now(), blocker from firing where (kind, source) not in (select kind, source from alerts) returning *)
             select true, * from started union all select false, * from stopped",
        )
        .bind(kinds)
        .bind(sources)
        .bind(values)
        .bind(thresholds).bind(details)
        .fetch_all(&mut *tx)
        .await?;
        let mut announcements = Vec::new();
        for (has_started, kind, source, value, threshold, started_at, detail) in changes {
            let alert = alert((kind, source, value, threshold, started_at, detail))?;
            tracing::warn!(
                kind = <&str>::from(alert.kind),
                alert.source,
                "alert {}",
                if has_started { "started" } else { "stopped" }
            );
            announcements.extend(self.announcements(&alert, has_started));
        }
        announce(&mut tx, announcements.iter().collect()).await?;
        Ok(tx.commit().await?)
    }

    fn announcements(&self, alert: &Alert, has_started: bool) -> Vec<Announcement> {
        let (topic, lead) =
            if has_started { (topics::ALERT_STARTED, "Alert") } else { (topics::ALERT_STOPPED, "Cleared") };
        let kind: &str = alert.kind.into();
        let cause = alert.cause.as_ref().filter(|_| has_started);
        let payload = json!({
            "kind": kind, "source": alert.source, "value": alert.value, "threshold": alert.threshold,
            "started_at": alert.started_at, "cause": cause,
            "text": format!("{lead}: {}{}", sentence(alert), cause.map(|cause| format!(" {cause}")).unwrap_or_default()),
            "url": self.config.link(&alert.path()),
        });
        let to = |sink: &String| Announcement {
            id: None,
            sink: sink.clone(),
            topic: topic.to_owned(),
            key: format!("alert/{kind}/{}", alert.source),
            payload: Json::of(&payload),
        };
        self.config.alerts.notify.0.iter().map(to).collect()
    }
}

fn sentence(Alert { kind, source, threshold, blocker, .. }: &Alert) -> String {
    let time = model::time::Span::from(Duration::from_secs(threshold.unsigned_abs()));
    let size = bytesize::ByteSize(threshold.unsigned_abs());
    match kind {
        AlertKind::OldestUnpublished => format!("the {source} outbox has a message unpublished for over {time}."),
        AlertKind::SlotLag => format!("the replication slot of {source} holds over {size} of WAL."),
        AlertKind::RelaySilent => format!("the relay of {source} has been silent for over {time}."),
        AlertKind::CleanUpSilent => format!("the outbox clean-up of {source} has been silent for over {time}."),
        AlertKind::OutboxDown => format!("the {source} outbox cannot be read."),
        AlertKind::IdempotencySize => format!("the idempotency table of {source} is over {size}."),
        AlertKind::ExpirySilent => format!("the key expiry of {source} has been silent for over {time}."),
        AlertKind::ExpiredKeys => format!("{source} still holds keys that expired over {time} ago."),
        AlertKind::IdempotencyDown => format!("the idempotency table of {source} cannot be read."),
        AlertKind::WatchDown => format!("the workflows of {source} cannot be read."),
        AlertKind::OutboxUnfit => format!("the {source} outbox needs a change."),
        AlertKind::IdempotencyUnfit => format!("the keys of {source} cannot be expired."),
        AlertKind::WatchUnfit => format!("the watch on the workflows of {source} needs a change."),
        AlertKind::OldestTransaction => {
            format!(
                "a transaction in sagadesk's database has been open for over {time}: {}.",
                blocker.as_deref().unwrap_or_default()
            )
        }
        AlertKind::MissingService => {
            format!("workflows are waiting for the service {source}, which no running node declares.")
        }
        AlertKind::InboundUnmatched => format!("the inbound {source} has messages that no workflow has taken."),
        AlertKind::InboundDown => format!("the topic of the inbound {source} cannot be read."),
        AlertKind::RefusalShare => {
            format!("over {threshold}% of the latest {source} workflows were refused and compensated.")
        }
        AlertKind::Stuck => format!("more than {threshold} workflows are stuck."),
        AlertKind::OldestStuck => format!("a workflow has been stuck for over {time}."),
    }
}
