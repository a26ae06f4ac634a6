use axum::{
    Router,
    extract::{Path, State},
    routing::post,
};
use participant::{Call, Error, Reply, StatusCode};
use serde::Deserialize;
use serde_json::json;
use sqlx::{PgExecutor, PgPool};

use super::Blueprint;
use crate::{card::Card, text::Text};

pub(super) const BLUEPRINT: Blueprint = Blueprint {
    name: "payments",
    schema: include_str!("payments.sql"),
    routes: || {
        Router::new()
            .route("/orders/{id}/charge", post(charge))
            .route("/orders/{id}/screen", post(screen))
            .route("/orders/{id}/refund", post(refund))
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
    call.once(&mut *pool.acquire().await?, async |db| {
        let Charge { amount, card } = call.json()?;
        if amount <= 0 {
            return Reply::json(StatusCode::UNPROCESSABLE_ENTITY, json!({ "code": "BadAmount", "amount": amount }));
        }
        if card == Card::Declined {
            return Reply::json(StatusCode::PAYMENT_REQUIRED, json!({ "code": "CardDeclined" }));
        }
        let insert = "insert into payments (call_key, order_id, amount, card) values ($1, $2, $3, $4) returning id";
        let insert = sqlx::query_scalar(insert).bind(call.key()).bind(order_id).bind(amount).bind(card.name());
        let id: String = insert.fetch_one(db).await?;
        Reply::json(StatusCode::CREATED, json!({ "id": id }))
    })
    .await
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
pub async fn pay_back(db: impl PgExecutor<'_>, payment_id: &str) -> sqlx::Result<Option<String>> {
    let update = "update payments
                  set state = 'refunded', refund_id = coalesce(refund_id, 're_' || left(md5(gen_random_uuid()::text), 14))
                  where id = $1 returning order_id";
    sqlx::query_scalar(update).bind(payment_id).fetch_optional(db).await
}
