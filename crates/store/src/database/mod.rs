//! Reaching PostgreSQL, and bringing its schema up to date.

mod embedded;
mod grants;
mod pool;
mod programs;
mod vacuum;

use std::time::Duration;

use sqlx::{
    ConnectOptions, Connection, Executor, PgPool, Row,
    migrate::{MigrateError, Migrator},
    postgres::{PgConnectOptions, PgPoolOptions},
};

pub(crate) use self::pool::BEGIN;
pub use self::{
    embedded::{Embedded, LOGICAL_WAL},
    pool::Pool,
    vacuum::Vacuum,
};
use crate::{Error, Result};

/// Every migration of our schema.
pub const MIGRATIONS: Migrator = sqlx::migrate!("../../migrations");

/// The version of the schema that this release works on.
pub(crate) fn latest_migration() -> i64 {
    MIGRATIONS.iter().map(|migration| migration.version).max().unwrap_or_default()
}

/// Why this release cannot work on the database.
pub(crate) fn outdated() -> Error {
    Error::Internal("The database was migrated by a newer sagadesk. Run that release or a later one.".to_owned())
}

/// A connection that worked this lately is used with no test.
pub(crate) const TRUSTED_FOR: Duration = Duration::from_millis(100);

/// A pooler refuses `extra_float_digits`, and PostgreSQL's own default keeps every digit too.
pub fn as_ours(options: PgConnectOptions) -> PgConnectOptions {
    options.application_name("sagadesk").extra_float_digits(None).disable_statement_logging()
}

/// A pooler refuses or drops a setting that it does not know, since its clients share sessions.
async fn has_own_session(options: &PgConnectOptions) -> Result<bool> {
    let mut connection = match options.clone().options([("sagadesk.session", "own")]).connect().await {
        Err(sqlx::Error::Database(_)) => return Ok(false),
        connection => connection?,
    };
    let kept = connection.fetch_one("select current_setting('sagadesk.session', true)").await?;
    connection.close().await?;
    Ok(kept.try_get::<Option<&str>, _>(0)? == Some("own"))
}

/// Connects once, so that a wrong address or password is reported as itself rather than as a time-out.
pub async fn connect(options: PgConnectOptions) -> Result<PgPool> {
    let mut options = as_ours(options);
    let mut connection = options.connect().await?;
    let settings = "select current_setting('server_version_num')::int, current_setting('server_encoding')";
    let (version, encoding): (i32, String) = sqlx::FromRow::from_row(&connection.fetch_one(settings).await?)?;
    connection.close().await?;
    if version < 150_000 || encoding != "UTF8" {
        let found = format!("The database is PostgreSQL {} in {encoding}", version / 10_000);
        return Err(Error::Internal(format!("{found}. sagadesk needs 15 or later, in UTF8.")));
    }
    if !has_own_session(&options).await? {
        tracing::info!("the database is behind a pooler, so no statement is kept prepared");
        options = options.statement_cache_capacity(0);
    }
    // A connection is tested when it is given back, so one that is taken again at once needs no second test.
    let pool = PgPoolOptions::new().test_before_acquire(false).before_acquire(|connection, lately| {
        Box::pin(async move {
            if lately.idle_for < TRUSTED_FOR { Ok(true) } else { connection.ping().await.map(|()| true) }
        })
    });
    Ok(pool.max_connections(16).acquire_timeout(Duration::from_secs(3)).connect_lazy_with(options))
}

/// Applies the missing migrations. With none it only reads, so it works for a role that may not change the schema.
pub async fn migrate(pool: &PgPool) -> Result<()> {
    let mut migrator = MIGRATIONS;
    let applied = sqlx::query_as("select version, checksum from _sqlx_migrations where success order by version");
    let applied: Vec<(i64, Vec<u8>)> = applied.fetch_all(&Pool::from(pool.clone())).await.unwrap_or_default();
    if applied.iter().cloned().eq(migrator.iter().map(|migration| (migration.version, migration.checksum.to_vec()))) {
        return Ok(());
    }
    // One transaction, since sqlx's own lock belongs to a session. An upgrade is then made whole or not at all.
    let mut tx = pool.begin_with("begin isolation level read committed").await?;
    tx.execute("select pg_advisory_xact_lock(hashtext('sagadesk.migrations'))").await?;
    let existing = grants::Existing::read(&mut tx).await?;
    // Read again under the lock, since another new node may have upgraded it meanwhile and taken a lease.
    let is_upgrade = !applied.is_empty() && {
        let version = sqlx::query_scalar::<_, i64>("select max(version) from _sqlx_migrations").persistent(false);
        version.fetch_one(&mut *tx).await? < latest_migration()
    };
    migrator.set_locking(false).run(&mut *tx).await.map_err(|error| match error {
        MigrateError::VersionMissing(_) => outdated(),
        error => Error::Internal(format!(
            "Migrating failed: {error}\nIf this role may not change the schema, run `sagadesk migrate` as one that may."
        )),
    })?;
    // A node of the earlier release may still be running. Without its lease it can record no step, and it gets no other.
    if is_upgrade {
        tx.execute("update nodes set expires_at = now() where expires_at > now()").await?;
    }
    existing.close_new_tables(&mut tx).await?;
    Ok(tx.commit().await?)
}
