//! Measuring an outbox's backlog, pace and size.

use model::{time::Time, view::OutboxHealth};
use store::Result;

use super::{Catalogued, LONG, Outbox, slot, table::OutboxTable};
use crate::{catalogue::ColumnKind, database::Db};

/// Of an outbox that another relay delivers, the pace is read from this many of its newest rows.
const NEWEST_ROWS: usize = 10_000;

/// The last minute's deliveries.
#[derive(Default)]
pub struct Pace {
    pub deliveries: i64,
    pub median_delay_ms: Option<f64>,
}

impl Outbox {
    /// The figures that its table gives, and why our relay cannot be trusted with it, if so. The pace is read only of
    /// an outbox that another relay delivers.
    pub async fn measure(&self) -> Result<(OutboxHealth, Option<String>)> {
        let Catalogued { table, why_not_relay, .. } = self.read_catalogue().await?;
        let measure = async |db: &mut Db| {
            let backlog = backlog(db, &table).await?;
            let pace = if self.sinks.is_empty() { watched_pace(db, &table).await? } else { None };
            let is_cleaned = self.settings.keep_for.is_some() && !self.is_own();
            let why_not_clean = if is_cleaned { table.why_not_clean(db).await? } else { None };
            Ok(OutboxHealth {
                unfit: why_not_clean.or_else(|| unknown_messages(&table, backlog.unknown)),
                pending: backlog.pending,
                failing: backlog.failing,
                parked: backlog.parked,
                oldest_pending_at: backlog.oldest_pending_at,
                delay_ms: pace.as_ref().and_then(|pace| pace.median_delay_ms),
                delivered_last_minute: pace.map(|pace| pace.deliveries),
                bytes: table.name.bytes(db).await?,
                slot: slot::measure(db, self.name()).await?,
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
    /// Those that the team's own relay has failed with, and has given up.
    failing: i64,
    parked: i64,
}

async fn backlog(db: &mut Db, table: &OutboxTable) -> Result<Backlog> {
    let OutboxTable { name, created_at, marks, .. } = table;
    let (is_pending, Some(is_unsettled)) = (&marks.is_pending, &marks.is_unsettled) else {
        return Ok(Backlog::default());
    };
    let count = |state: &str| format!("count(case when {} = '{state}' then 1 end)", marks.state());
    let has_own_failures = marks.is_failing != "false" || marks.is_parked != "false";
    let [failing, parked] =
        ["failing", "parked"].map(|state| if has_own_failures { count(state) } else { name.dialect.integer(0) });
    let select = format!(
        "select count(case when {is_pending} then 1 end) as pending, min(case when {is_pending} then {created_at} end) as oldest_pending_at,
                count(case when ({is_pending}) is not true then 1 end) as \"unknown\", {failing} as failing, {parked} as parked
         from {name} where {is_unsettled}"
    );
    db.one(select).await
}

/// None where the table does not say.
async fn watched_pace(db: &mut Db, table: &OutboxTable) -> Result<Option<Pace>> {
    let OutboxTable { name, id, created_at, delivered_at, marks, .. } = table;
    // Only an id that is a number leads to the newest rows through an index that is sure to be there.
    if id.kind() != ColumnKind::Number || marks.delivered_at.is_none() {
        return Ok(None);
    }
    let (is_delivered, minute_ago) = (&marks.is_delivered, name.dialect.plus(name.dialect.now(), -60_000));
    let select = format!(
        "select created, delivered
         from (select {created_at} as created, {delivered_at} as delivered, {is_delivered} as is_delivered from {name} m
               order by m.{id} desc limit {NEWEST_ROWS}) newest
         where is_delivered and (delivered is null or delivered > {minute_ago})"
    );
    let rows: Vec<(Option<Time>, Option<Time>)> = db.all(select).await?;
    let mut delays: Vec<f64> = rows
        .iter()
        .filter_map(|&(created, delivered)| Some((delivered? - created?).as_seconds_f64() * 1000.0))
        .collect();
    delays.sort_by(f64::total_cmp);
    let median_delay_ms = delays.get(delays.len() / 2).map(|upper| upper.midpoint(delays[(delays.len() - 1) / 2]));
    let has_every_time = rows.iter().all(|(_, delivered)| delivered.is_some());
    Ok(has_every_time.then_some(Pace { deliveries: rows.len() as i64, median_delay_ms }))
}
