//! Each service's record of the calls it received, kept apart from their effects so that failures show too.

use axum::{
    extract::{Path, Request, State},
    middleware::Next,
    response::Response,
};
use participant::Error;
use serde::Serialize;
use sqlx::PgPool;

use crate::text::Text;

pub const SCHEMA: &str = "
    create table if not exists calls (
        id bigint generated always as identity primary key,
        received_at timestamptz not null default clock_timestamp(),
        order_id text not null,
        action text not null,
        key text,
        status smallint
    );
    create index if not exists calls_order_id on calls (order_id)";

#[derive(Serialize, sqlx::FromRow)]
pub struct Received {
    /// RFC 3339 in UTC and of fixed width, so it sorts as text.
    pub at: String,
    pub service: String,
    pub action: String,
    pub key: Option<String>,
    /// Missing while the call runs, and for good if the caller hung up first.
    pub status: Option<i16>,
}

pub async fn record(
    State(pool): State<PgPool>,
    Path(order_id): Path<Text>,
    request: Request,
    next: Next,
) -> Result<Response, Error> {
    let id: i64 = sqlx::query_scalar("insert into calls (order_id, action, key) values ($1, $2, $3) returning id")
        .bind(order_id)
        .bind(request.uri().path().rsplit('/').next())
        .bind(request.headers().get("idempotency-key").and_then(|key| key.to_str().ok()))
        .fetch_one(&pool)
        .await?;
    let response = next.run(request).await;
    let status = i32::from(response.status().as_u16());
    sqlx::query("update calls set status = $2 where id = $1").bind(id).bind(status).execute(&pool).await?;
    Ok(response)
}

/// What these services, each with its database, received for one order, oldest first.
pub async fn of_order(
    services: impl IntoIterator<Item = (&str, &PgPool)>,
    order_id: &str,
) -> sqlx::Result<Vec<Received>> {
    let select = r#"
        select to_char(received_at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') as at,
               $2 as service, action, key, status
        from calls where order_id = $1"#;
    let mut calls: Vec<Received> = Vec::new();
    for (name, pool) in services {
        calls.extend(sqlx::query_as(select).bind(order_id).bind(name).fetch_all(pool).await?);
    }
    calls.sort_by(|a, b| a.at.cmp(&b.at));
    Ok(calls)
}
