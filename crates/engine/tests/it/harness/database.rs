//! A migrated database on the server that `DATABASE_URL` names, dropped with the test.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sqlx::{AssertSqlSafe, ConnectOptions, PgPool, postgres::PgConnectOptions};
use tokio::sync::OnceCell;

use super::eventually;

static TEMPLATE: OnceCell<String> = OnceCell::const_new();

pub struct Database {
    name: String,
    pub pool: PgPool,
}

impl Database {
    pub async fn create() -> Self {
        let name = format!("engine_{}", uuid::Uuid::new_v4().simple());
        on_server(format!("create database {name} template {}", TEMPLATE.get_or_init(make_template).await)).await;
        on_server(format!("alter database {name} set timezone = 'UTC'")).await;
        Self { pool: PgPool::connect_lazy_with(server().database(&name)), name }
    }

    pub fn options(&self) -> PgConnectOptions {
        server().database(&self.name)
    }

    /// Makes a role with what `grants` gives to `ROLE`, and returns its name.
    pub async fn role(&self, grants: &str) -> String {
        let role = format!("role_{}", uuid::Uuid::new_v4().simple());
        self.execute(&format!("create role ROLE login password 'test'; {grants}").replace("ROLE", &role)).await;
        role
    }

    pub fn options_of(&self, role: &str) -> PgConnectOptions {
        self.options().username(role).password("test")
    }

    pub async fn execute(&self, statements: &str) {
        sqlx::raw_sql(AssertSqlSafe(statements)).execute(&self.pool).await.unwrap();
    }

    pub async fn count(&self, query: &str) -> i64 {
        sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(&self.pool).await.unwrap()
    }

    pub async fn until_some_row(&self, query: &str) {
        let counting = format!("select count(*) from ({query}) as found");
        eventually(async || (self.count(&counting).await > 0).then_some(()).ok_or(format!("no row: {query}"))).await;
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // A database with a replication slot in use cannot be dropped.
        let end_streams = format!(
            "select pg_terminate_backend(active_pid, 5000) from pg_replication_slots where database = '{}'",
            self.name
        );
        let statements = [end_streams, format!("drop database {} with (force)", self.name)];
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let _ = std::thread::spawn(move || statements.map(|statement| runtime().block_on(on_server(statement)))).join();
    }
}

/// Gives the name of a migrated database to copy. The server keeps it for the next run, until a migration changes.
async fn make_template() -> String {
    let checksums: Vec<_> = store::database::MIGRATIONS.iter().map(|migration| &migration.checksum).collect();
    let name = format!("engine_template_{:x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(checksums));
    let mut locked = server().connect().await.unwrap();
    sqlx::query("select pg_advisory_lock(hashtext($1))").bind(&name).execute(&mut locked).await.unwrap();
    let made = sqlx::query("select from pg_database where datname = $1 and not datallowconn").bind(&name);
    if made.fetch_optional(&mut locked).await.unwrap().is_none() {
        on_server(format!("drop database if exists {name}")).await;
        on_server(format!("create database {name}")).await;
        let pool = PgPool::connect_lazy_with(server().database(&name));
        store::database::migrate(&pool).await.unwrap();
        pool.close().await;
        on_server(format!("alter database {name} allow_connections false")).await;
    }
    name
}

fn server() -> PgConnectOptions {
    let url = std::env::var("DATABASE_URL").expect("DATABASE_URL should name a PostgreSQL server; ./run test sets it");
    url.parse().unwrap()
}

async fn on_server(statement: String) {
    let mut connection = server().connect().await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await.unwrap();
}
