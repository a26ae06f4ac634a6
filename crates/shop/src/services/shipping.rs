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

pub const BOOKED: &str = "shipment.booked";

pub(super) const BLUEPRINT: Blueprint = Blueprint {
    name: "shipping",
    schema: include_str!("shipping.sql"),
    routes: || Router::new().route("/orders/{id}/ship", post(ship)),
    records: "select id, 'booked' as state, format('%s, %s', line, postcode) as detail from shipments where order_id = $1",
};

#[derive(Deserialize)]
struct Address {
    line: Text,
    postcode: Text,
}

async fn ship(State(pool): State<PgPool>, Path(order_id): Path<Text>, call: Call) -> Result<Reply, Error> {
    call.once(&mut *pool.acquire().await?, async |db| {
        let Address { line, postcode: Text(postcode) } = call.json()?;
        if !is_known(&postcode) {
            let refusal = json!({ "code": "UnknownPostcode", "postcode": postcode });
            return Reply::json(StatusCode::UNPROCESSABLE_ENTITY, refusal);
        }
        let insert = "insert into shipments (order_id, line, postcode) values ($1, $2, $3) returning id";
        let id: String =
            sqlx::query_scalar(insert).bind(&order_id).bind(line).bind(postcode).fetch_one(&mut *db).await?;
        enqueue(db, BOOKED, &order_id.0, json!({ "order_id": order_id, "shipment_id": id })).await?;
        Reply::json(StatusCode::CREATED, json!({ "id": id }))
    })
    .await
}

fn is_known(postcode: &str) -> bool {
    postcode.len() == 5 && postcode.bytes().all(|byte| byte.is_ascii_digit()) && postcode != "00000"
}
