use chrono::{DateTime, FixedOffset};
use reqwest::Method;
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use crate::harness::{Answer, Desk, STEPS};

#[tokio::test]
async fn flow_and_key_have_one_workflow() {
    let desk = Desk::open().await;
    let api = desk.api("service").await;
    let first = api.post("workflows?wait=100s", r#"{"flow":"order","key":1042,"payload":{"a":1,"b":2}}"#).await;
    let workflow = first.expect(201);
    assert_eq!((&workflow["key"], &workflow["status"]), (&json!("1042"), &json!("completed")));
    assert_eq!(api.get(first.header("location")).await.expect(200)["timeline"], workflow["timeline"]);

    let again = api.post("workflows", r#"{"key":"1042","flow":"order","payload":{ "b":2, "a":1 }}"#).await;
    assert_eq!(again.expect(200)["id"], workflow["id"]);
    assert_eq!(again.header("location"), first.header("location"));
    let other = api.post("workflows", r#"{"flow":"order","key":"1042","payload":{"a":2}}"#).await;
    other.is_problem(409, "payload-differs", &["would repeat its effects"]);
    assert_eq!(desk.services.calls(), STEPS);
}

#[tokio::test]
async fn body_is_read_with_a_byte_order_mark_any_content_type_and_no_payload() {
    let desk = Desk::open().await;
    let request = desk.admin.request(Method::POST, "workflows?wait=100s");
    let request = request.header("content-type", "application/x-www-form-urlencoded");
    let body = "\u{feff}\r\n{\"flow\": \"order\", \"key\": 123456789012345678901234567890}\r\n";
    let workflow = Answer::to(request.body(body)).await.expect(201);
    assert_eq!(workflow["key"], "123456789012345678901234567890");
    assert_eq!(desk.services.received()[0].body, "{}");
}

#[tokio::test]
async fn wait_that_runs_out_answers_with_the_running_workflow() {
    let desk = Desk::open().await;
    let start = json!({ "flow": "order", "key": "1", "payload": { "hold_before": "order" } });
    assert_eq!(desk.admin.post("workflows?wait=50ms", &start).await.expect(201)["status"], "running");
    desk.services.release();
    assert_eq!(desk.admin.post("workflows?wait=100s", &start).await.expect(200)["status"], "completed");
}

#[tokio::test]
async fn callers_trace_reaches_every_service() {
    let desk = Desk::open().await;
    let trace = "00-4bf92f3577b34da6a3ce929d0e0e4736-";
    let request = desk.admin.request(Method::POST, "workflows?wait=100s");
    let request = request.header("traceparent", format!("{trace}00f067aa0ba902b7-01"));
    Answer::to(request.json(&json!({ "flow": "order", "key": "1" }))).await.expect(201);
    let received = desk.services.received();
    let traces: Vec<_> = received.iter().map(|call| &call.headers["traceparent"].to_str().unwrap()[..36]).collect();
    assert_eq!(traces, [trace; 4]);
}

#[tokio::test]
async fn list_is_filtered_and_paged() {
    let desk = Desk::open().await;
    let api = &desk.admin;
    api.order("a", json!({ "email": "mina@example.com" })).await;
    api.order("b", json!({ "refuse": "payment" })).await;
    api.order("c", json!({ "refuse": "ship" })).await;

    assert_eq!(api.keys("q=&status=&flow=&source=&since=&limit=").await, ["c", "b", "a"]);
    assert_eq!(api.keys("limit=1").await, ["c", "b", "a"]);
    assert_eq!(api.get("workflows?limit=2").await.expect(200)["items"].as_array().unwrap().len(), 2);
    assert_eq!(api.keys("status=compensated&flow=order&source=sagadesk").await, ["b"]);
    assert_eq!(api.keys("q=mina@example.com").await, ["a"]);
    assert!(api.keys("flow=other").await.is_empty());
}

#[tokio::test]
async fn time_filter_means_one_instant_however_its_offset_arrives() {
    let desk = Desk::open().await;
    desk.admin.order("earlier", json!({})).await;
    let later = desk.admin.order("later", json!({})).await;
    let utc = later["started_at"].as_str().unwrap();
    let in_seoul = DateTime::parse_from_rfc3339(utc).unwrap().with_timezone(&FixedOffset::east_opt(9 * 3600).unwrap());
    let unencoded = in_seoul.to_rfc3339();
    for time in [utc, &unencoded, &unencoded.replace('+', "%2B")] {
        assert_eq!(desk.admin.keys(&format!("since={time}")).await, ["later"]);
        assert_eq!(desk.admin.keys(&format!("until={time}")).await, ["earlier"]);
    }
}

#[tokio::test]
async fn awkward_keys_are_found_opened_and_acted_on() {
    let desk = Desk::open().await;
    let keys = ["2026/12#7", "50%+1", "주문 \"7\""];
    for key in keys {
        desk.admin.order(key, json!({ "refuse": "ship" })).await;
    }
    for key in keys {
        let query: String = byte_serialize(key.as_bytes()).collect();
        let found = desk.admin.get(&format!("workflows?q={query}")).await.expect(200);
        let [found] = found["items"].as_array().unwrap().as_slice() else { panic!("{key} found {found}") };
        let workflow = desk.admin.workflow(found).await;
        desk.admin.act(&workflow, "compensate", Value::Null).await.expect(200);
        assert_eq!(desk.admin.once_it_is("compensated", &workflow).await["key"], key);
    }
}

#[tokio::test]
async fn routes_answer_with_and_without_the_public_path() {
    let desk = Desk::with("public_url: https://ops.example.com/ops/sagas/").await;
    for (key, path) in [("1", "/ops/sagas/api/v1/workflows?wait=100s"), ("2", "/api/v1/workflows?wait=100s")] {
        let started = desk.admin.post(path, json!({ "flow": "order", "key": key })).await;
        let workflow = started.expect(201);
        assert_eq!(workflow["status"], "completed");
        let location = started.header("location");
        assert_eq!(location, format!("/ops/sagas/api/v1/workflows/{}", workflow["id"].as_str().unwrap()));
        assert_eq!(desk.admin.get(location).await.expect(200)["key"], key);
    }
    assert_eq!(desk.admin.get("/ops/sagas/healthz").await.text, "ok\n");
    assert_ne!(desk.admin.get("/ops/sagashealthz").await.text, "ok\n");
    assert_eq!(desk.admin.get("openapi.json").await.expect(200)["servers"][0]["url"], "/ops/sagas");
    assert!(desk.node.stdout().contains(" https://ops.example.com/ops/sagas/setup?secret="));
}
