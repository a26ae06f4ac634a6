use axum::{
    Router,
    extract::{Path, State},
    routing::post,
};
use participant::{Call, Error, Reply, StatusCode, enqueue};
use serde::Deserialize;
use serde_json::json;
use sqlx::PgPool;

use super::Blueprint;
use crate::text::Text;

pub(super) const BLUEPRINT: Blueprint = Blueprint {
    name: "orders",
    schema: include_str!("orders.sql"),
    routes: || Router::new().route("/orders/{id}/create", post(create)).route("/orders/{id}/cancel", post(cancel)),
    records: "select id, state, format('%s, %s KRW', email, total) as detail from orders where order_id = $1",
};

#[derive(Deserialize)]
struct NewOrder {
    email: Text,
    total: i64,
}

async fn create(State(pool): State<PgPool>, Path(order_id): Path<Text>, call: Call) -> Result<Reply, Error> {
    call.once(&mut *pool.acquire().await?, async |db| {
        let NewOrder { email, total } = call.json()?;
        let insert = "insert into orders (call_key, order_id, email, total) values ($1, $2, $3, $4) returning id";
        let id: String = sqlx::query_scalar(insert)
            .bind(call.key())
            .bind(&order_id)
            .bind(email)
            .bind(total)
            .fetch_one(&mut *db)
            .await?;
        enqueue(db, "order.created", &order_id.0, json!({ "order_id": order_id, "total": total })).await?;
        Reply::json(StatusCode::CREATED, json!({ "id": id }))
    })
    .await
}

async fn cancel(State(pool): State<PgPool>, Path(order_id): Path<Text>, call: Call) -> Result<Reply, Error> {
    call.undo(&mut *pool.acquire().await?, async |db| {
        let update = "update orders set state = 'cancelled' where call_key = $1";
        sqlx::query(update).bind(call.forward_key()).execute(&mut *db).await?;
        enqueue(db, "order.cancelled", &order_id.0, json!({ "order_id": order_id })).await?;
        Reply::json(StatusCode::OK, json!({}))
    })
    .await
}
