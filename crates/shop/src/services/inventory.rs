use std::num::NonZeroU32;

use axum::{
    Router,
    extract::{Path, State},
    routing::post,
};
use participant::{Call, Error, Reply, StatusCode, enqueue};
use serde::Deserialize;
use serde_json::json;
use sqlx::{PgConnection, PgPool};

use super::Blueprint;
use crate::text::Text;

pub const HOLD: &str = "stock";

pub(super) const BLUEPRINT: Blueprint = Blueprint {
    name: "inventory",
    schema: include_str!("inventory.sql"),
    routes: || {
        Router::new()
            .route("/orders/{id}/reserve", post(reserve))
            .route("/orders/{id}/hold", post(hold))
            .route("/orders/{id}/keep", post(keep))
            .route("/orders/{id}/release", post(release))
    },
    records: "select id, state, format('%s of %s', quantity, sku) as detail from reservations where order_id = $1",
};

#[derive(Deserialize)]
struct Wanted {
    sku: Text,
    quantity: NonZeroU32,
}

async fn reserve(State(pool): State<PgPool>, Path(order_id): Path<Text>, call: Call) -> Result<Reply, Error> {
    call.once(&mut *pool.acquire().await?, async |db| take(db, &call, order_id, "reserved").await).await
}

async fn hold(State(pool): State<PgPool>, Path(order_id): Path<Text>, call: Call) -> Result<Reply, Error> {
    call.hold(&mut *pool.acquire().await?, HOLD, async |db| take(db, &call, order_id, "held").await).await
}

async fn keep(State(pool): State<PgPool>, call: Call) -> Result<Reply, Error> {
    call.confirm(&mut *pool.acquire().await?, async |db| {
        sqlx::query("update reservations set state = 'reserved' where call_key = $1")
            .bind(call.forward_key())
            .execute(db)
            .await?;
        Ok(Reply::empty(StatusCode::OK))
    })
    .await
}

async fn take(db: &mut PgConnection, call: &Call, order_id: Text, state: &str) -> Result<Reply, Error> {
    let Wanted { sku: Text(sku), quantity } = call.json()?;
    let wanted = i64::from(quantity.get());
    let select = "select available from stock where sku = $1 for update";
    let available: i64 = sqlx::query_scalar(select).bind(&sku).fetch_optional(&mut *db).await?.unwrap_or(0);
    if available < wanted {
        let shortage = json!({ "code": "StockShortage", "sku": sku, "wanted": wanted, "available": available });
        return Reply::json(StatusCode::CONFLICT, shortage);
    }
    let take = "with taken as (update stock set available = available - $4 where sku = $3)
                    insert into reservations (call_key, order_id, sku, quantity, state) values ($1, $2, $3, $4, $5) returning id";
    let take = sqlx::query_scalar(take).bind(call.key()).bind(&order_id).bind(&sku).bind(wanted).bind(state);
    let id: String = take.fetch_one(&mut *db).await?;
    let reserved = json!({ "order_id": order_id, "sku": sku, "quantity": wanted });
    enqueue(db, &format!("stock.{state}"), &order_id.0, reserved).await?;
    Reply::json(StatusCode::CREATED, json!({ "id": id }))
}

async fn release(State(pool): State<PgPool>, Path(order_id): Path<Text>, call: Call) -> Result<Reply, Error> {
    call.undo(&mut *pool.acquire().await?, async |db| {
        put_back(db, call.forward_key().unwrap_or_default()).await?;
        enqueue(db, "stock.released", &order_id.0, json!({ "order_id": order_id })).await?;
        Reply::json(StatusCode::OK, json!({}))
    })
    .await
}

pub async fn put_back(db: &mut PgConnection, key: &str) -> Result<(), Error> {
    let free = "with freed as (update reservations set state = 'released' where call_key = $1 returning *)
        update stock set available = available + freed.quantity from freed where stock.sku = freed.sku";
    Ok(sqlx::query(free).bind(key).execute(db).await.map(drop)?)
}

pub enum Restock {
    Set(u32),
    Add(u32),
    AtLeast(u32),
}

/// Changes the stock of a SKU, which may be a new one, and returns how many are then available.
pub async fn restock(pool: &PgPool, sku: &str, change: Restock) -> sqlx::Result<i64> {
    let (how, quantity) = match change {
        Restock::Set(quantity) => ("set", quantity),
        Restock::Add(quantity) => ("add", quantity),
        Restock::AtLeast(quantity) => ("at least", quantity),
    };
    let upsert = "insert into stock values ($1, $2) on conflict (sku) do update
                  set available = case $3 when 'set' then $2 when 'add' then stock.available + $2
                                          else greatest(stock.available, $2) end
                  returning available";
    sqlx::query_scalar(upsert).bind(sku).bind(i64::from(quantity)).bind(how).fetch_one(pool).await
}

pub async fn stock(pool: &PgPool) -> sqlx::Result<Vec<(String, i64)>> {
    sqlx::query_as("select sku, available from stock order by sku").fetch_all(pool).await
}
