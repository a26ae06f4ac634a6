//! Removing an outbox's delivered messages once they are `keep_for` old.

use std::sync::Arc;

use model::time::Time;

use super::{
    LIMIT,
    batches::{Batches, Place},
    days::Days,
};
use crate::{
    Result,
    config::OutboxColumns,
    sources::{Kind, Source, Table},
};

pub(super) async fn run(source: Arc<Source>, place: Arc<Place>, now: Time) -> Result<()> {
    let Some((config, keep_for)) = source.config.outbox.as_ref().and_then(|it| Some((it, it.keep_for?))) else {
        return Ok(());
    };
    let read = source.within(LIMIT, async |db| {
        let table = source.table(db, &config.table).await?;
        Ok((Days::read(&source, &table, db).await?, table))
    });
    let (days, table) = read.await?;
    let cutoff = keep_for.before(now);
    let (delivered, age) = delivery(&table, &config.columns)?;
    // Seconds that were taken for milliseconds all fall in 1970, and would make every message look old.
    let condition = &format!("{delivered} and {age} < '{}' and {age} > '1971-01-01'", cutoff.to_rfc3339());

    let Some(days) = days else {
        return Batches { table: &table, condition, indexed_by: None }.delete(&source, &place).await;
    };
    // None of the three waits for another to succeed.
    let emptied = Batches { table: &days.default, condition, indexed_by: None }.delete(&source, &place).await;
    let made = days.make_ahead(&source, now).await;
    let dropped = days.drop_before(&source, cutoff, &delivered).await;
    emptied.and(made).and(dropped)
}

/// The condition that a row is delivered, and the time that its age counts from.
fn delivery(table: &Table, mapped: &OutboxColumns) -> Result<(String, String)> {
    let mark = table.column("published_at", &mapped.published_at)?;
    let delivered = match mark.kind {
        Kind::Time => return Ok((format!("{mark} is not null"), format!("{mark}::timestamptz"))),
        Kind::Boolean => format!("{mark} is true"),
        Kind::Number | Kind::Other => {
            return Err(table.unfit(format!("has {mark}, which cannot mark delivery. Map `published_at`.")));
        }
    };
    let ageless = || table.unfit("does not say how old a message is. Map `created_at`, or remove `keep_for`.".into());
    Ok((delivered, table.optional_time("created_at", &mapped.created_at)?.ok_or_else(ageless)?))
}
