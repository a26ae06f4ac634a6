use std::time::SystemTime;

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;

use crate::open_shop::OpenShop;

#[derive(Clone, Copy)]
struct Event<'a> {
    sink: &'a str,
    topic: &'a str,
    order: &'a str,
    secret: Option<&'a str>,
    age_secs: u64,
}

const SHIPPED: Event = Event { sink: "hook", topic: "shipment.booked", order: "T-1", secret: None, age_secs: 0 };

/// Sends an event as the relay would, to the address and with the secret in the shop's configuration.
async fn send(shop: &OpenShop, Event { sink, topic, order, secret, age_secs }: Event<'_>) -> u16 {
    let line = shop.config.lines().find(|line| line.trim().starts_with(&format!("{sink}: {{ webhook"))).unwrap();
    let quoted: Vec<&str> = line.split('"').collect();
    let (id, sent) = (format!("{topic}:{order}"), SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() - age_secs);
    let body = json!({ "order_id": order, "shipment_id": "<TRK>" }).to_string();
    let mac = Hmac::<Sha256>::new_from_slice(secret.unwrap_or(quoted[3]).as_bytes()).unwrap();
    let signature = BASE64_STANDARD.encode(mac.chain_update(format!("{id}.{sent}.{body}")).finalize().into_bytes());
    let request = (shop.client.post(quoted[1]).header("ce-type", topic).header("ce-subject", order))
        .header("webhook-id", id)
        .header("webhook-timestamp", sent)
        .header("webhook-signature", format!("v1,{signature}"));
    request.body(body).send().await.unwrap().status().as_u16()
}

async fn shipped_order() -> OpenShop {
    let shop = OpenShop::new().await;
    shop.call("shipping/ship", "k", json!({ "line": "1", "postcode": "04524" })).await;
    shop
}

async fn confirmations(shop: &OpenShop) -> usize {
    shop.read("/shop/orders/T-1").await.matches("T-1 is on its way. Track it as &lt;TRK&gt;").count()
}

#[tokio::test]
async fn order_is_confirmed_once_however_often_its_event_arrives() {
    let shop = shipped_order().await;
    assert_eq!(send(&shop, Event { topic: "order.created", ..SHIPPED }).await, 204);
    assert_eq!(confirmations(&shop).await, 0);
    assert_eq!(tokio::join!(send(&shop, SHIPPED), send(&shop, SHIPPED)), (204, 204));
    assert_eq!(send(&shop, SHIPPED).await, 204);
    assert_eq!(confirmations(&shop).await, 1);
    shop.close().await;
}

#[tokio::test]
async fn event_with_a_wrong_or_old_signature_is_not_acted_on() {
    let shop = shipped_order().await;
    assert_eq!(send(&shop, Event { secret: Some("another"), ..SHIPPED }).await, 401);
    assert_eq!(send(&shop, Event { age_secs: 600, ..SHIPPED }).await, 401);
    assert_eq!(confirmations(&shop).await, 0);
    shop.close().await;
}

#[tokio::test]
async fn switch_breaks_the_hook_for_all_orders_or_one_and_never_the_desk() {
    let shop = OpenShop::new().await;
    let alert = Event { sink: "desk", topic: "alert.started", ..SHIPPED };
    for (fields, statuses) in [
        ("health=down", [503, 503, 204]),
        ("health=refusing", [413, 413, 204]),
        ("health=up", [204, 204, 204]),
        ("health=refusing&order=T-1", [413, 204, 204]),
        ("health=up", [204, 204, 204]),
    ] {
        shop.submit("/shop/sink", fields).await;
        let other = Event { order: "T-2", ..SHIPPED };
        let answers = [send(&shop, SHIPPED).await, send(&shop, other).await, send(&shop, alert).await];
        assert_eq!(answers, statuses, "{fields}");
    }
    assert_eq!(shop.read("/shop").await.matches("<td>alert.started</td>").count(), 1);
    shop.close().await;
}

#[tokio::test]
async fn order_can_be_placed_with_its_events_refused() {
    let shop = OpenShop::new().await;
    let fields = "sku=MUG&quantity=1&email=a@example.com&postcode=04524&card=valid&refuse_events=on";
    let placed = shop.submit("/shop/orders", fields).await;
    let order = placed.headers()["location"].to_str().unwrap().strip_prefix("/shop/orders/").unwrap();
    assert_eq!(send(&shop, Event { order, topic: "order.created", ..SHIPPED }).await, 413);
    assert_eq!(send(&shop, SHIPPED).await, 204);
    shop.close().await;
}
