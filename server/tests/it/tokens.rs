//! How far a token reaches, and for how long.

use reqwest::Method;
use serde_json::json;

use crate::harness::{Answer, Api, Desk, FLOW};

#[tokio::test]
async fn a_services_token_can_be_narrowed_to_flows_reads_no_notes_and_expires() {
    let desk = Desk::open().await;
    desk.admin.put("flows/refund", FLOW.replace("name: order\n", "name: refund\n")).await.expect(200);
    let order = desk.admin.order("1", json!({})).await;
    let path = format!("workflows/{}", order["id"].as_str().unwrap());
    desk.admin.post(&format!("{path}/notes"), json!({ "text": "A difficult customer" })).await.expect(201);
    let create = ["token", "create", "returns", "--role", "service", "--flow", "refund", "--expires", "90d"];
    let narrow = Api::new(&desk.node.url, desk.site.run(&create).await.succeeded().trim());

    assert!(!desk.api("service").await.get(&path).await.expect(200).to_string().contains("difficult"));
    narrow.post("workflows", json!({ "flow": "refund", "key": "R1" })).await.expect(201);
    assert_eq!(narrow.keys("").await, ["R1"]);
    let other = json!({ "flow": "order", "key": "1" });
    for refused in [
        narrow.get(&path).await,
        narrow.post("workflows", &other).await,
        narrow.post("cancellations", json!({ "flow": "order", "key": "1", "reason": "Asked" })).await,
        narrow.post(&format!("{path}/signals/paid"), json!({})).await,
        narrow.post(&format!("{path}/reveals"), json!({ "field": "email" })).await,
        narrow.post("flows/order/dry-runs", json!({ "payload": {} })).await,
    ] {
        refused.is_problem(403, "forbidden", &["only the workflows of: refund"]);
    }
    let staff = ["token", "create", "t", "--role", "support", "--flow", "refund"];
    desk.site.run(&staff).await.failed_saying(&["role service"]);

    desk.site.execute("update tokens set expires_at = expires_at - interval '90 days'").await;
    crate::harness::until("it to expire", async || narrow.get("workflows").await.status == 401).await;
}

#[tokio::test]
async fn sending_the_form_again_makes_no_second_token() {
    let desk = Desk::open().await;
    let session = desk.session("admin").await;
    let send = async |shown_at: &str| {
        let request = desk.admin.request(Method::POST, "/settings").header("sec-fetch-site", "same-origin");
        Answer::to(
            request.header("cookie", &session).body(format!("form=token&name=shop&role=service&shown_at={shown_at}")),
        )
        .await
    };

    assert!(send("1").await.text.contains("Copy the token now"));
    assert!(send("1").await.text.contains("no second one was made"));
    assert_eq!(send("2").await.status, 200);

    let tokens = desk.admin.get("tokens").await.expect(200);
    assert_eq!(tokens["items"].as_array().unwrap().iter().filter(|token| token["made_by"] == "admin").count(), 2);
}
