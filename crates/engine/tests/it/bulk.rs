//! One action on many workflows.

use model::{
    access::Role,
    action::{Action, WhyNot},
    problem::ProblemKind,
    status::Status,
    view::{Bulk, BulkFilter, BulkRequest, BulkResult, CaseFilter, Chosen, WorkflowView},
};

use crate::harness::{Answer, CONFIG, Node, Rig, caller, eventually, flow, problem};

/// That many orders, each paid for and then refused by `/ship`, which is mended but would not be asked for an hour.
async fn blocked(count: usize) -> (Rig, Vec<WorkflowView>) {
    let rig = Rig::new(&flow(&["pay", "ship, on_refusal: fix, fix_within: 2h, retry: { first: 1h, max: 1h }"])).await;
    rig.service.on("/ship", [Answer::status(409)]);
    let mut views = Vec::new();
    for key in 0..count {
        views.push(rig.until(rig.start(&key.to_string(), "{}").await, Status::Blocked).await);
    }
    rig.service.on("/ship", [Answer::ok()]);
    (rig, views)
}

fn whole_queue(action: Action, per_second: u16) -> BulkRequest {
    let (filter, per_second) = (Some(CaseFilter::default()), Some(per_second));
    BulkRequest {
        action,
        reason: "restocked".into(),
        workflows: Vec::new(),
        filter,
        on_version: None,
        started_before: None,
        per_second,
    }
}

async fn begin(node: &Node, request: &BulkRequest) -> i64 {
    node.engine.begin_bulk(&caller(Role::Operator), request).await.unwrap().id
}

async fn until(node: &Node, id: i64, holds: impl Fn(&Bulk) -> bool) -> Bulk {
    eventually(async || {
        let bulk = node.engine.bulk(&caller(Role::Operator), id, &BulkFilter::default()).await.unwrap();
        if holds(&bulk) { Ok(bulk) } else { Err(format!("{bulk:?}")) }
    })
    .await
}

#[tokio::test]
async fn of_thirteen_the_six_that_moved_on_are_skipped_with_their_reasons() {
    let (rig, views) = blocked(13).await;
    let workflows = views.iter().map(|view| Chosen { id: view.id, revision: Some(view.revision) }).collect();
    for view in &views[..4] {
        rig.act(view, Action::Retry).await;
        rig.until(view.id, Status::Completed).await;
    }
    for view in &views[4..6] {
        rig.act(view, Action::Pause).await;
    }

    let id = begin(&rig, &BulkRequest { workflows, filter: None, ..whole_queue(Action::Retry, 100) }).await;

    let bulk = until(&rig, id, |bulk| bulk.ended_at.is_some()).await;
    assert_eq!((bulk.done, bulk.skipped, bulk.total()), (7, 6, 13));
    let why = |view: &WorkflowView| bulk.items.iter().find(|item| item.id == view.id).unwrap().problem.clone();
    assert!(views[..4].iter().all(|view| why(view) == Some(WhyNot::Ended.refusal_of(Action::Retry))));
    assert!(views[4..6].iter().all(|view| why(view).unwrap().kind == ProblemKind::Stale));
    for view in &views[6..] {
        rig.until(view.id, Status::Completed).await;
    }
    assert_eq!(rig.view(views[5].id).await.status, Status::Stuck);
}

#[tokio::test]
async fn a_preview_changes_nothing_and_later_workflows_are_left_out() {
    let (rig, views) = blocked(3).await;
    let request = whole_queue(Action::Compensate, 100);
    let preview = rig.engine.preview_bulk(&caller(Role::Operator), &request).await.unwrap();
    assert_eq!((preview.count, preview.sample.len()), (3, 3));
    rig.service.on("/ship", [Answer::status(409)]);
    let later = rig.until(rig.start("later", "{}").await, Status::Blocked).await;
    assert!(rig.service.calls("/pay/undo").is_empty());

    let id = begin(&rig, &BulkRequest { started_before: Some(preview.at), ..request }).await;

    assert_eq!(until(&rig, id, |bulk| bulk.ended_at.is_some()).await.total(), 3);
    for view in views {
        rig.until(view.id, Status::Compensated).await;
    }
    assert_eq!((rig.service.calls("/pay/undo").len(), rig.view(later.id).await.status), (3, Status::Blocked));
}

#[tokio::test]
async fn two_nodes_together_keep_to_the_pace() {
    let (rig, _) = blocked(12).await;
    let _second = rig.another_node(CONFIG).await;
    let began = std::time::Instant::now();

    begin(&rig, &whole_queue(Action::Retry, 4)).await;

    // A slow machine can only make the calls later.
    for (place, call) in rig.service.until_called("/ship", 24).await[12..].iter().enumerate() {
        assert!((call.at - began).as_secs_f64() >= (place / 4) as f64, "call {place} came after {:?}", call.at - began);
    }
}

#[tokio::test]
async fn it_goes_on_after_a_restart_and_acts_on_each_once() {
    let (rig, _) = blocked(8).await;
    let id = begin(&rig, &whole_queue(Action::Retry, 2)).await;
    until(&rig, id, |bulk| bulk.done > 0).await;

    rig.engine.shutdown().await;
    assert!(rig.database.count("select count(*) from bulk_items where result = 'waiting'").await > 0);
    let restarted = rig.another_node(CONFIG).await;

    assert_eq!(until(&restarted, id, |bulk| bulk.ended_at.is_some()).await.done, 8);
    assert_eq!(rig.database.count("select count(*) from audit where action = 'retry'").await, 8);
}

#[tokio::test]
async fn cancelling_leaves_the_rest_as_they_were() {
    let (rig, _) = blocked(20).await;
    let id = begin(&rig, &whole_queue(Action::Retry, 1)).await;
    until(&rig, id, |bulk| bulk.done > 0).await;

    rig.engine.cancel_bulk(&caller(Role::Manager), id, "too soon").await.unwrap();

    let bulk = until(&rig, id, |bulk| bulk.ended_at.is_some()).await;
    assert_eq!((bulk.done + bulk.cancelled, bulk.cancelled_by.as_deref()), (20, Some("manager-1")));
    let left: Vec<_> = bulk.items.iter().filter(|item| item.result == BulkResult::Cancelled).collect();
    assert!(!left.is_empty() && left.iter().all(|item| item.workflow.as_ref().unwrap().status == Status::Blocked));
}

#[tokio::test]
async fn support_and_wrong_requests_are_refused() {
    let (rig, _) = blocked(1).await;
    let refusal = async |role, request| problem(rig.engine.begin_bulk(&caller(role), &request).await).kind;

    assert_eq!(refusal(Role::Support, whole_queue(Action::Retry, 1)).await, ProblemKind::Forbidden);
    assert_eq!(refusal(Role::Operator, whole_queue(Action::Resolve, 1)).await, ProblemKind::InvalidRequest);
    assert_eq!(refusal(Role::Operator, whole_queue(Action::Retry, 0)).await, ProblemKind::InvalidRequest);
    assert_eq!(rig.database.count("select count(*) from bulk_actions").await, 0);
}
