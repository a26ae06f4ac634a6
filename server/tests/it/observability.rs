//! Health, metrics and logs.

use futures::future::join_all;
use nix::sys::signal::{Signal, kill};
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::{Connection, Executor, PgConnection};

use crate::harness::{Answer, Api, Desk, Node, STEPS, Site, until};

#[tokio::test]
async fn metrics_count_workflows_calls_and_requests() {
    let desk = Desk::open().await;
    desk.admin.order("1", json!({})).await;
    let blocked = desk.admin.order("2", json!({ "refuse": "ship" })).await;
    desk.admin.workflow(&blocked).await;
    assert_eq!(Api::new(&desk.node.url, "").get("/metrics").await.status, 401);
    let metrics = desk.admin.get("/metrics").await.text;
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
    let node = crate::harness::Node::start(site.command(&["serve", "--metrics-listen", "127.0.0.1:0"])).await;
    let api = Api::new(&node.url, &site.token("t", "support").await);
    let scraper =
        Api::new(node.stdout().split_once("metrics are at ").unwrap().1.trim().trim_end_matches("/metrics"), "");
    assert_eq!((api.get("/readyz").await.status, scraper.get("/queue").await.status), (200, 404));

    // Keeps the node from starting the cluster again for now.
    let turn = std::fs::File::create(site.path("sagadesk-data/turn.lock")).unwrap();
    turn.lock().unwrap();
    kill(site.clusters()[0], Signal::SIGINT).unwrap();
    until("the cluster to stop", async || site.clusters().is_empty()).await;
    assert_eq!((api.get("/healthz").await.status, api.get("/readyz").await.status), (200, 503));
    assert!(scraper.get("/metrics").await.text.contains("sagadesk_database_up 0"));
    let refused = api.get("workflows").await;
    refused.is_problem(503, "unavailable", &["again shortly"]);
    assert_eq!(refused.header("retry-after"), "1");

    let page = api.page("sagadesk_session=any", "/queue").await;
    assert_eq!((page.status, page.header("refresh")), (503, "5"));
    assert!(page.text.contains("database cannot be reached"), "{}", page.text);

    drop(turn);
    until("the node to be ready", async || api.get("/readyz").await.status == 200).await;
    api.get("workflows").await.expect(200);
}

#[tokio::test]
async fn a_database_that_says_its_disk_is_full_gets_503_and_the_same_request_works_afterwards() {
    let desk = Desk::open().await;
    let full = "create function full_disk() returns trigger language plpgsql as $$ begin raise disk_full; end $$;
                create trigger full_disk before insert on workflows execute function full_disk()";
    desk.site.execute(full).await;
    let refused = desk.admin.post("workflows", json!({ "flow": "order", "key": "1" })).await;
    refused.is_problem(503, "unavailable", &["cannot write"]);
    assert_eq!((refused.header("retry-after"), desk.services.calls().len()), ("1", 0));

    desk.site.execute("drop trigger full_disk on workflows").await;
    assert_eq!(desk.admin.order("1", json!({})).await["status"], "completed");
}

#[tokio::test]
async fn a_database_that_refuses_connections_gets_503_until_it_takes_them_again() {
    let desk = Desk::open().await;
    let name = desk.site.database_url().rsplit('/').next().unwrap();
    let mut server = PgConnection::connect(&std::env::var("DATABASE_URL").unwrap()).await.unwrap();
    let mut execute = async |sql: String| server.execute(sqlx::AssertSqlSafe(sql)).await.unwrap();
    execute(format!(r#"alter database "{name}" allow_connections false"#)).await;
    execute(format!("select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = '{name}'")).await;
    for _ in 0..20 {
        desk.admin.get("workflows").await.is_problem(503, "unavailable", &["again shortly"]);
    }

    execute(format!(r#"alter database "{name}" allow_connections true"#)).await;
    until("the node to be ready", async || desk.admin.get("/readyz").await.status == 200).await;
    assert_eq!(desk.admin.order("1", json!({})).await["status"], "completed");
}

#[tokio::test]
async fn a_request_that_a_silent_database_holds_gets_503_once_the_lease_has_gone() {
    let desk = Desk::with("lease: 2s").await;
    let mut holder = PgConnection::connect(desk.site.database_url()).await.unwrap();
    holder.execute("begin; lock nodes, workflows").await.unwrap();
    desk.admin.get("workflows").await.is_problem(503, "unavailable", &["again shortly"]);

    holder.close().await.unwrap();
    until("the node to be ready", async || desk.admin.get("/readyz").await.status == 200).await;
    assert_eq!(desk.admin.order("1", json!({})).await["status"], "completed");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_transaction_left_open_under_load_loses_nothing_and_is_named() {
    let desk = Desk::with("alerts: { oldest_transaction: 2s }").await;
    let mut report =
        PgConnection::connect(&format!("{}?application_name=report", desk.site.database_url())).await.unwrap();
    report.execute("begin isolation level repeatable read; select count(*) from open_workflows").await.unwrap();
    let pid: i32 = sqlx::query_scalar("select pg_backend_pid()").fetch_one(&mut report).await.unwrap();

    for workflow in join_all((0..100).map(async |key| desk.admin.order(&key.to_string(), json!({})).await)).await {
        assert_eq!(desk.services.effects(&workflow).await, STEPS);
    }
    let alerts = async || desk.admin.get("alerts").await.expect(200)["items"].take();
    until("the alert", async || alerts().await[0]["kind"] == "oldest_transaction").await;
    let blocker = alerts().await[0]["blocker"].as_str().unwrap().to_owned();
    assert!(blocker.starts_with(&format!("pid {pid}, ")) && blocker.contains("application report"), "{blocker}");
    assert!(
        desk.admin.page(&desk.session("manager").await, "/dashboard").await.text.contains(&format!("<code>{blocker}"))
    );

    report.close().await.unwrap();
    until("the alert to stop", async || alerts().await == json!([])).await;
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
