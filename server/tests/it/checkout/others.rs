//! A carrier that is polled, a mailer, and a stock service behind NATS.

use async_nats::jetstream::{self, consumer::pull, stream};
use axum::{
    Json, Router,
    extract::{Path, State},
    http::HeaderMap,
    routing::{get, post},
};
use futures::StreamExt;
use serde_json::{Value, json};
use sink_rig::{Process, Site, eventually, free_port};

use super::world::{Answer, World, answer};

pub fn routes() -> Router<World> {
    Router::new()
        .route("/carrier/token", post(async || Json(json!({ "access_token": "carrier-token", "expires_in": 3600 }))))
        .route("/carrier/bookings", post(book))
        .route("/carrier/bookings/{order}", get(look_up))
        .route("/mailer/messages", post(mail))
}

async fn book(State(world): State<World>, headers: HeaderMap, Json(body): Json<Value>) -> Answer {
    assert_eq!(headers["authorization"], "Bearer carrier-token");
    let book = |world: &World, order: &str| {
        if !order.contains("unshippable") {
            world.apply(order, "shipped");
        }
        (200, json!({ "id": order, "state": "PENDING" }))
    };
    world.once((body["reference"].as_str().unwrap(), "ship", headers["x-request-id"].to_str().unwrap()), book).await
}

async fn look_up(State(world): State<World>, Path(order): Path<String>) -> Answer {
    world.hold(&order, "poll").await;
    if world.is_first(&order, "poll") {
        return answer(if order.ends_with("passing_fault") {
            (400, json!({}))
        } else {
            (200, json!({ "state": "PENDING" }))
        });
    }
    answer((200, json!({ "state": if order.contains("unshippable") { "FAILED" } else { "BOOKED" } })))
}

async fn mail(State(world): State<World>, headers: HeaderMap, Json(body): Json<Value>) -> Answer {
    let send = |world: &World, order: &str| {
        if order.ends_with("bounced") {
            return (422, json!({ "code": "NoSuchMailbox" }));
        }
        world.apply(order, "mailed");
        (202, json!({}))
    };
    world.once((body["order"].as_str().unwrap(), "mail", headers["idempotency-key"].to_str().unwrap()), send).await
}

pub struct Broker {
    pub url: String,
    _process: Process,
    _site: Site,
}

/// Starts NATS, and the stock service that reads from it.
pub async fn start_stock(world: World) -> Broker {
    let (site, port) = (Site::create(), free_port().to_string());
    let process = site.run("nats-server", &["-js", "-sd", "store", "-a", "127.0.0.1", "-p", &port], &[]);
    let url = format!("nats://127.0.0.1:{port}");
    let context = jetstream::new(eventually(async || async_nats::connect(&url).await).await);
    let settings = stream::Config { name: "stock".into(), subjects: vec!["stock.>".into()], ..Default::default() };
    let stream = eventually(async || context.get_or_create_stream(settings.clone()).await).await;
    let mut messages = stream.create_consumer(pull::Config::default()).await.unwrap().messages().await.unwrap();
    tokio::spawn(async move {
        while let Some(Ok(message)) = messages.next().await {
            message.ack().await.unwrap();
            tokio::spawn(serve_stock(world.clone(), context.clone(), message));
        }
    });
    Broker { url, _process: process, _site: site }
}

async fn serve_stock(world: World, context: jetstream::Context, message: jetstream::Message) {
    let body: Value = serde_json::from_slice(&message.payload).unwrap();
    let order = body["order_id"].as_str().unwrap();
    match message.subject.as_str() {
        "stock.release" => world.apply(order, "released"),
        "stock.reserve" => {
            let is_reserved = !order.ends_with("sold_out");
            if is_reserved {
                world.apply(order, "reserved");
            }
            world.hold(order, "after_reserve").await;
            let reply = json!({ "order_id": order, "reserved": is_reserved }).to_string();
            context.publish("stock.replies", reply.into()).await.unwrap().await.unwrap();
        }
        _ => {}
    }
}
