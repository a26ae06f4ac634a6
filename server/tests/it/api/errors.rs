use reqwest::Method;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use crate::harness::{Answer, Api, Desk};

#[tokio::test]
async fn bad_start_names_the_place_and_starts_nothing() {
    let desk = Desk::open().await;
    let api = &desk.admin;
    for (body, phrases) in [
        ("", ["not a JSON object", "Send one"]),
        (r#"["order", "1"]"#, ["not a JSON object", "Send one"]),
        ("{\"flow\": \"order\",\n\"key\": \"1\",}", ["not valid JSON", "line 2 column 12"]),
        (r#"{"flow": "order", "key": "1"} {}"#, ["not valid JSON", "trailing characters"]),
        (r#"{"flow": "order"}"#, ["\"key\" is missing", "Add it"]),
        (r#"{"flow": "order", "key": "1", "paylod": {}}"#, ["\"paylod\"", "Did you mean \"payload\"?"]),
        (r#"{"flow": "order", "key": "1", "key": "2"}"#, ["`key`", "given twice"]),
        (r#"{"flow": 7, "key": "1"}"#, ["`flow`", "Write text"]),
        (r#"{"flow": "order", "key": 1.0}"#, ["`key`", "neither text nor an integer"]),
        (r#"{"flow": "order", "key": null}"#, ["`key`", "neither text nor an integer"]),
        (r#"{"flow": "order", "key": " "}"#, ["key is empty", "order number"]),
        (r#"{"flow": "order", "key": "1", "payload": "{}"}"#, ["payload is not a JSON object", "Send one"]),
    ] {
        api.post("workflows", body).await.is_problem(400, "invalid-request", &phrases);
    }
    let latin = api.request(Method::POST, "workflows").body(&b"{\"flow\": \"order\", \"key\": \"caf\xe9\"}"[..]);
    Answer::to(latin).await.is_problem(400, "invalid-request", &["not UTF-8", "byte 30"]);

    let good = json!({ "flow": "order", "key": "1" });
    for (query, phrase) in [("wait=10", "a unit"), ("wait=1h", "limit of 2m"), ("wiat=1s", "\"wait\"")] {
        api.post(&format!("workflows?{query}"), &good).await.is_problem(400, "invalid-request", &["query", phrase]);
    }
    let misspelt = api.post("workflows", json!({ "flow": "ordr", "key": "1" })).await;
    misspelt.is_problem(404, "not-found", &["Did you mean \"order\"?"]);
    desk.api("support").await.post("workflows", &good).await.is_problem(403, "forbidden", &["service"]);

    assert!(api.keys("").await.is_empty());
    assert!(desk.services.calls().is_empty());
}

#[tokio::test]
async fn limits_are_named_and_what_is_at_them_is_taken() {
    let desk = Desk::open().await;
    let start = |key: &str, payload: &str| format!(r#"{{"flow":"order","key":"{key}","payload":{payload}}}"#);
    let of_bytes = |bytes: usize| format!(r#"{{"a":"{}"}}"#, "x".repeat(bytes - 8));
    let of_depth = |depth: usize| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    for (body, limit) in [
        (start("1", &of_bytes((1 << 20) + 1)), "1 MiB"),
        (start("1", &of_bytes(8 << 20)), "1 MiB"),
        (start("1", &of_depth(65)), "64 levels"),
        (start("1", &of_depth(100_000)), "64 levels"),
        (start(&"k".repeat(513), "{}"), "512 bytes"),
    ] {
        desk.admin.post("workflows", body).await.is_problem(413, "too-large", &[limit]);
    }
    assert!(desk.admin.keys("").await.is_empty());
    for body in [start(&"k".repeat(512), &of_bytes(1 << 20)), start("deep", &of_depth(64))] {
        assert_eq!(desk.admin.post("workflows?wait=100s", body).await.expect(201)["status"], "completed");
    }
}

#[tokio::test]
async fn refusal_does_not_wait_for_a_body_that_cannot_be_taken() {
    let desk = Desk::open().await;
    for (token, length, status) in [("unknown", 100, "401"), (desk.admin.token.as_str(), 1 << 30, "413")] {
        let mut connection = TcpStream::connect(desk.node.url.trim_start_matches("http://")).await.unwrap();
        let headers = format!("Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}");
        connection.write_all(format!("POST /api/v1/workflows HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes()).await.unwrap();
        let line = BufReader::new(connection).lines().next_line().await.unwrap().unwrap();
        assert_eq!(line.split(' ').nth(1), Some(status));
    }
}

#[tokio::test]
async fn bad_path_or_query_names_the_value_and_the_remedy() {
    let desk = Desk::open().await;
    for (path, phrases) in [
        ("workflows/1042", ["\"1042\"", "?q=KEY"]),
        ("workflows/%FF", ["path", "UTF-8"]),
        ("workflows?status=blokced", ["`status`", "Did you mean \"blocked\"?"]),
        ("workflows?staus=stuck", ["\"staus\"", "Did you mean \"status\"?"]),
        ("workflows?status=stuck&status=blocked", ["`status`", "given twice"]),
        ("workflows?since=2026-03-01", ["`since`", "an offset"]),
        ("workflows?until=2026-03-01+09:00", ["`until`", "an offset"]),
        ("workflows?limit=-1", ["`limit`", "1 to 200"]),
        ("workflows?after=2", ["`after`", "`next`"]),
        ("cases?after=2", ["`after`", "`next`"]),
        ("audit?workflow=1042", ["`workflow`", "id"]),
    ] {
        desk.admin.get(path).await.is_problem(400, "invalid-request", &phrases);
    }
    assert!(desk.admin.keys("q=%00&flow=%00&source=%FF").await.is_empty());
}

#[tokio::test]
async fn unknown_routes_and_methods_get_problem_documents() {
    let desk = Desk::open().await;
    for path in ["/api", "/api/", "/api/v1", "/api/v2/workflows", "/api/v1/workflows/", "/api/v1/flows/order/1"] {
        desk.admin.get(path).await.is_problem(404, "not-found", &[path, "openapi.json"]);
    }
    let id = uuid::Uuid::nil().to_string();
    desk.admin.get(&format!("workflows/{id}")).await.is_problem(404, "not-found", &[&id]);
    for (path, allowed) in [("flows/order", "PUT,GET,HEAD"), ("openapi.json", "GET,HEAD")] {
        let answer = desk.admin.post(path, "").await;
        answer.is_problem(405, "method-not-allowed", &["POST"]);
        assert_eq!(answer.header("allow"), allowed);
    }
}

#[tokio::test]
async fn token_counts_only_as_a_bearer() {
    let desk = Desk::open().await;
    let (anyone, token) = (Api::new(&desk.node.url, ""), &desk.admin.token);
    let with = |name, value: String| Answer::to(anyone.request(Method::GET, "workflows").header(name, value));
    for (name, value) in [
        ("authorization", format!("Bearer {token}x")),
        ("authorization", format!("Basic {token}")),
        ("authorization", token.clone()),
        ("cookie", format!("token={token}")),
    ] {
        let answer = with(name, value).await;
        answer.is_problem(401, "unauthenticated", &["sagadesk token create"]);
        assert!(!answer.text.contains(token));
    }
    with("authorization", format!("bearer {token}")).await.expect(200);
}
