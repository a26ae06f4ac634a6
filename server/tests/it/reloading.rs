//! Changing a running node: SIGHUP, retiring a flow, and a newer release's migration.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::harness::{Desk, STEPS, until};

const RELOADED: &str = "reloaded the configuration and the flows";
const REFUSED: &str = "the reload was refused, and nothing has changed";

async fn reload(desk: &mut Desk, said: &str) {
    let before = desk.node.log().matches(said).count();
    desk.node.signal(Signal::SIGHUP);
    until(said, async || desk.node.log().matches(said).count() > before).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reload_takes_a_new_secret_and_flow_and_loses_neither_a_call_nor_a_waiting_request() {
    let mut desk = Desk::with("lease: 10m").await;
    let api = desk.admin.clone();
    let waiter = tokio::spawn(async move { api.order("1", json!({ "hold_after": "payment" })).await });
    desk.services.until_holding(1).await;

    let service = format!("{{ url: {}, headers: {{ Authorization: 'Bearer ${{file:token}}' }} }}", desk.services.url);
    desk.site.write("sagadesk.yaml", format!("flows: flows\nlease: 10m\nservices: {{ shop: {service} }}"));
    desk.site.write("flows/ping.yaml", "name: ping\nsteps: [{ name: ping, run: POST shop/ping }]");
    for secret in ["first", "second"] {
        desk.site.write("token", format!("{secret}\r\n"));
        reload(&mut desk, RELOADED).await;
        desk.admin
            .post("workflows?wait=30s", json!({ "flow": "ping", "key": secret, "payload": {} }))
            .await
            .expect(201);
        assert_eq!(desk.services.received().last().unwrap().headers["authorization"], format!("Bearer {secret}"));
    }

    assert!(!waiter.is_finished());
    desk.services.release();
    let order = waiter.await.unwrap();
    assert_eq!(order["status"], "completed");
    assert_eq!(desk.services.calls().into_iter().filter(|call| call != "ping").collect::<Vec<_>>(), STEPS);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_request_is_answered_and_every_call_made_once_through_many_reloads() {
    let mut desk = Desk::with("lease: 10m").await;
    let (api, (stop, stopped)) = (desk.admin.clone(), tokio::sync::watch::channel(false));
    let load = tokio::spawn(async move {
        let mut started = Vec::new();
        while !*stopped.borrow() {
            let start = json!({ "flow": "order", "key": started.len(), "payload": {} });
            started.push(api.post("workflows", start).await.expect(201));
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        started
    });
    for _ in 0..10 {
        reload(&mut desk, RELOADED).await;
    }
    stop.send_replace(true);

    let started = load.await.unwrap();
    for workflow in &started {
        desk.admin.once_it_is("completed", workflow).await;
    }
    assert_eq!(desk.services.calls().len(), started.len() * STEPS.len());
    desk.node.stop().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_file_changes_nothing_and_is_named() {
    let mut desk = Desk::open().await;
    let config = desk.site.read("sagadesk.yaml");
    desk.site.write("flows/a-good-one.yaml", "name: good\nsteps: [{ name: ping, run: POST shop/ping }]");
    for (file, text, said) in [
        ("flows/wrong.yaml", "name: wrong\nsteps: [{ name: ping, run: POST nowhere/ping }]", "wrong.yaml:2"),
        ("flows/wrong.yaml", "name: wrong\nsteps: [{ name: inner, flow: absent }]", "absent"),
        ("sagadesk.yaml", &format!("{config}\nservises: {{}}"), "servises"),
    ] {
        desk.site.write(file, text);
        reload(&mut desk, REFUSED).await;
        assert!(desk.node.log().contains(said), "{}", desk.node.log());
    }
    std::fs::remove_file(desk.site.path("sagadesk.yaml")).unwrap();
    reload(&mut desk, REFUSED).await;

    desk.admin.get("flows/good").await.expect(404);
    assert!(desk.admin.get("/metrics").await.text.contains("sagadesk_reload_failed 1"));
    assert_eq!(desk.admin.order("1", json!({})).await["status"], "completed");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_retired_flow_takes_no_new_start_until_it_is_loaded_again() {
    let mut desk = Desk::open().await;
    let start = |key: &str| json!({ "flow": "order", "key": key, "payload": { "hold_after": "payment" } });
    let open = desk.admin.post("workflows", start("1")).await.expect(201);

    assert!(desk.site.run(&["flow", "retire", "order"]).await.succeeded().contains("still open: 1"));
    desk.site.run(&["flow", "retire", "ordr"]).await.failed_saying(&["Did you mean \"order\"?"]);
    until("the node has heard", async || desk.admin.get("flows/order").await.expect(200)["is_retired"] == true).await;
    reload(&mut desk, RELOADED).await;

    desk.admin.post("workflows", start("2")).await.is_problem(409, "not-open", &["retired"]);
    assert_eq!(desk.admin.post("workflows", start("1")).await.expect(200)["id"], open["id"]);
    desk.services.release();
    desk.admin.once_it_is("completed", &open).await;

    desk.admin.put("flows/order", desk.site.read("flows/order.yaml")).await.expect(200);
    desk.admin.post("workflows", start("2")).await.expect(201);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_stops_and_says_why_when_a_newer_release_has_migrated() {
    let mut desk = Desk::with("lease: 2s").await;
    desk.admin
        .post("workflows", json!({ "flow": "order", "key": 1, "payload": { "hold_after": "payment" } }))
        .await
        .expect(201);
    desk.services.until_holding(1).await;

    desk.site.execute("insert into _sqlx_migrations values (9999, 'later', now(), true, '', 0)").await;

    assert!(!desk.node.ended().await.success());
    assert!(desk.node.log().contains("migrated by a newer sagadesk"), "{}", desk.node.log());
    assert_eq!(desk.services.calls(), ["order", "payment"]);
}
