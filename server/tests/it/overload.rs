//! More than a node can take is refused, and its memory stays bounded.

use axum::{Router, body::Body};
use futures::future::join_all;
use reqwest::Method;
use serde_json::json;
use tokio::{net::TcpListener, sync::watch};

use crate::harness::{Answer, Api, Desk, Site, until};

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_of_large_starts_is_turned_away_and_what_was_refused_changed_nothing() {
    let desk = Desk::open().await;
    let (session, filling) = (desk.session("support").await, "x".repeat(1_000_000));
    let allowed = watch::Sender::new(0);
    let start = async |key: usize| {
        allowed.subscribe().wait_for(|allowed| key < *allowed).await.unwrap();
        let body = format!(r#"{{"flow":"order","key":{key},"payload":{{"hold_before":"order","a":"{filling}"}}}}"#);
        let answer = desk.admin.post("workflows?wait=100s", body).await;
        if answer.status != 201 {
            answer.is_problem(503, "overloaded", &["again shortly"]);
            assert_eq!(answer.header("retry-after"), "1");
        }
        answer.status
    };
    let meanwhile = async {
        // These fill the room and wait there. One at a time, so that a slow machine does not turn any of them away.
        for count in 1..=33 {
            allowed.send_replace(count);
            until("a start", async || desk.admin.keys("").await.len() == count).await;
        }
        allowed.send_replace(usize::MAX);
        let refusals = r#"sagadesk_requests_total{route="/api/v1/workflows",status="503"} 268"#;
        until("the refusals", async || desk.admin.get("/metrics").await.text.contains(refusals)).await;
        assert_eq!(
            (desk.admin.get("/readyz").await.status, desk.admin.page(&session, "/queue").await.status),
            (200, 200)
        );
        desk.services.release();
    };
    let (statuses, ()) = tokio::join!(join_all((0..301).map(start)), meanwhile);
    assert_eq!(desk.admin.keys("").await.len(), statuses.iter().filter(|status| **status == 201).count());
    assert!(desk.node.peak_megabytes() < 500, "{} MB", desk.node.peak_megabytes());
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
    api.put("flows/order", "name: order\nsteps: [{ name: pay, run: POST shop/pay, timeout: 5m }]").await.expect(200);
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
