use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};

/// Connects to a service's own database, first making it and its tables if they are missing.
pub async fn open(server: &PgConnectOptions, name: &str, schema: &'static str) -> sqlx::Result<PgPool> {
    let mut admin = server.connect().await?;
    let create =
        "select format('create database %I', $1) where not exists (select from pg_database where datname = $1)";
    if let Some(create) = sqlx::query_scalar::<_, String>(create).bind(name).fetch_optional(&mut admin).await? {
        sqlx::raw_sql(AssertSqlSafe(create)).execute(&mut admin).await?;
    }
    admin.close().await?;

    // "Already exists, skipping" on every later start is not worth a line in the log.
    let options = server.clone().database(name).options([("client_min_messages", "warning")]);
    let pool = PgPoolOptions::new().max_connections(5).connect_with(options).await?;
    participant::install(&pool).await?;
    for tables in [crate::calls::SCHEMA, schema] {
        sqlx::raw_sql(tables).execute(&pool).await?;
    }
    Ok(pool)
}
