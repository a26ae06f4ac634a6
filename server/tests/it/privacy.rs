//! Plants a customer's private values in everything that a service, a source or a person controls, respelt, and then
//! reads all that support can.

use std::sync::{Arc, Mutex};

use axum::{Router, http::StatusCode, routing::post};
use serde_json::json;
use tokio::net::TcpListener;

use crate::harness::{Api, Desk, Services, Site, until};

const QUOTED: &str = "Recipient MINA  PARK (01048217310) at 12 GARDEN-ROAD";
/// What must show nowhere, once a page has lost its case and separators.
const PRIVATE: [&str; 4] = ["minapark", "48217310", "gardenroad", "joonlee"];

const FLOW: &str = "name: order
private: [customer.name, customer.phone, 'to[*].street']
search: [customer.phone]
steps:
  - name: label
    run: { call: 'POST peer/label?for={customer.name}', body: { who: $.customer.name, where: $.to }, save: { label: $.label } }
    undo: none
    says: { done: 'Labelled: {label}' }
  - { name: paid, wait: { for: paid, within: 1h, save: { payer: $.payer } } }
  - { name: ship, run: POST peer/ship, on_refusal: fix, fix_within: 1ms, approval: true, says: { refused: '{message}', refused_for_customer: '{message}' } }
";

const TABLES: &str = r#"create table effects ();
    create table saga (id text primary key, step int, phase text, last_error text, payload jsonb);
    insert into saga values
        ('stuck', 1, 'stuck', 'PARK_MINA: no route to 010 4821 7310', '{"name": "Mina Park", "phone": "010-4821-7310"}'),
        ('odd', 1, 'held for MINA PARK', null, '{"name": "Mina Park"}')"#;

#[tokio::test(flavor = "multi_thread")]
async fn no_page_export_route_or_notice_shows_support_a_private_value() {
    let (site, services) = (Site::with_database().await, Services::on_tables(TABLES).await);
    let (listener, notices) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (peer, heard) = (listener.local_addr().unwrap(), notices.clone());
    let clipped = json!({ "message": QUOTED, "phone": "+82 (0)10/4821/7310", "trace": "x".repeat(3000) }).to_string();
    let routes = Router::new()
        .route("/label", post(async || json!({ "label": QUOTED }).to_string()))
        .route("/ship", post(async || (StatusCode::UNPROCESSABLE_ENTITY, clipped)))
        .route("/notices", post(async move |body: String| heard.lock().unwrap().push(body)));
    tokio::spawn(axum::serve(listener, routes).into_future());
    let config = format!(
        "flows: flows\nservices: {{ peer: {{ url: 'http://{peer}' }} }}\nsinks: {{ ops: {{ webhook: 'http://{peer}/notices' }} }}
events: ops\nescalation: [{{ after: 0s, team: operations, notify: ops }}]
sources: {{ team: {{ postgres: '{}', sagas: [{{ table: saga, flow: theirs, steps: [pay, ship], private: [name, phone] }}] }} }}",
        services.database_url()
    );
    site.write("sagadesk.yaml", config);
    site.write("flows/order.yaml", FLOW);
    let node = site.serve().await;
    let desk = Desk { admin: Api::new(&node.url, &site.token("root", "admin").await), node, services, site };
    let (admin, shop, support) = (&desk.admin, desk.api("service").await, desk.api("support").await);

    let customer = json!({ "name": "Mina Park", "phone": "010-4821-7310" });
    let start = json!({ "flow": "order", "key": "1042", "payload": { "customer": customer, "to": [{ "street": "12 Garden Road" }] } });
    let order = shop.post("workflows", start).await.expect(201);
    let path = format!("workflows/{}", order["id"].as_str().unwrap());
    shop.post(&format!("{path}/signals/paid"), json!({ "payer": "mina.park" })).await.expect(202);
    let stuck = admin.once_it_is("stuck", &order).await;
    let told = || notices.lock().unwrap().iter().filter(|notice| notice.contains("For operations")).count();
    until("the notices", async || told() >= 2).await;
    let pause = json!({ "action": "pause", "reason": QUOTED, "revision": stuck["revision"] });
    let paused = admin.post(&format!("{path}/actions"), pause).await.expect(200);
    admin.post(&format!("{path}/notes"), json!({ "text": QUOTED, "escalate": true })).await.expect(201);
    let fix = json!({ "action": "retry", "reason": "It is for JOON LEE", "revision": paused["revision"], "patch": { "customer": { "name": "Joon Lee" } } });
    admin.post(&format!("{path}/actions"), fix).await.expect(202);

    let listed = support.get("workflows").await.expect(200);
    let each =
        listed["items"].as_array().unwrap().iter().map(|item| format!("workflows/{}", item["id"].as_str().unwrap()));
    let both: Vec<String> =
        each.chain(["workflows", "dashboard", "services", "outbox", "outbox/sagadesk"].map(String::from)).collect();
    assert_eq!(both.len(), 8);
    let session = desk.session("support").await;
    let pages = ["queue", "cases", "exports/workflows.csv", "exports/queue.csv", "exports/cases.csv"];
    let mut shown = notices.lock().unwrap().clone();
    for route in both.iter().map(String::as_str).chain(["cases", "case-history", "alerts", "watches"]) {
        shown.push(support.get(route).await.expect(200).to_string());
    }
    for page in both.iter().map(String::as_str).chain(pages) {
        let answer = support.page(&session, &format!("/{page}")).await;
        assert_eq!(answer.status, 200, "{page}");
        shown.push(answer.text);
    }

    let folded = |text: &str| text.to_lowercase().replace("%20", "").replace(|c: char| !c.is_alphanumeric(), "");
    for text in &shown {
        assert!(!PRIVATE.iter().chain(&["parkmina"]).any(|value| folded(text).contains(value)), "{text}");
    }
    let whole = folded(&admin.get(&path).await.text);
    assert!(PRIVATE.iter().all(|value| whole.contains(value)), "an admin reads all that was planted");
    let queue = support.page(&session, "/exports/queue.csv").await.text;
    assert!(queue.contains("“ship” refused · order · 422 from peer") && queue.contains("Undoing “pay”"), "{queue}");
}
