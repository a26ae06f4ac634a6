//! The one way that a workflow's state is written: its own rows, and then the effects of the writes that won.

mod committer;
mod effects;
mod posts;
mod rows;
mod start;
mod write;

use sqlx::PgConnection;

pub use self::{committer::Writer, start::correct_start, write::Write};
use self::{effects::store_effects, rows::store_rows};
use crate::Result;

/// Stores writes in the caller's transaction, and returns for each whether it won.
pub async fn store_writes(tx: &mut PgConnection, writes: &[&Write]) -> Result<Vec<bool>> {
    let rows = store_rows(tx, writes, true).await?;
    let won: Vec<_> = rows.iter().map(|&(index, case)| (writes[index as usize], case)).collect();
    store_effects(tx, &won).await?;
    Ok(which_won(writes, &rows))
}

/// The same in one round trip and no transaction, if no write has an effect. Only the database knows which workflows
/// have a case to update, and their writes lose here, so one that loses must go through [`store_writes`].
async fn store_without_effects(connection: &mut PgConnection, writes: &[&Write]) -> Result<Option<Vec<bool>>> {
    if writes.iter().any(|write| !write.effects.is_empty()) {
        return Ok(None);
    }
    Ok(Some(which_won(writes, &store_rows(connection, writes, false).await?)))
}

fn which_won(writes: &[&Write], rows: &[(i32, Option<i64>)]) -> Vec<bool> {
    let mut won = vec![false; writes.len()];
    for &(index, _) in rows {
        won[index as usize] = true;
    }
    won
}
