//! Leases, fencing, outages and shutdown.

use std::time::Duration;

use model::{access::Role, problem::ProblemKind, status::Status};

use crate::harness::{Answer, CONFIG, Gate, Node, Proxy, Rig, caller, eventually, flow, json, order, problem};

const LEASE: Duration = Duration::from_secs(3);

fn short_lease() -> String {
    format!("{CONFIG}lease: {LEASE:?}")
}

async fn node_behind_proxy(rig: &Rig, config: &str) -> (Node, Proxy) {
    let proxy = Proxy::before(rig.database.options()).await;
    (Node::launch(proxy.options.clone(), rig.service.config(config)).await, proxy)
}

async fn until_ready(node: &Node) {
    eventually(async || node.engine.check_ready().await.map_err(|error| error.to_string())).await;
}

#[tokio::test]
async fn a_step_that_takes_three_leases_is_called_once_with_two_nodes_running() {
    let (rig, gate) = (Rig::with_config(&short_lease(), &flow(&["pay"])).await, Gate::default());
    let other = rig.another_node(&short_lease()).await;
    rig.service.on("/pay", [Answer::ok().behind(&gate)]);

    let id = rig.start("1001", "{}").await;
    rig.database.until_some_row("select from workflows where started_at < now() - interval '9 seconds'").await;
    gate.open();

    other.until(id, Status::Completed).await;
    assert_eq!(rig.service.paths(), ["/pay"]);
}

#[tokio::test]
async fn a_frozen_node_that_wakes_after_a_takeover_cannot_record_its_reply() {
    // A repeated failure adds no entry that could collide with the successor's, so only the fence can refuse it.
    tokio::join!(wake_after_takeover(200), wake_after_takeover(503));
}

async fn wake_after_takeover(late_status: u16) {
    let steps = flow(&["pay, run: { call: POST shop/pay, save: { by: $.by } }", "ship"]);
    let (rig, late_reply, ship) = (Rig::new(&steps).await, Gate::default(), Gate::default());
    rig.engine.shutdown().await;
    let (frozen, proxy) = node_behind_proxy(&rig, &short_lease()).await;
    let by = |node: &str, status| Answer::status(status).body(format!(r#"{{"by":"{node}"}}"#));
    rig.service.on("/pay", [Answer::status(503), by("frozen", late_status).behind(&late_reply), by("successor", 200)]);
    rig.service.on("/ship", [Answer::ok().behind(&ship)]);

    let id = frozen.start("1001", "{}").await;
    rig.service.until_called("/pay", 2).await;
    proxy.freeze();
    let _successor = rig.another_node(CONFIG).await;
    rig.service.until_called("/ship", 1).await;
    let taken_over = rig.view(id).await;

    proxy.mend();
    until_ready(&frozen).await;
    late_reply.open();
    // Returns once the node has tried to record the reply.
    frozen.engine.shutdown().await;

    let after = rig.view(id).await;
    assert_eq!(after.steps, taken_over.steps);
    assert_eq!((after.timeline, after.payload), (taken_over.timeline, json(r#"{"by":"successor"}"#)));
    ship.open();
    rig.until(id, Status::Completed).await;
    assert_eq!(rig.service.paths(), ["/pay", "/pay", "/pay", "/ship"]);
    assert_eq!(rig.service.calls("/pay")[1].headers, rig.service.calls("/pay")[2].headers);
}

#[tokio::test]
async fn a_reply_under_an_expired_lease_is_refused_though_nobody_has_taken_over_yet() {
    let (rig, gate) = (Rig::with_config(&format!("{CONFIG}lease: 1h"), &flow(&["pay"])).await, Gate::default());
    rig.service.on("/pay", [Answer::ok().behind(&gate)]);
    let id = rig.start("1001", "{}").await;
    rig.service.until_called("/pay", 1).await;

    rig.database.execute("update nodes set expires_at = now()").await;
    gate.open();
    rig.engine.shutdown().await;

    assert_eq!(rig.view(id).await.status, Status::Running);
    rig.another_node(CONFIG).await.until(id, Status::Completed).await;
    assert_eq!(rig.service.calls("/pay")[0].key(), rig.service.calls("/pay")[1].key());
}

#[tokio::test]
async fn a_reply_outlasts_a_database_outage_that_is_shorter_than_the_lease() {
    let (rig, gate) = (Rig::new(&flow(&["pay"])).await, Gate::default());
    let (node, proxy) = node_behind_proxy(&rig, &format!("{CONFIG}lease: 1h")).await;
    rig.service.on("/pay", [Answer::ok().behind(&gate)]);
    let id = node.start("1001", "{}").await;
    rig.service.until_called("/pay", 1).await;

    proxy.cut();
    gate.open();
    let refused = node.engine.starter.start(&caller(Role::Service), order("1002", "{}")).await;
    assert_eq!(problem(refused).kind, ProblemKind::Unavailable);
    proxy.mend();

    rig.until(id, Status::Completed).await;
    assert_eq!(rig.service.paths(), ["/pay"]);
}

#[tokio::test]
async fn a_node_whose_connections_go_silent_during_a_commit_carries_on_over_new_ones() {
    let (rig, gate) = (Rig::new(&flow(&["pay", "ship"])).await, Gate::default());
    rig.engine.shutdown().await;
    let (node, proxy) = node_behind_proxy(&rig, &short_lease()).await;
    // A reply this long is written to the timeline's table.
    rig.service.on("/pay", [Answer::ok().body("x".repeat(2000)).behind(&gate)]);
    let id = node.start("1001", "{}").await;
    let mut obstacle = rig.database.pool.begin().await.unwrap();
    sqlx::query("lock timeline in share mode").execute(&mut *obstacle).await.unwrap();
    gate.open();
    rig.database.until_some_row("select from pg_locks where relation = 'timeline'::regclass and not granted").await;
    proxy.strand();
    obstacle.rollback().await.unwrap();

    rig.until(id, Status::Completed).await;
    assert_eq!(rig.service.course(), ["/pay", "/ship"]);
}

#[tokio::test]
async fn a_shutdown_records_the_reply_in_flight_and_leaves_the_next_step_to_another_node() {
    let (rig, gate) = (Rig::new(&flow(&["pay", "ship"])).await, Gate::default());
    rig.service.on("/pay", [Answer::ok().behind(&gate)]);
    let id = rig.start("1001", "{}").await;
    rig.service.until_called("/pay", 1).await;

    tokio::join!(rig.engine.shutdown(), async {
        rig.engine.shutdown_begun().await;
        assert!(rig.engine.check_ready().await.is_err());
        gate.open();
    });

    assert_eq!(rig.view(id).await.step.as_deref(), Some("ship"));
    assert_eq!(rig.service.paths(), ["/pay"]);
    rig.another_node(CONFIG).await.until(id, Status::Completed).await;
    assert_eq!(rig.service.paths(), ["/pay", "/ship"]);
}
