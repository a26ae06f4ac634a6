//! Stand-ins for Stripe, Toss Payments and Adyen, which keep to what those publish about their replies and webhooks.

use std::collections::HashMap;

use axum::{
    Form, Json, Router,
    extract::{Path, State},
    http::HeaderMap,
    routing::{get, post},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::world::{Answer, World, answer};

pub const SECRETS: [(&str, &str); 5] = [
    ("STRIPE_KEY", "sk_test_stripe"),
    ("STRIPE_WEBHOOK_SECRET", "whsec_stripe"),
    ("TOSS_KEY", "test_sk_toss"),
    ("ADYEN_KEY", "adyen_api_key"),
    ("ADYEN_HMAC_KEY", "00ff10"),
];

pub fn routes() -> Router<World> {
    Router::new()
        .route("/stripe/payment_intents", post(stripe_pay))
        .route("/stripe/refunds", post(stripe_refund))
        .route("/toss/payments/confirm", post(toss_confirm))
        .route("/toss/payments/{order}", get(toss_look_up))
        .route("/toss/payments/{order}/cancel", post(toss_cancel))
        .route("/adyen/payments", post(adyen_pay))
        .route("/adyen/payments/{reference}/reversals", post(adyen_reverse))
}

fn key(headers: &HeaderMap) -> &str {
    headers["idempotency-key"].to_str().unwrap()
}

fn mac(key: &[u8], text: &str) -> Vec<u8> {
    Hmac::<Sha256>::new_from_slice(key).unwrap().chain_update(text).finalize().into_bytes().to_vec()
}

fn intent(order: &str, status: &str) -> Value {
    json!({ "id": format!("pi_{order}"), "object": "payment_intent", "status": status, "metadata": { "order": order } })
}

async fn stripe_event(world: &World, order: &str) {
    let event =
        json!({ "id": "evt_1", "type": "payment_intent.succeeded", "data": { "object": intent(order, "succeeded") } });
    let time = chrono::Utc::now().timestamp();
    let signature = hex::encode(mac(b"whsec_stripe", &format!("{time}.{event}")));
    world.notify("stripe", ("stripe-signature", format!("t={time},v1=00,v1={signature}")), event.to_string()).await;
}

async fn stripe_pay(
    State(world): State<World>,
    headers: HeaderMap,
    Form(form): Form<HashMap<String, String>>,
) -> Answer {
    let order = &form["metadata[order]"];
    assert_eq!((&*form["amount"], &form["description"]), ("24000", &format!("Order {order}")));
    assert_eq!(headers["authorization"], "Bearer sk_test_stripe");
    if order.ends_with("passing_fault") && world.is_first(order, "pay") {
        return answer((429, json!({ "error": { "code": "rate_limit" } })));
    }
    let pay = |world: &World, order: &str| match order.split_once('-').unwrap().1 {
        "declined" => (402, json!({ "error": { "type": "card_error", "code": "card_declined" } })),
        "our_fault" => (400, json!({ "error": { "type": "invalid_request_error", "code": "parameter_unknown" } })),
        "later" => {
            world.later(order, async |world, order| {
                world.apply(&order, "paid");
                stripe_event(&world, &order).await;
            });
            (200, intent(order, "requires_action"))
        }
        twist => {
            world.apply(order, "paid");
            if !twist.contains("silent") {
                world.later(order, async |world, order| stripe_event(&world, &order).await);
            }
            if twist == "replayed_500" {
                (500, json!({ "error": { "type": "api_error" } }))
            } else {
                (200, intent(order, "succeeded"))
            }
        }
    };
    world.once((order, "pay", key(&headers)), pay).await
}

async fn stripe_refund(
    State(world): State<World>,
    headers: HeaderMap,
    Form(form): Form<HashMap<String, String>>,
) -> Answer {
    let refund = |world: &World, order: &str| {
        world.apply(order, "refunded");
        (200, json!({ "id": "re_1", "object": "refund", "status": "succeeded" }))
    };
    world.once((form["payment_intent"].strip_prefix("pi_").unwrap(), "refund", key(&headers)), refund).await
}

fn toss_payment(world: &World, order: &str) -> Option<Value> {
    let status = match *world.effects(order).iter().rfind(|it| ["issued", "paid", "refunded"].contains(it))? {
        "issued" => "WAITING_FOR_DEPOSIT",
        "paid" => "DONE",
        _ => "CANCELED",
    };
    Some(json!({ "orderId": order, "status": status, "secret": format!("secret of {order}") }))
}

async fn toss_confirm(State(world): State<World>, headers: HeaderMap, Json(body): Json<Value>) -> Answer {
    assert_eq!(headers["authorization"], format!("Basic {}", BASE64_STANDARD.encode("test_sk_toss:")));
    let confirm = |world: &World, order: &str| match order.split_once('-').unwrap().1 {
        "declined" => (403, json!({ "code": "REJECT_CARD_PAYMENT" })),
        "our_fault" => (400, json!({ "code": "INVALID_API_KEY" })),
        "passing_fault" if world.is_first(order, "pay") => (400, json!({ "code": "PROVIDER_ERROR" })),
        _ if toss_payment(world, order).is_some() => (400, json!({ "code": "ALREADY_PROCESSED_PAYMENT" })),
        _ => {
            world.apply(order, "issued");
            world.later(order, async |world, order| {
                for effect in [None, Some("paid")] {
                    effect.into_iter().for_each(|effect| world.apply(&order, effect));
                    let body = toss_payment(&world, &order).unwrap().to_string();
                    world.notify("deposits", ("content-type", "application/json".into()), body).await;
                }
            });
            (200, toss_payment(world, order).unwrap())
        }
    };
    world.once((body["orderId"].as_str().unwrap(), "pay", key(&headers)), confirm).await
}

async fn toss_look_up(State(world): State<World>, Path(order): Path<String>) -> Answer {
    answer(toss_payment(&world, &order).map_or((404, json!({ "code": "NOT_FOUND_PAYMENT" })), |payment| (200, payment)))
}

async fn toss_cancel(State(world): State<World>, Path(order): Path<String>, headers: HeaderMap) -> Answer {
    let cancel = |world: &World, order: &str| {
        if world.effects(order).contains(&"refunded") {
            return (400, json!({ "code": "ALREADY_CANCELED_PAYMENT" }));
        }
        world.apply(order, "refunded");
        (200, toss_payment(world, order).unwrap())
    };
    world.once((&order, "refund", key(&headers)), cancel).await
}

async fn adyen_event(world: &World, order: &str, event: &str, success: bool) {
    let signed = format!("psp_{order}::Shop:{order}:24000:KRW:{event}:{success}");
    let item = json!({
        "pspReference": format!("psp_{order}"), "merchantAccountCode": "Shop", "merchantReference": order,
        "amount": { "value": 24000, "currency": "KRW" }, "eventCode": event, "success": success.to_string(),
        // Nobody signs this, so it must not make a refusal read as a payment.
        "resultCode": "Authorised",
        "additionalData": { "hmacSignature": BASE64_STANDARD.encode(mac(&[0x00, 0xff, 0x10], &signed)) },
    });
    let body = json!({ "live": "false", "notificationItems": [{ "NotificationRequestItem": item }] });
    world.notify("adyen", ("content-type", "application/json".into()), body.to_string()).await;
}

async fn adyen_pay(State(world): State<World>, headers: HeaderMap, Json(body): Json<Value>) -> Answer {
    let order = body["reference"].as_str().unwrap();
    assert_eq!(headers["x-api-key"], "adyen_api_key");
    if order.ends_with("passing_fault") && world.is_first(order, "pay") {
        return answer((422, json!({ "status": 422, "errorCode": "704" })));
    }
    let pay = |world: &World, order: &str| {
        let (result, succeeds) = match order.split_once('-').unwrap().1 {
            "our_fault" => return (422, json!({ "status": 422, "errorCode": "14_030" })),
            "declined" => ("Refused", false),
            "later" => ("Pending", true),
            "declined_later" => ("Received", false),
            _ => ("Authorised", true),
        };
        if result == "Authorised" {
            world.apply(order, "paid");
        }
        world.later(order, async move |world, order| {
            if result == "Pending" {
                world.apply(&order, "paid");
            }
            adyen_event(&world, &order, "AUTHORISATION", succeeds).await;
        });
        (200, json!({ "resultCode": result, "pspReference": format!("psp_{order}") }))
    };
    world.once((order, "pay", key(&headers)), pay).await
}

async fn adyen_reverse(State(world): State<World>, Path(reference): Path<String>, headers: HeaderMap) -> Answer {
    let reverse = |world: &World, order: &str| {
        world.later(order, async |world, order| {
            world.apply(&order, "refunded");
            adyen_event(&world, &order, "CANCEL_OR_REFUND", true).await;
        });
        (201, json!({ "status": "received", "pspReference": "another" }))
    };
    world.once((reference.strip_prefix("psp_").unwrap(), "refund", key(&headers)), reverse).await
}
