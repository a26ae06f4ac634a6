//! Pausing a whole service.

use model::{
    access::Role,
    problem::ProblemKind,
    status::Status,
    view::{ServiceAction, ServiceRequest},
};

use crate::harness::{Answer, CONFIG, Node, Rig, caller, flow, problem};

async fn act(node: &Node, role: Role, action: ServiceAction) -> store::Result<()> {
    node.engine.desk.services.act(&caller(role), "shop", ServiceRequest { action, reason: "outage".into() }).await
}

#[tokio::test]
async fn a_pause_outlasts_the_time_to_fix_and_a_restart_and_nothing_is_undone() {
    let rig = Rig::new(&flow(&["hold, run: POST other/hold", "pay, fix_within: 5s, on_deadline: undo"])).await;
    rig.service.on("/pay", [Answer::status(503)]);
    let failing = rig.start("failing", "{}").await;
    rig.service.until_called("/pay", 2).await;

    act(&rig, Role::Operator, ServiceAction::Pause).await.unwrap();
    rig.engine.shutdown().await;
    let (tries, node) = (rig.service.calls("/pay").len(), rig.another_node(CONFIG).await);
    let fresh = node.start("fresh", "{}").await;
    rig.service.until_called("/hold", 2).await;
    rig.database.until_some_row("select from service_pauses where paused_at < now() - interval '6 seconds'").await;

    assert_eq!(rig.service.calls("/pay").len(), tries);
    let shop = node.engine.desk.services.list(&caller(Role::Support)).await.unwrap().pop().unwrap();
    assert_eq!((&*shop.name, shop.waiting, shop.failing, shop.pause.is_some()), ("shop", 2, 1, true));

    rig.service.on("/pay", [Answer::status(503), Answer::status(503), Answer::status(503), Answer::ok()]);
    act(&node, Role::Operator, ServiceAction::Resume).await.unwrap();
    node.until(failing, Status::Completed).await;
    node.until(fresh, Status::Completed).await;
    assert!(rig.service.calls("/hold/undo").is_empty());
}

#[tokio::test]
async fn the_time_to_fix_runs_again_after_a_pause() {
    let rig = Rig::new(&flow(&["pay, fix_within: 2s"])).await;
    rig.service.on("/pay", [Answer::status(503)]);
    let id = rig.start("1042", "{}").await;
    rig.service.until_called("/pay", 2).await;

    act(&rig, Role::Operator, ServiceAction::Pause).await.unwrap();
    act(&rig, Role::Operator, ServiceAction::Resume).await.unwrap();

    rig.until(id, Status::Stuck).await;
    assert_eq!(problem(act(&rig, Role::Operator, ServiceAction::Resume).await).kind, ProblemKind::NotOpen);
    assert_eq!(problem(act(&rig, Role::Support, ServiceAction::Pause).await).kind, ProblemKind::Forbidden);
}
