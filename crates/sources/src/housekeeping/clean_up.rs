//! Removing an outbox's delivered messages once they are `keep_for` old.

use model::time::Time;
use store::Result;

use super::{
    LIMIT,
    batches::{Batches, Cursor},
    partitions::Days,
};
use crate::{Source, catalogue::is_past, down, outbox::OutboxTable};

/// Removes some of them, and keeps the daily partitions of our own kind of outbox.
pub async fn clean_up_outbox(source: &Source, cursor: &Cursor, now: Time) -> Result<()> {
    let Some((config, keep_for)) = source.config.outbox.as_ref().and_then(|it| Some((it, it.keep_for?))) else {
        return Ok(());
    };
    let cutoff = keep_for.before(now);
    let read = source.within(LIMIT, async |db| {
        let outbox = OutboxTable::new(source.table(db, &config.table, &config.layout).await?, config, false)?;
        match outbox.why_not_clean(db).await? {
            Some(why) => Err(down(&source.name, why)),
            None => Ok((Days::read(source, &outbox.name, db).await?, outbox)),
        }
    });
    let (days, outbox) = read.await?;
    let (table, delivered) = (&outbox.name, &outbox.marks.is_delivered);
    let Some(age) = outbox.aged_from() else { return Ok(()) };
    let condition = &format!("{delivered} and {}", is_past(&age, &table.dialect.time(cutoff)));

    let Some(days) = days else {
        return Batches { table, condition, indexed_by: None }.delete(source, cursor).await;
    };
    // None of the three waits for another to succeed.
    let emptied = Batches { table: &days.default, condition, indexed_by: None }.delete(source, cursor).await;
    let made = days.make_ahead(source, now).await;
    let dropped = days.drop_before(source, cutoff, delivered).await;
    emptied.and(made).and(dropped)
}
