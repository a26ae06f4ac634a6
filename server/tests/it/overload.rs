//! More than a node can take is refused, and its memory stays bounded.

use std::time::Duration;

use axum::{Router, body::Body};
use futures::future::join_all;
use reqwest::Method;
use serde_json::json;
use sqlx::{Connection, PgConnection};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use crate::harness::{Answer, Api, Desk, Site, until};

/// Sends the head of a start, and these bytes of its body.
async fn begin_start(desk: &Desk, query: &str, framing: &str, body: &str) -> TcpStream {
    let mut stream = TcpStream::connect(desk.node.url.trim_start_matches("http://")).await.unwrap();
    let head = format!("POST /api/v1/workflows{query} HTTP/1.1\r\nhost: x\r\nconnection: close\r\n{framing}\r\n");
    stream
        .write_all(format!("{head}authorization: Bearer {}\r\n\r\n{body}", desk.admin.token).as_bytes())
        .await
        .unwrap();
    stream
}

async fn answer_on(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    tokio::time::timeout(Duration::from_secs(120), stream.read_to_string(&mut answer)).await.unwrap().unwrap();
    answer
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_of_large_starts_is_turned_away_and_what_was_refused_changed_nothing() {
    let desk = Desk::open().await;
    let (session, filling) = (desk.session("support").await, "x".repeat(1_000_000));
    // No start can be stored, so those that were let in keep their bodies.
    let mut database = PgConnection::connect(desk.site.database_url()).await.unwrap();
    let mut lock = database.begin().await.unwrap();
    sqlx::query("lock table workflows in exclusive mode").execute(&mut *lock).await.unwrap();
    let start = async |key: usize| {
        let answer = desk
            .admin
            .post("workflows", format!(r#"{{"flow":"order","key":{key},"payload":{{"a":"{filling}"}}}}"#))
            .await;
        if answer.status != 201 {
            answer.is_problem(503, "overloaded", &["again shortly"]);
            assert_eq!(answer.header("retry-after"), "1");
        }
        answer.status
    };
    let meanwhile = async {
        let refusals = async || {
            let metrics = desk.admin.get("/metrics").await.text;
            let count = metrics.lines().find_map(|line| {
                line.strip_prefix(r#"sagadesk_requests_total{route="/api/v1/workflows",status="503"} "#)
            });
            count.map_or(0, |count| count.parse().unwrap())
        };
        until("the refusals", async || refusals().await >= 268).await;
        assert_eq!(
            (desk.admin.get("/readyz").await.status, desk.admin.page(&session, "/queue").await.status),
            (200, 200)
        );
        lock.commit().await.unwrap();
    };
    let (statuses, ()) = tokio::join!(join_all((0..301).map(start)), meanwhile);
    let taken = statuses.iter().filter(|status| **status == 201).count();
    assert!(taken > 0 && desk.admin.keys("").await.len() == taken);
    assert!(desk.node.peak_megabytes() < 500, "{} MB", desk.node.peak_megabytes());
}

#[tokio::test(flavor = "multi_thread")]
async fn starts_that_wait_take_no_room_from_others_whether_chunked_or_large() {
    let (desk, mut waiting) = (Desk::open().await, Vec::new());
    for key in 0..100 {
        let filling = "x".repeat(if key < 60 { 0 } else { 1_000_000 });
        let body = format!(r#"{{"flow":"order","key":{key},"payload":{{"hold_before":"order","a":"{filling}"}}}}"#);
        let chunks = format!("{:x}\r\n{body}\r\n0\r\n\r\n", body.len());
        waiting.push(begin_start(&desk, "?wait=100s", "transfer-encoding: chunked", &chunks).await);
        desk.services.until_holding(key + 1).await;
    }

    assert_eq!(desk.admin.order("other", json!({})).await["status"], "completed");

    desk.services.release();
    for answer in join_all(waiting.into_iter().map(answer_on)).await {
        assert!(answer.starts_with("HTTP/1.1 201"), "{answer:.200}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn requests_that_are_half_sent_take_no_room_and_time_out() {
    let desk = Desk::open().await;
    let mut half_a_head = TcpStream::connect(desk.node.url.trim_start_matches("http://")).await.unwrap();
    half_a_head.write_all(b"POST /api/v1/workflows HTTP/1.1\r\nhost").await.unwrap();
    let half_bodies = join_all((0..60).map(|_| begin_start(&desk, "", "content-length: 1000000", "{"))).await;

    assert_eq!(desk.admin.order("other", json!({ "a": "x".repeat(900_000) })).await["status"], "completed");

    for answer in join_all(half_bodies.into_iter().map(answer_on)).await {
        assert!(answer.starts_with("HTTP/1.1 400") && answer.contains("within 30 seconds"), "{answer}");
    }
    assert_eq!(answer_on(half_a_head).await, "");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_past_a_limit_is_refused_without_being_held() {
    let (site, listener) = (Site::with_database().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    site.write(
        "sagadesk.yaml",
        format!("services: {{ shop: {{ url: 'http://{}' }} }}", listener.local_addr().unwrap()),
    );
    let endless =
        async || Body::from_stream(futures::stream::repeat_with(|| Ok::<_, std::io::Error>(vec![b'x'; 65_536])));
    tokio::spawn(axum::serve(listener, Router::new().fallback(endless)).into_future());
    let node = site.serve().await;
    let api = Api::new(&node.url, &site.token("root", "admin").await);
    api.put(
        "flows/order",
        "name: order\nsteps: [{ name: pay, run: { call: POST shop/pay, save: { id: $.id } }, timeout: 5m }]",
    )
    .await
    .expect(200);
    let before = node.peak_megabytes();

    let aliases: String =
        (1..30).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9))).collect();
    let steps: String =
        (0..101).map(|step| format!("  - {{ name: s{step}, run: POST shop/pay, undo: none }}\n")).collect();
    for (flow, status, phrase) in [
        (format!("a0: &a0 [x]\n{aliases}"), 422, "aliases repeat too much"),
        (format!("name: order\nsteps:\n{steps}"), 422, "100"),
        ("[".repeat(200_000), 422, "64 levels"),
        ("#".repeat(15 << 20), 413, "256 KiB"),
    ] {
        let answer = api.put("flows/order", flow).await;
        assert!(answer.status == status && answer.text.contains(phrase), "{answer:?}");
    }
    for answer in join_all((0..20).map(|_| api.post("workflows", " ".repeat(15 << 20)))).await {
        answer.is_problem(413, "too-large", &["1 MiB"]);
    }
    let form = api.request(Method::POST, "/sign-in").header("sec-fetch-site", "same-origin").body("x".repeat(17 << 10));
    assert_eq!(Answer::to(form).await.status, 401);
    let stuck = api.order("1", json!({})).await;
    assert_eq!(api.workflow(&stuck).await["situation"]["stop"]["why"], "reply_too_large");
    assert!(node.peak_megabytes() < before + 150, "from {before} to {} MB", node.peak_megabytes());
}
