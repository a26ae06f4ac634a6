//! What was last measured in each source. Pages read it from here, so none of them waits for a source.

use model::time::Time;
use serde::{Serialize, de::DeserializeOwned};
use strum::IntoStaticStr;

use crate::{Pool, Result};

/// Which of a source's tables a measurement is of. The names are stored.
#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Measured {
    Outbox,
    Idempotency,
}

/// The figures of a table, and why newer ones cannot be read.
pub struct Measurement<T> {
    /// The last that could be read, and when.
    pub figures: T,
    pub at: Option<Time>,
    pub down: Option<String>,
}

/// Stores how measuring went. A failure is stored beside the last figures, which stay.
pub async fn store_measurement(
    pool: &Pool,
    source: &str,
    subject: Measured,
    measured: &Result<impl Serialize>,
) -> Result<()> {
    let store = sqlx::query(
            "insert into measurements as m (source, subject, figures, at, down)
             values ($1, $2, $3, case when $3::text is not null then now() end, $4)
             on conflict (source, subject) do update
             set figures = coalesce(excluded.figures, m.figures), at = coalesce(excluded.at, m.at), down = excluded.down",
        )
        .bind(source)
        .bind(<&str>::from(subject))
        .bind(measured.as_ref().ok().map(serde_json::to_string).transpose()?)
        .bind(measured.as_ref().err().map(ToString::to_string));
    pool.with_timeout(store.execute(pool)).await.map(drop)
}

/// What was last stored, or empty figures if nothing was.
pub async fn measurement<T: Default + DeserializeOwned>(
    pool: &Pool,
    source: &str,
    subject: Measured,
) -> Result<Measurement<T>> {
    let query = sqlx::query_as("select figures, at, down from measurements where source = $1 and subject = $2");
    let row: Option<(Option<String>, _, _)> =
        pool.with_timeout(query.bind(source).bind(<&str>::from(subject)).fetch_optional(pool)).await?;
    let (figures, at, down) = row.unwrap_or_default();
    Ok(Measurement { figures: figures.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default(), at, down })
}
