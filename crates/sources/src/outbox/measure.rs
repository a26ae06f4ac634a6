//! Measuring an outbox's backlog, pace and size.

use model::{time::Time, view::OutboxHealth};
use sqlx::{AssertSqlSafe, PgConnection};
use store::Result;

use super::{Catalogued, LONG, Outbox, slot, table::OutboxTable};
use crate::catalogue::ColumnKind;

/// Of an outbox that another relay delivers, the pace is read from this many of its newest rows.
const NEWEST_ROWS: usize = 10_000;

/// The last minute's deliveries.
#[derive(Default, sqlx::FromRow)]
pub struct Pace {
    pub deliveries: i64,
    pub median_delay_ms: Option<f64>,
}

impl Outbox {
    /// The figures that its table gives, and why our relay cannot be trusted with it, if so. The pace is read only of
    /// an outbox that another relay delivers.
    pub async fn measure(&self) -> Result<(OutboxHealth, Option<String>)> {
        let Catalogued { table, why_not_relay, .. } = self.read_catalogue().await?;
        let measure = async |connection: &mut PgConnection| {
            let backlog = backlog(connection, &table).await?;
            let pace = if self.sinks.is_empty() { watched_pace(connection, &table).await? } else { None };
            let is_cleaned = self.settings.keep_for.is_some() && !self.is_own();
            let why_not_clean = if is_cleaned { table.why_not_clean(connection).await? } else { None };
            Ok(OutboxHealth {
                unfit: why_not_clean.or_else(|| unknown_messages(&table, backlog.unknown)),
                pending: backlog.pending,
                oldest_pending_at: backlog.oldest_pending_at,
                delay_ms: pace.as_ref().and_then(|pace| pace.median_delay_ms),
                delivered_last_minute: pace.map(|pace| pace.deliveries),
                bytes: table.name.bytes(connection).await?,
                slot: slot::measure(connection, self.name()).await?,
                ..OutboxHealth::default()
            })
        };
        Ok((self.within(LONG, measure).await?, why_not_relay))
    }
}

fn unknown_messages(table: &OutboxTable, count: i64) -> Option<String> {
    let has_times = table.marks.delivered_at.is_some();
    let or_else = if has_times { ", or correct the pending rows that have a time of delivery" } else { "" };
    let fault = format!(
        "has messages that are not known to be pending, delivered or cancelled: {count}. Add their status to `statuses`{or_else}."
    );
    (count > 0).then(|| table.name.sentence(&fault))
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
    if id.kind() != ColumnKind::Number {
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
