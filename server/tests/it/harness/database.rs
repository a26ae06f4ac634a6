use sqlx::{AssertSqlSafe, Connection, PgConnection};
use url::Url;

/// An empty database of one test's own.
pub struct TestDatabase {
    pub url: String,
    name: String,
}

impl TestDatabase {
    pub async fn create() -> Self {
        let name = format!("server_{}", uuid::Uuid::now_v7().simple());
        on_server(format!("create database {name}")).await.unwrap();
        let mut url = server();
        url.set_path(&name);
        Self { url: url.into(), name }
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        let statement = format!("drop database {} with (force)", self.name);
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let _ = std::thread::spawn(move || runtime().block_on(on_server(statement))).join();
    }
}

fn server() -> Url {
    std::env::var("DATABASE_URL")
        .expect("DATABASE_URL names a PostgreSQL server; `./run test` sets it")
        .parse()
        .unwrap()
}

async fn on_server(statement: String) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(server().as_str()).await?;
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await?;
    connection.close().await
}
