//! Reaching PostgreSQL, and bringing its schema up to date.

mod embedded;
mod programs;

use std::time::Duration;

pub use embedded::{Embedded, LOGICAL_WAL};
use sqlx::{
    ConnectOptions, Connection, PgPool,
    migrate::{MigrateError, Migrator},
    postgres::{PgConnectOptions, PgPoolOptions},
};

use crate::{Error, Result};

/// A node that freezes mid-transaction must not keep its locks from the node that takes over.
pub(crate) const BEGIN: &str =
    "begin isolation level read committed; set local idle_in_transaction_session_timeout = '5s'";

/// A connection that worked this lately is used with no test.
pub(crate) const TRUSTED_FOR: Duration = Duration::from_millis(100);

static MIGRATOR: Migrator = sqlx::migrate!("../../migrations");

/// Connects once, so that a wrong address or password is reported as itself rather than as a time-out.
pub async fn connect(options: PgConnectOptions) -> Result<PgPool> {
    let options = options.application_name("sagadesk").disable_statement_logging();
    let mut connection = options.connect().await?;
    let settings = "select current_setting('server_version_num')::int, current_setting('server_encoding')";
    let (version, encoding): (i32, String) = sqlx::query_as(settings).fetch_one(&mut connection).await?;
    connection.close().await?;
    if version < 150_000 || encoding != "UTF8" {
        let found = format!("The database is PostgreSQL {} in {encoding}", version / 10_000);
        return Err(Error::Internal(format!("{found}. sagadesk needs 15 or later, in UTF8.")));
    }
    // A connection is tested when it is given back, so one that is taken again at once needs no second test.
    let pool = PgPoolOptions::new().test_before_acquire(false).before_acquire(|connection, lately| {
        Box::pin(async move {
            if lately.idle_for < TRUSTED_FOR { Ok(true) } else { connection.ping().await.map(|()| true) }
        })
    });
    Ok(pool.max_connections(16).acquire_timeout(Duration::from_secs(3)).connect_lazy_with(options))
}

/// With nothing to apply this only reads, so it works for a role that may not change the schema.
pub async fn migrate(pool: &PgPool) -> Result<()> {
    let applied = sqlx::query_as("select version, checksum from _sqlx_migrations where success order by version");
    let applied: Vec<(i64, Vec<u8>)> = applied.fetch_all(pool).await.unwrap_or_default();
    if applied.into_iter().eq(MIGRATOR.iter().map(|migration| (migration.version, migration.checksum.to_vec()))) {
        return Ok(());
    }
    MIGRATOR.run(pool).await.map_err(|error| {
        Error::Internal(match error {
            MigrateError::VersionMissing(_) => "The database was migrated by a newer sagadesk. Run that release or a later one.".to_owned(),
            error => format!("Migrating failed: {error}\nIf this role may not change the schema, run `sagadesk migrate` as one that may."),
        })
    })
}
