//! Nodes that are killed, frozen and stopped, with calls in flight.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{Api, Desk, STEPS, until};

const UNDONE: [&str; 4] = ["order", "payment", "undo-payment", "undo-order"];

async fn start(api: &Api, key: usize, payload: Value) -> Value {
    api.post("workflows", json!({ "flow": "order", "key": key, "payload": payload })).await.expect(201)
}

#[tokio::test(flavor = "multi_thread")]
async fn after_kill_9_every_open_workflow_ends_and_no_effect_happens_twice() {
    let mut desk = Desk::with("lease: 2s").await;
    // Each is caught in one call, forward or undoing, just before or just after its effect.
    let forward = STEPS.map(|call| (call, None));
    let backward = ["reserve", "undo-payment", "undo-order"].map(|call| (call, Some("reserve")));
    let places = forward.iter().chain(&backward).flat_map(|place| [("hold_before", place), ("hold_after", place)]);
    let mut workflows = Vec::new();
    for (key, (moment, (call, refuse))) in places.cycle().take(200).enumerate() {
        let outcome = if refuse.is_some() { ("compensated", UNDONE) } else { ("completed", STEPS) };
        workflows.push((start(&desk.admin, key, json!({ moment: call, "refuse": refuse })).await, outcome));
    }
    desk.services.until_holding(200).await;
    let open = [desk.admin.keys("status=running").await, desk.admin.keys("status=compensating").await];
    assert_eq!(open.concat().len(), 200);

    desk.node.kill().await;
    let calls_before = desk.services.calls().len();
    desk.services.release();
    let next = desk.site.serve().await;
    let api = desk.admin.at(&next.url);
    for (workflow, (status, effects)) in &workflows {
        api.once_it_is(status, workflow).await;
        assert_eq!(desk.services.effects(workflow).await, effects, "{workflow}");
    }
    assert!(desk.services.calls().len() >= calls_before + 200, "each call in flight was sent again");
}

#[tokio::test(flavor = "multi_thread")]
async fn frozen_node_loses_its_workflow_and_its_late_write_is_refused() {
    let mut desk = Desk::with("lease: 2s").await;
    let workflow = start(&desk.admin, 1, json!({ "hold_after": "payment" })).await;
    desk.services.until_holding(1).await;
    desk.node.signal(Signal::SIGSTOP);
    let mut other = desk.site.serve().await;
    desk.services.release();
    let ended = desk.admin.at(&other.url).once_it_is("completed", &workflow).await;
    let calls = desk.services.calls();
    other.stop().await;

    desk.node.signal(Signal::SIGCONT);
    let metrics = async || desk.admin.get("/metrics").await.text;
    until("the late write", async || metrics().await.contains("sagadesk_fenced_writes_total 1")).await;
    assert_eq!(desk.admin.workflow(&workflow).await, ended);
    assert_eq!(desk.services.calls(), calls);
    assert_eq!(desk.services.effects(&workflow).await, STEPS);

    let next = start(&desk.admin, 2, json!({})).await;
    desk.admin.once_it_is("completed", &next).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn shutdown_answers_waiters_records_the_call_in_flight_and_hands_over() {
    // Longer than the test waits, so a workflow left under the first node's lease would fail it.
    let mut desk = Desk::with("lease: 10m").await;
    let api = desk.admin.clone();
    let waiter = tokio::spawn(async move { api.order("1", json!({ "hold_after": "payment" })).await });
    desk.services.until_holding(1).await;

    desk.node.signal(Signal::SIGTERM);
    let workflow = waiter.await.unwrap();
    assert_eq!(workflow["status"], "running");
    assert!(desk.node.is_running());
    desk.services.release();
    assert!(desk.node.ended().await.success());
    assert_eq!(desk.services.calls(), ["order", "payment"]);

    let next = desk.site.serve().await;
    desk.admin.at(&next.url).once_it_is("completed", &workflow).await;
    assert_eq!(desk.services.calls(), STEPS);
}

#[tokio::test(flavor = "multi_thread")]
async fn second_signal_leaves_the_call_in_flight_to_the_next_node() {
    let mut desk = Desk::with("lease: 2s").await;
    let workflow = start(&desk.admin, 1, json!({ "hold_after": "payment" })).await;
    desk.services.until_holding(1).await;
    desk.node.signal(Signal::SIGINT);
    until("the shutdown", async || desk.node.log().contains("stopping once")).await;
    desk.node.stop().await;
    assert!(desk.node.log().contains("stopping at once"));

    desk.services.release();
    let next = desk.site.serve().await;
    desk.admin.at(&next.url).once_it_is("completed", &workflow).await;
    assert_eq!(desk.services.effects(&workflow).await, STEPS);
}
