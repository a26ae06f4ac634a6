use reqwest::Method;
use serde_json::json;

use crate::harness::{Api, Node, Site, until};

#[tokio::test]
async fn demo_trades_in_a_cluster_of_its_own_and_starts_again() {
    let site = Site::new();
    for _ in 0..2 {
        let mut node = Node::start(site.command(&["demo"])).await;
        let token = site.run(&["token", "create", "t", "--role", "support", "--data-dir", "sagadesk-data/demo"]).await;
        let api = Api::new(&node.url, token.succeeded().trim());
        let completed = api.keys("status=completed&flow=order").await.len();
        until("a new order to complete", async || api.keys("status=completed&flow=order").await.len() > completed)
            .await;
        for status in ["blocked", "compensated"] {
            until(status, async || !api.keys(&format!("status={status}")).await.is_empty()).await;
        }
        let confirmed = async || {
            let newest = api.keys("status=completed&flow=order").await.into_iter().max().unwrap();
            api.get(&format!("/shop/orders/{newest}")).await.text.matches("is on its way").count() == 1
        };
        until("the newest order's one confirmation", confirmed).await;
        for path in ["/shop", "/shop/"] {
            assert!(api.get(path).await.text.contains("LAMP"));
        }
        node.stop().await;
        assert_eq!(site.clusters(), []);
    }
    assert!(!site.path("sagadesk-data/postgres").exists());
}

#[tokio::test]
async fn demo_parks_one_message_whose_retry_confirms_its_order() {
    let site = Site::new();
    let mut node = Node::start(site.command(&["demo"])).await;
    let token = site.run(&["token", "create", "t", "--role", "operator", "--data-dir", "sagadesk-data/demo"]).await;
    let api = Api::new(&node.url, token.succeeded().trim());
    let parked = async || api.get("/api/v1/outbox/shipping?state=parked").await.expect(200)["items"].clone();
    until("a parked message", async || parked().await[0].is_object()).await;
    let message = parked().await[0].clone();
    let (id, order) = (message["id"].as_str().unwrap(), message["key"].as_str().unwrap());
    let confirmations = async || api.get(&format!("/shop/orders/{order}")).await.text.matches("is on its way").count();
    assert_eq!(confirmations().await, 0);

    let mend = api.request(Method::POST, "/shop/sink").header("content-type", "application/x-www-form-urlencoded");
    mend.body("health=up").send().await.unwrap();
    let retry = json!({ "action": "retry", "reason": "the sink is mended" });
    api.post(&format!("/api/v1/outbox/shipping/{id}/actions"), retry).await.expect(200);
    until("the confirmation", async || confirmations().await == 1).await;
    node.stop().await;
}

#[tokio::test]
async fn demo_refuses_a_real_database_and_an_address_that_others_can_reach() {
    let site = Site::with_database().await;
    site.run(&["demo", "--listen", "127.0.0.1:0"]).await.failed_saying(&["unset SAGADESK_DATABASE_URL"]);
    let site = Site::new();
    site.run(&["demo", "--listen", "0.0.0.0:0"]).await.failed_saying(&["only on loopback"]);
    assert!(!site.path("sagadesk-data").exists());
}
