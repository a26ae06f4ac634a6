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
use crate::{card::Card, text::Text};

pub const HOLD: &str = "payment";

pub(super) const BLUEPRINT: Blueprint = Blueprint {
    name: "payments",
    schema: include_str!("payments.sql"),
    routes: || {
        Router::new()
            .route("/orders/{id}/charge", post(charge))
            .route("/orders/{id}/authorize", post(authorize))
            .route("/orders/{id}/capture", post(capture))
            .route("/orders/{id}/void", post(void))
            .route("/orders/{id}/screen", post(screen))
            .route("/orders/{id}/refund", post(refund))
            .route("/orders/{id}/credit", post(credit))
    },
    records: "select id, state, concat(amount, ' KRW, card ', card, ', reference ' || refund_id) as detail
              from payments where order_id = $1",
};

#[derive(Deserialize)]
struct Charge {
    amount: i64,
    card: Card,
}

async fn charge(State(pool): State<PgPool>, Path(order_id): Path<Text>, call: Call) -> Result<Reply, Error> {
    call.once(&mut *pool.acquire().await?, async |db| pay(db, &call, order_id, "charged").await).await
}

async fn authorize(State(pool): State<PgPool>, Path(order_id): Path<Text>, call: Call) -> Result<Reply, Error> {
    call.hold(&mut *pool.acquire().await?, HOLD, async |db| pay(db, &call, order_id, "held").await).await
}

async fn capture(State(pool): State<PgPool>, Path(order_id): Path<Text>, call: Call) -> Result<Reply, Error> {
    call.confirm(&mut *pool.acquire().await?, async |db| {
        let charge = sqlx::query_as("update payments set state = 'charged' where call_key = $1 returning id, amount");
        let (id, amount): (String, i64) = charge.bind(call.forward_key()).fetch_one(&mut *db).await?;
        enqueue(
            db,
            "payment.charged",
            &order_id.0,
            json!({ "order_id": order_id, "payment_id": id, "amount": amount }),
        )
        .await?;
        Ok(Reply::empty(StatusCode::OK))
    })
    .await
}

async fn void(State(pool): State<PgPool>, call: Call) -> Result<Reply, Error> {
    call.undo(&mut *pool.acquire().await?, async |db| {
        lift_hold(db, call.forward_key().unwrap_or_default()).await?;
        Ok(Reply::empty(StatusCode::OK))
    })
    .await
}

pub async fn lift_hold(db: &mut PgConnection, key: &str) -> Result<(), Error> {
    Ok(sqlx::query("update payments set state = 'voided' where call_key = $1").bind(key).execute(db).await.map(drop)?)
}

async fn pay(db: &mut PgConnection, call: &Call, order_id: Text, state: &str) -> Result<Reply, Error> {
    let Charge { amount, card } = call.json()?;
    if amount <= 0 {
        return Reply::json(StatusCode::UNPROCESSABLE_ENTITY, json!({ "code": "BadAmount", "amount": amount }));
    }
    if card == Card::Declined {
        return Reply::json(StatusCode::PAYMENT_REQUIRED, json!({ "code": "CardDeclined" }));
    }
    let insert =
        "insert into payments (call_key, order_id, amount, card, state) values ($1, $2, $3, $4, $5) returning id";
    let insert = sqlx::query_scalar(insert).bind(call.key()).bind(&order_id).bind(amount).bind(card.name()).bind(state);
    let id: String = insert.fetch_one(&mut *db).await?;
    let charged = json!({ "order_id": order_id, "payment_id": id, "amount": amount });
    enqueue(db, &format!("payment.{state}"), &order_id.0, charged).await?;
    Reply::json(StatusCode::CREATED, json!({ "id": id }))
}

#[derive(Deserialize)]
struct Screening {
    card: Card,
}

async fn screen(State(pool): State<PgPool>, call: Call) -> Result<Reply, Error> {
    call.once(&mut *pool.acquire().await?, async |_| {
        if call.json::<Screening>()?.card.is_stolen() {
            return Reply::json(StatusCode::UNPROCESSABLE_ENTITY, json!({ "code": "StolenCard" }));
        }
        Reply::json(StatusCode::OK, json!({ "risk": "low" }))
    })
    .await
}

#[derive(Deserialize)]
struct Credit {
    amount: i64,
}

async fn credit(State(pool): State<PgPool>, Path(order_id): Path<Text>, call: Call) -> Result<Reply, Error> {
    const LIMIT: i64 = 50_000;
    call.once(&mut *pool.acquire().await?, async |db| {
        let Credit { amount } = call.json()?;
        if amount > LIMIT {
            return Reply::json(StatusCode::UNPROCESSABLE_ENTITY, json!({ "code": "OverLimit", "limit": LIMIT }));
        }
        enqueue(db, "payment.credited", &order_id.0, json!({ "order_id": order_id, "amount": amount })).await?;
        Reply::json(StatusCode::CREATED, json!({}))
    })
    .await
}

async fn refund(State(pool): State<PgPool>, call: Call) -> Result<Reply, Error> {
    call.undo(&mut *pool.acquire().await?, async |db| {
        let select = "select id, card from payments where call_key = $1 and state = 'charged'";
        let charged: Option<(String, String)> =
            sqlx::query_as(select).bind(call.forward_key()).fetch_optional(&mut *db).await?;
        // There is none if it was refunded by hand.
        if let Some((id, card)) = charged {
            if card.parse().is_ok_and(Card::fails_refunds) {
                let fault = json!({ "code": "IssuerUnreachable", "detail": "The card's issuer did not answer." });
                return Reply::json(StatusCode::BAD_GATEWAY, fault);
            }
            pay_back(db, &id).await?;
        }
        Reply::json(StatusCode::OK, json!({}))
    })
    .await
}

/// Refunds a payment unless that is done already, and returns its order's id if there is such a payment.
pub async fn pay_back(db: &mut PgConnection, payment_id: &str) -> Result<Option<String>, Error> {
    let select = sqlx::query_as("select order_id, state = 'refunded' from payments where id = $1 for update");
    let payment: Option<(String, bool)> = select.bind(payment_id).fetch_optional(&mut *db).await?;
    if let Some((order_id, false)) = &payment {
        let update =
            "update payments set state = 'refunded', refund_id = 're_' || left(md5(gen_random_uuid()::text), 14)
                      where id = $1";
        sqlx::query(update).bind(payment_id).execute(&mut *db).await?;
        enqueue(db, "payment.refunded", order_id, json!({ "order_id": order_id, "payment_id": payment_id })).await?;
    }
    Ok(payment.map(|(order_id, _)| order_id))
}
