//! Health, metrics and logs.

use nix::sys::signal::{Signal, kill};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Answer, Api, Desk, Node, Site, until};

#[tokio::test]
async fn metrics_count_workflows_calls_and_requests() {
    let desk = Desk::open().await;
    desk.admin.order("1", json!({})).await;
    let blocked = desk.admin.order("2", json!({ "refuse": "ship" })).await;
    desk.admin.workflow(&blocked).await;
    let metrics = Api::new(&desk.node.url, "").get("/metrics").await.text;
    for line in [
        r#"sagadesk_workflows_started_total{flow="order"} 2"#,
        r#"sagadesk_open_workflows{status="blocked"} 1"#,
        r#"sagadesk_calls_total{service="shop",result="2xx"} 7"#,
        r#"sagadesk_call_seconds_bucket{service="shop",le="+Inf"} 8"#,
        r#"sagadesk_requests_total{route="/api/v1/workflows/{id}",status="200"} 1"#,
        "sagadesk_database_up 1",
    ] {
        assert!(metrics.lines().any(|found| found == line), "wanted {line} in {metrics}");
    }
}

#[tokio::test]
async fn node_reports_a_database_outage_and_outlives_it() {
    let site = Site::new();
    let node = site.serve().await;
    let api = Api::new(&node.url, &site.token("t", "support").await);
    assert_eq!(api.get("/readyz").await.status, 200);

    kill(site.clusters()[0], Signal::SIGINT).unwrap();
    until("the cluster to stop", async || site.clusters().is_empty()).await;
    assert_eq!((api.get("/healthz").await.status, api.get("/readyz").await.status), (200, 503));
    assert!(api.get("/metrics").await.text.contains("sagadesk_database_up 0"));
    let refused = api.get("workflows").await;
    refused.is_problem(503, "unavailable", &["again shortly"]);
    assert_eq!(refused.header("retry-after"), "1");

    site.run(&["migrate"]).await.succeeded();
    until("the node to be ready", async || api.get("/readyz").await.status == 200).await;
    api.get("workflows").await.expect(200);
}

#[tokio::test]
async fn json_log_has_requests_but_not_their_queries_or_headers() {
    let site = Site::with_database().await;
    let mut command = site.command(&["serve", "--log-format", "json"]);
    command.env("SAGADESK_LOG", "trace");
    let mut node = Node::start(command).await;
    let api = Api::new(&node.url, &site.token("t", "support").await);
    let request = api.request(Method::GET, "workflows?q=hidden-query").header("cookie", "a=hidden-cookie");
    Answer::to(request).await.expect(200);
    node.stop().await;

    let log = node.log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["path"] == "/api/v1/workflows" && line["status"] == 200), "{log}");
    let stdout = node.stdout();
    let setup_secret = stdout.split_once("secret=").unwrap().1.trim();
    for secret in ["hidden-", &api.token, setup_secret] {
        assert!(!log.contains(secret), "{secret} is in the log");
    }
}
