//! A node that has nothing to do asks its database little, and still misses nothing.

use std::time::Duration;

use model::{
    access::Role,
    status::Status,
    view::{ServiceAction, ServiceRequest},
};

use crate::harness::{Answer, CONFIG, Rig, caller, eventually, flow};

const COMMITS: &str = "select xact_commit from pg_stat_database where datname = current_database()";
const WINDOW: Duration = Duration::from_secs(5);

/// Waits for a window in which each node made fewer than three transactions a second. Reading the count takes one too.
async fn until_at_rest(rig: &Rig, nodes: u64) {
    eventually(async || {
        let before = rig.database.count(COMMITS).await;
        tokio::time::sleep(WINDOW).await;
        let made = (rig.database.count(COMMITS).await - before) as u64;
        (made < 3 * nodes * WINDOW.as_secs()).then_some(()).ok_or(format!("{made} transactions"))
    })
    .await
}

#[tokio::test]
async fn a_resting_node_takes_up_the_retry_that_a_stopped_node_left() {
    let rig = Rig::new(&flow(&["pay, retry: { first: 2s, max: 2s }"])).await;
    rig.service.on("/pay", [Answer::status(503), Answer::ok()]);
    until_at_rest(&rig, 1).await;

    let other = rig.another_node(CONFIG).await;
    let id = other.start("1042", "{}").await;
    other.until(id, Status::Blocked).await;
    other.stop().await;
    rig.until(id, Status::Completed).await;
    assert_eq!(rig.service.paths(), ["/pay", "/pay"]);
}

#[tokio::test]
async fn a_resting_node_ends_a_wait_at_its_deadline_and_opens_the_case() {
    let rig = Rig::new("name: order\nsteps:\n  - { name: paid, wait: { for: paid, within: 25s } }").await;
    let id = rig.start("1042", "{}").await;
    until_at_rest(&rig, 1).await;
    assert_eq!(rig.view(id).await.status, Status::Running);

    let stuck = rig.until(id, Status::Stuck).await;
    assert!(stuck.situation.unwrap().case.is_some());
    assert_eq!(
        rig.database.count("select count(*) from outages where began_at > now() - interval '20 seconds'").await,
        0
    );
}

#[tokio::test]
async fn a_resting_node_heeds_a_pause_that_another_made() {
    let rig = Rig::new(&flow(&["pay"])).await;
    let other = rig.another_node(CONFIG).await;
    until_at_rest(&rig, 2).await;

    let pause = ServiceRequest { action: ServiceAction::Pause, reason: "outage".into() };
    other.engine.desk.services.act(&caller(Role::Operator), "shop", pause).await.unwrap();
    other.stop().await;
    tokio::time::sleep(Duration::from_secs(4)).await;
    rig.start("1042", "{}").await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(rig.service.paths(), [""; 0]);
}
