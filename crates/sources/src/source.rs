//! One of a team's databases, and running work on it within a limit.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use config::SourceUrl;
use model::{
    problem::{Problem, ProblemKind},
    time::Time,
};
use sqlx::{MySqlPool, PgPool, pool::PoolOptions};
use store::{Error, Result};

use crate::database::{Db, Dialect, without_values};

const CONNECTIONS: u32 = 5;
const CONNECT_WITHIN: Duration = Duration::from_secs(3);
/// Well within the `wait_timeout` of our sessions on MySQL.
const IDLE_FOR: Duration = Duration::from_secs(20);

/// The configured sources, by name.
pub type Sources = BTreeMap<String, Arc<Source>>;

/// A team's database.
pub struct Source {
    pub name: String,
    pub config: config::Source,
    pool: Pool,
}

enum Pool {
    Postgres(PgPool),
    MySql(MySqlPool),
}

/// The sources on PostgreSQL and MySQL that the configuration declares. It connects to none of them yet.
pub fn open_sources(config: &config::Config) -> Sources {
    let source = |(name, config): (&String, &config::Source)| (name.clone(), Arc::new(Source::new(name, config)));
    config.sources.iter().map(source).collect()
}

impl Source {
    pub fn new(name: &str, config: &config::Source) -> Self {
        let pool = match &config.url {
            SourceUrl::Postgres(url) => {
                // Unnamed statements in transactions pass any pooler. They must return only types that the driver
                // knows, since looking one up discards the statement.
                Pool::Postgres(
                    pool().connect_lazy_with(store::database::as_ours(*url.clone()).statement_cache_capacity(0)),
                )
            }
            SourceUrl::MySql(url) => Pool::MySql(pool().idle_timeout(IDLE_FOR).connect_lazy_with(*url.clone())),
        };
        Self { name: name.to_owned(), config: config.clone(), pool }
    }

    pub fn dialect(&self) -> Dialect {
        match self.pool {
            Pool::Postgres(_) => Dialect::Postgres,
            Pool::MySql(_) => Dialect::MySql,
        }
    }

    /// Runs `work` in a transaction and commits it, all within `limit`. The transaction is read-only unless the source
    /// is writable. Whatever the database fails with becomes a `SourceDown` problem that gives the cause.
    pub async fn within<T>(&self, limit: Duration, work: impl AsyncFnOnce(&mut Db) -> Result<T>) -> Result<T> {
        let acquired = match &self.pool {
            Pool::Postgres(pool) => pool.acquire().await.map(Db::Postgres),
            Pool::MySql(pool) => pool.acquire().await.map(Db::MySql),
        };
        let mut connection = CloseOnDrop(Some(acquired.map_err(|error| self.down(error.into()))?));
        let attempt = async {
            let Some(db) = &mut connection.0 else { return Err(sqlx::Error::PoolClosed.into()) };
            db.run(self.dialect().begin(self.config.writable, limit)).await?;
            let result = work(db).await;
            db.run(if result.is_ok() { "commit" } else { "rollback" }).await?;
            Ok::<_, Error>(result)
        };
        // The server's own time-out comes first, where the server is there to apply it.
        let ended = tokio::time::timeout(limit + Duration::from_millis(500), attempt).await;
        let result =
            ended.map_err(|_| self.down(sqlx::Error::PoolTimedOut.into()))?.map_err(|error| self.down(error))?;
        connection.0.take();
        result.map_err(|error| self.down(error))
    }

    /// Whether it can tell of its prepared transactions. MySQL keeps no time for them, and lists them only to an admin.
    pub fn lists_prepared_transactions(&self) -> bool {
        self.dialect() == Dialect::Postgres
    }

    /// The name of each transaction that is prepared and not yet ended, and when it was prepared.
    pub async fn prepared_transactions(&self) -> Result<Vec<(String, Time)>> {
        let list = "select gid, prepared from pg_prepared_xacts where database = current_database()";
        self.within(Duration::from_secs(5), async |db| db.all(list.to_owned()).await).await
    }

    fn down(&self, error: Error) -> Error {
        let Error::Database(error) = error else { return error };
        down(
            &self.name,
            match &*error {
                sqlx::Error::Database(error) => format!("The database answered: {}.", without_values(&**error)),
                sqlx::Error::PoolTimedOut => "The database did not answer in time.".to_owned(),
                error => format!("The database cannot be reached: {error}."),
            },
        )
    }
}

fn pool<Database: sqlx::Database>() -> PoolOptions<Database> {
    PoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(CONNECT_WITHIN)
}

/// The error of a source that cannot be used, for this cause.
pub fn down(source: &str, cause: String) -> Error {
    Problem::new(ProblemKind::SourceDown, cause).about(source).into()
}

/// A connection that is closed unless it is taken back.
struct CloseOnDrop(Option<Db>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Db::close);
    }
}
