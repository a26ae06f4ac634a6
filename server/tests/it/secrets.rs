//! Every secret here begins with `hidden-`, and every peer that is given one quotes it or refuses it.

use axum::{Router, extract::Request, http::StatusCode};
use serde_json::json;
use tokio::net::TcpListener;

use crate::harness::{Api, Desk, FLOW, Node, Services, Site, until};

async fn quoting_peer() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let quote = async |request: Request| {
        (StatusCode::UNAUTHORIZED, format!("quoting {} {:?}", request.uri(), request.headers()))
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(quote)).into_future());
    address
}

#[tokio::test(flavor = "multi_thread")]
async fn no_secret_reaches_a_log_a_page_the_api_or_the_database() {
    let (site, peer) = (Site::with_database().await, quoting_peer().await);
    let mut source: url::Url = site.database_url().parse().unwrap();
    source.set_username("unknown").and(source.set_password(Some("hidden-source"))).unwrap();
    let config = format!(
        "flows: flows\nalerts: {{ notify: hook }}
services: {{ shop: {{ url: 'http://{peer}', headers: {{ Authorization: 'Bearer ${{TOKEN}}', X-Api-Key: hidden-key }} }} }}
sinks: {{ hook: {{ webhook: 'http://me:hidden-login@{peer}/hidden-path?t=hidden-query', secret: hidden-signing, headers: {{ X-Token: hidden-sink }} }} }}
sources: {{ team: {{ postgres: '{source}', outbox: {{}}, idempotency: {{}} }} }}"
    );
    site.write("sagadesk.yaml", config);
    site.write("flows/order.yaml", FLOW);
    let mut serve = site.command(&["serve"]);
    serve.envs([("TOKEN", "hidden-token"), ("SAGADESK_LOG", "trace")]);
    let node = Node::start(serve).await;
    let desk = Desk {
        admin: Api::new(&node.url, &site.token("root", "admin").await),
        node,
        services: Services::start().await,
        site,
    };
    let (api, session) = (&desk.admin, desk.session("admin").await);

    let blocked = api.order("1", json!({})).await;
    assert!(blocked["steps"][0]["last_error"].as_str().unwrap().contains("Bearer ••••"), "{blocked}");
    until("the sink's reply", async || api.get("outbox").await.text.contains("quoting")).await;

    let mut shown =
        vec![api.submit(&[("form", "sign_in"), ("name", "admin"), ("password", "hidden-wrong")]).await.text];
    let workflow = format!("workflows/{}", blocked["id"].as_str().unwrap());
    for path in [&*workflow, "services", "outbox", "idempotency", "flows/order", "audit", "dashboard"] {
        shown.extend([api.get(path).await.text, api.page(&session, &format!("/{path}")).await.text]);
    }
    for path in ["/settings", "/queue", "/outbox/team", "/outbox/sagadesk", "/exports/audit.csv"] {
        shown.push(api.page(&session, path).await.text);
    }
    shown.push(api.get("/metrics").await.text);
    let dump = std::process::Command::new("pg_dump").arg(desk.site.database_url()).output().unwrap();
    shown.extend([desk.node.log(), String::from_utf8(dump.stdout).unwrap()]);
    assert!(shown[shown.len() - 1].contains("quoting"), "the dump has the replies");
    for line in shown.iter().flat_map(|text| text.lines()) {
        let secrets = ["hidden-", &api.token, session.split_once('=').unwrap().1];
        assert!(!secrets.iter().any(|secret| line.contains(secret)), "{line}");
    }
}
