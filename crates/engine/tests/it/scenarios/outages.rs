//! Time in which sagadesk is down or paused.

use std::time::Duration;

use model::{
    access::Role,
    machine::Pause,
    status::Status,
    view::{ServiceAction, ServiceRequest, StepState},
};

use crate::harness::{Answer, CONFIG, Node, Rig, caller, flow};

const PAID: &str = "  - { name: paid, wait: { for: paid, within: 6s }, on_deadline: undo }\n";
const CARD: &str =
    "{ name: card, try: POST shop/card, confirm: POST shop/confirm, cancel: POST shop/cancel, hold_for: 3s }";

async fn act(node: &Node, service: &str, action: ServiceAction) {
    let request = ServiceRequest { action, reason: "outage".into() };
    node.engine.desk.services.act(&caller(Role::Operator), service, request).await.unwrap();
}

#[tokio::test]
async fn an_outage_longer_than_a_wait_or_a_time_to_fix_undoes_nothing_and_both_still_run_out() {
    let rig = Rig::new(&(flow(&["reserve"]) + PAID)).await;
    let (paid, unpaid) = (rig.start("paid", "{}").await, rig.start("unpaid", "{}").await);
    rig.load(&flow(&["pay, fix_within: 6s, on_deadline: undo, retry: { first: 200ms, max: 200ms }"])).await;
    rig.service.on("/pay", [Answer::status(429)]);
    let failing = rig.until(rig.start("failing", "{}").await, Status::Blocked).await.id;
    for id in [paid, unpaid] {
        rig.until_view(id, |view| view.steps[1].state == StepState::Waiting).await;
    }

    let Rig { first, service, database } = rig;
    first.stop().await;
    tokio::time::sleep(Duration::from_secs(8)).await;
    service.on("/pay", [Answer::status(429), Answer::status(429), Answer::ok()]);
    let node = Node::launch(database.options(), service.config(CONFIG)).await;

    node.until(failing, Status::Completed).await;
    node.signal(paid, "paid", "{}").await.unwrap();
    node.until(paid, Status::Completed).await;
    node.until(unpaid, Status::Compensated).await;
}

#[tokio::test]
async fn while_everything_is_paused_no_call_goes_out_and_no_wait_ends() {
    let rig = Rig::new(&(flow(&["reserve"]) + PAID)).await;
    let waiting = rig.start("waiting", "{}").await;
    rig.until_view(waiting, |view| view.steps[1].state == StepState::Waiting).await;

    act(&rig, Pause::EVERYTHING, ServiceAction::Pause).await;
    // Other nodes and workers hear of it within a second.
    tokio::time::sleep(Duration::from_secs(1)).await;
    let fresh = rig.start("fresh", "{}").await;
    tokio::time::sleep(Duration::from_secs(7)).await;
    assert_eq!((rig.service.paths().len(), rig.view(waiting).await.status), (1, Status::Running));
    act(&rig, Pause::EVERYTHING, ServiceAction::Resume).await;

    for id in [waiting, fresh] {
        rig.signal(id, "paid", "{}").await.unwrap();
        rig.until(id, Status::Completed).await;
    }
}

#[tokio::test]
async fn a_hold_is_cancelled_though_its_next_step_waits_for_a_paused_service() {
    let rig = Rig::new(&format!("{{ name: order, steps: [{CARD}, {{ name: ship, run: POST other/ship }}] }}")).await;
    act(&rig, "other", ServiceAction::Pause).await;
    tokio::time::sleep(Duration::from_secs(1)).await;

    rig.until(rig.start("1042", "{}").await, Status::Compensated).await;

    assert_eq!(rig.service.paths(), ["/card", "/cancel"]);
}

#[tokio::test]
async fn the_page_does_not_say_held_of_a_hold_that_has_lapsed() {
    let rig = Rig::new(&format!("{{ name: order, steps: [{CARD}, {{ name: ship, run: POST shop/ship }}] }}")).await;
    rig.service.on("/ship", [Answer::status(500)]);
    let id = rig.start("1042", "{}").await;
    rig.until_view(id, |view| view.situation.as_ref().unwrap().facts[0].state == StepState::Lapsed).await;
}
