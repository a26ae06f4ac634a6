use sqlx::{AssertSqlSafe, PgPool};
use url::Url;

use crate::harness::{Outcome, Site};

async fn has_table(pool: &PgPool, name: &str) -> bool {
    sqlx::query_scalar("select to_regclass($1) is not null").bind(name).fetch_one(pool).await.unwrap()
}

#[tokio::test]
async fn migrate_creates_the_schema_and_may_be_repeated() {
    let (server, site) = (Site::with_database().await, Site::new());
    site.run(&["--database-url", server.database_url(), "migrate"]).await.succeeded();
    site.run(&["migrate", "--database-url", server.database_url()]).await.succeeded();
    assert!(has_table(&PgPool::connect(server.database_url()).await.unwrap(), "workflows").await);
    assert!(!site.path("sagadesk-data").exists());
}

#[tokio::test]
async fn printed_sql_prepares_a_services_database() {
    let site = Site::with_database().await;
    let pool = PgPool::connect(site.database_url()).await.unwrap();
    let sql = site.run(&["sql"]).await.succeeded();
    assert!(!has_table(&pool, "sagadesk.idempotency").await);
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&pool).await.unwrap();
    assert!(has_table(&pool, "sagadesk.idempotency").await);
}

#[tokio::test]
async fn database_url_is_never_echoed() {
    let site = Site::with_database().await;
    let mut absent: Url = site.database_url().parse().unwrap();
    absent.set_path("no_such_database");
    absent.set_password(Some("hunter2")).unwrap();
    absent.query_pairs_mut().append_pair("sslpassword", "hunter2");
    for (url, phrase) in [
        (absent.as_str(), "The database cannot be used"),
        ("postgres://me:hunter2/x@127.0.0.1/db", "percent-encoded"),
        ("host=127.0.0.1 password=hunter2", "not a PostgreSQL URL"),
        ("", "not a PostgreSQL URL"),
    ] {
        let run = async |argument| {
            let mut command = site.command(&[argument]);
            command.env("SAGADESK_DATABASE_URL", url).env("SAGADESK_LOG", "trace");
            Outcome::of(command, "").await
        };
        let outcomes = [run("migrate").await.failed_saying(&[phrase]), run("--help").await];
        assert!(!format!("{outcomes:?}").contains("hunter2"), "{outcomes:#?}");
    }
    assert!(!site.path("sagadesk-data").exists());
}
