//! Removing an outbox's delivered messages once they are `keep_for` old.

use std::sync::Arc;

use model::time::Time;

use super::{
    LIMIT,
    batches::{Batches, Place},
    days::Days,
};
use crate::{Result, outbox::OutboxTable, sources::Source};

pub(super) async fn run(source: Arc<Source>, place: Arc<Place>, now: Time) -> Result<()> {
    let Some((config, keep_for)) = source.config.outbox.as_ref().and_then(|it| Some((it, it.keep_for?))) else {
        return Ok(());
    };
    let read = source.within(LIMIT, async |db| {
        let table = source.table(db, &config.table).await?;
        Ok((Days::read(&source, &table, db).await?, table))
    });
    let (days, table) = read.await?;
    let outbox = OutboxTable::new(table, config, false)?;
    let (table, delivered, cutoff) = (&outbox.name, format!("not ({})", outbox.is_pending), keep_for.before(now));
    let ageless = || table.unfit("does not say how old a message is. Map `created_at`, or remove `keep_for`.".into());
    let age = outbox.aged_from().ok_or_else(ageless)?;
    // Seconds that were taken for milliseconds all fall in 1970, and would make every message look old.
    let condition = &format!("{delivered} and {age} < '{}' and {age} > '1971-01-01'", cutoff.to_rfc3339());

    let Some(days) = days else {
        return Batches { table, condition, indexed_by: None }.delete(&source, &place).await;
    };
    // None of the three waits for another to succeed.
    let emptied = Batches { table: &days.default, condition, indexed_by: None }.delete(&source, &place).await;
    let made = days.make_ahead(&source, now).await;
    let dropped = days.drop_before(&source, cutoff, &delivered).await;
    emptied.and(made).and(dropped)
}
