//! A node that has nothing to do asks its database little, and still misses nothing.

use std::time::Duration;

use model::{
    access::Role,
    status::Status,
    view::{ServiceAction, ServiceRequest},
};

use crate::harness::{Answer, CONFIG, Database, Node, Proxy, Rig, Service, caller, eventually, flow};
use sqlx::postgres::PgSslMode;

const WINDOW: Duration = Duration::from_secs(5);

/// The first node reaches the database through the proxy.
async fn counted(flow: &str) -> (Rig, Proxy) {
    let (database, service) = (Database::create().await, Service::start().await);
    let proxy = Proxy::before(database.options().ssl_mode(PgSslMode::Disable)).await;
    let first = Node::launch(proxy.options.clone(), service.config(CONFIG)).await;
    first.load(flow).await;
    (Rig { service, first, database }, proxy)
}

/// Waits for a window in which the node made some statements, but fewer than three a second.
async fn until_at_rest(proxy: &Proxy) {
    eventually(async || {
        let before = proxy.statements();
        tokio::time::sleep(WINDOW).await;
        let made = proxy.statements() - before;
        (1..3 * WINDOW.as_secs()).contains(&made).then_some(()).ok_or(format!("{made} statements"))
    })
    .await
}

#[tokio::test]
async fn a_resting_node_takes_up_the_retry_that_a_stopped_node_left() {
    let (rig, proxy) = counted(&flow(&["pay, retry: { first: 2s, max: 2s }"])).await;
    rig.service.on("/pay", [Answer::status(503), Answer::ok()]);
    until_at_rest(&proxy).await;

    let other = rig.another_node(CONFIG).await;
    let id = other.start("1042", "{}").await;
    other.until(id, Status::Blocked).await;
    other.stop().await;
    rig.until(id, Status::Completed).await;
    assert_eq!(rig.service.paths(), ["/pay", "/pay"]);
}

#[tokio::test]
async fn a_resting_node_ends_a_wait_at_its_deadline_and_opens_the_case() {
    let (rig, proxy) = counted("name: order\nsteps:\n  - { name: paid, wait: { for: paid, within: 40s } }").await;
    let id = rig.start("1042", "{}").await;
    until_at_rest(&proxy).await;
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
    let (rig, proxy) = counted(&flow(&["pay"])).await;
    let other = rig.another_node(CONFIG).await;
    until_at_rest(&proxy).await;

    let pause = ServiceRequest { action: ServiceAction::Pause, reason: "outage".into() };
    other.engine.desk.services.act(&caller(Role::Operator), "shop", pause).await.unwrap();
    other.stop().await;
    tokio::time::sleep(Duration::from_secs(4)).await;
    rig.start("1042", "{}").await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(rig.service.paths(), [""; 0]);
}
